import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from support.dictionary import undescribed
from support.networks import write_tiny_weights
from support.places import MODELS

from retinaflow import measure_image
from retinaflow.demo.oct import generate_eye
from retinaflow.errors import InputError
from retinaflow.methods.embedding.extractors import MODALITIES, PatchFeatures
from retinaflow.study.samples import Scan

ANGIOGRAM = MODELS / "octa_rings-eyes/superficial/P0002_OD.png"
PHOTOGRAPH = MODELS / "fundus_roi-eye.png"
BSCANS = generate_eye(np.random.default_rng(0), "DME", (6, 224, 256), 4.5).bscans


@pytest.fixture
def measure(tiny, tmp_path):
    def measure(scan, modality, **keys):
        if isinstance(scan, np.ndarray):
            tifffile.imwrite(tmp_path / "scan.tif", scan, photometric="minisblack")
            scan = tmp_path / "scan.tif"
        found = measure_image(scan, "embedding", modality=modality, weights=str(tiny), **keys)
        return found["patches"]

    return measure


def features(found):
    return found["features"].to_numpy()[0]


def test_values_move_only_with_the_version(measure):
    """If they have moved, raise the version, and save the new values under its name."""
    scans = {"bscan": BSCANS, "octa": ANGIOGRAM, "fundus": PHOTOGRAPH, "plain": PHOTOGRAPH}
    path = MODELS.parent / "recipes" / f"PatchFeatures-{PatchFeatures.version}.json"
    for modality, expected in json.loads(path.read_text()).items():
        values = features(measure(scans.pop(modality), modality, most_bscans=2))[::128]
        assert values == pytest.approx(expected, abs=0.002)
    assert not scans


@pytest.mark.parametrize("export", [lambda scan: scan[::-1], lambda scan: 255 - scan])
def test_an_exported_bscan_is_put_right_first(measure, export):
    usual = features(measure(BSCANS[3], "bscan"))
    assert features(measure(export(BSCANS[3]), "bscan")) == pytest.approx(usual, abs=0.01)


def test_an_inverted_layer_is_put_right_first(measure):
    usual = features(measure(ANGIOGRAM, "octa"))
    inverted = measure(255 - np.array(Image.open(ANGIOGRAM)), "octa", picture_polarity="inverted")
    assert features(inverted) == pytest.approx(usual, abs=0.01)


def test_a_volume_is_sampled_evenly_and_an_empty_bscan_is_counted(measure):
    bscans = BSCANS.copy()
    bscans[5] = 0
    found = measure(bscans, "bscan", most_bscans=3)
    assert undescribed("embedding", found["measurements"]) == []
    assert found["titles"].tolist() == ["B-scan 1", "B-scan 3"]
    assert "No retina was found in 1 of 3 B-scans" in found["flags"]["message"].tolist()


@pytest.mark.parametrize("shape", [(224, 256), (20, 20)])
def test_a_scan_without_a_retina_is_left_out(measure, shape):
    found = measure(np.full(shape, 30, np.uint8), "bscan", picture_kind="right")
    assert "features" not in found
    assert found["flags"].iloc[-1].tolist()[:2] == ["no_retina", "excluded"]


def test_the_cells_of_an_oct_layers_study_are_not_read():
    cells = {"boundaries": "beside/the/sheet.csv", "axial_um": "3.9"}
    assert MODALITIES["bscan"].preview(Scan(str(ANGIOGRAM), values=cells)).format == "PNG"


def test_the_weights_are_known_by_their_content(measure, tiny):
    first = features(measure(ANGIOGRAM, "plain"))
    write_tiny_weights(tiny, seed=1)
    assert np.abs(features(measure(ANGIOGRAM, "plain")) - first).mean() > 0.1
    tiny.unlink()
    with pytest.raises(InputError, match="there is no file"):
        measure(ANGIOGRAM, "plain")
