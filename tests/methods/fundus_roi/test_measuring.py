import numpy as np
import pytest
from PIL import Image
from spectral.io import envi
from support.dictionary import undescribed

from retinaflow import measure_image
from retinaflow.demo.fundus import LAYOUT, generate_eye, mosaic_frame
from retinaflow.errors import InputError
from retinaflow.methods.fundus_roi.method import FundusRoi
from retinaflow.study.samples import Scan

EYE = generate_eye(0)


@pytest.fixture
def save(tmp_path):
    def save(name, pixels):
        Image.fromarray(pixels).save(tmp_path / name, compress_level=0)
        return str(tmp_path / name)

    return save


def measure(path, **keys):
    return measure_image(path, "fundus_roi", **keys)["regions"]


def test_placed_regions_have_the_sizes_of_the_lesions_even_where_one_finds_no_room(save):
    mask = EYE.lesions.copy()
    mask[20:300, 110:210] = True  # meets itself or the edge wherever it goes
    rows = measure(save("eye.png", EYE.colour), mask=save("mask.png", mask))["rows"]
    areas = rows.groupby("label")["area_px"].agg(list)
    assert areas["healthy"] == areas["lesion"]
    assert len(areas[""]) == 1 and areas[""][0] >= 280 * 100


def test_regions_that_cannot_be_measured_are_left_out_with_a_reason(tmp_path, save):
    cube = EYE.spectral.astype(np.float32)
    mask, healthy = np.zeros((2, *cube.shape[:2]), bool)
    mask[100, 100] = mask[110, 100:110] = mask[120:124, 100:104] = mask[130:134, 100:104] = True
    healthy[110:113, 105:108] = healthy[150:154, 100:104] = True
    cube[120:124, 100:104], cube[131, 101, 5] = 7, np.nan
    envi.save_image(str(header := tmp_path / "cube.hdr"), cube)
    tables = measure(header, mask=save("m.png", mask), healthy_mask=save("h.png", healthy))

    reasons = ["tiny_region", "", "", "undefined_region", "overlap", ""]
    assert tables["regions"]["left_out"].tolist() == reasons
    assert set(tables["flags"]["check"]) == set(filter(None, reasons))
    features = tables["features"].set_index("region")
    assert features.index.tolist() == ["lesion-2", "lesion-3", "healthy-2"]
    assert np.isfinite(features).all(axis=None)
    assert features.loc["lesion-3", "band16.mean"] == 7
    assert tmp_path / "cube.img" in FundusRoi.modality.companions(header)


def test_no_control_is_placed_on_a_missing_pixel(tmp_path, save):
    cube = EYE.spectral.astype(np.float32)
    holes = np.random.default_rng(0).random(EYE.lesions.shape) < 0.01
    cube[holes & ~EYE.lesions, 3] = np.nan
    envi.save_image(str(header := tmp_path / "cube.hdr"), cube)
    regions = measure(header, mask=save("mask.png", EYE.lesions))["regions"]
    assert regions["left_out"].tolist() == [""] * 16


def test_every_named_value_is_described(tmp_path, save):
    mask = save("mask.png", EYE.lesions)
    frame, keys = save("frame.png", mosaic_frame(EYE.spectral)), {"mosaic": LAYOUT.tolist()}
    for tables in (
        measure(save("eye.png", EYE.colour), mask=mask),
        measure(frame, mask=mask, **keys),
    ):
        assert undescribed("fundus_roi", tables["measurements"].filter(regex="lesion|[.]")) == []


def test_the_lesions_are_given_as_a_mask(save):
    runs = measure(save("eye.png", EYE.colour), mask=save("mask.png", EYE.lesions))["masks"]
    assert (runs["bottom"] - runs["top"]).sum() == EYE.lesions.sum()
    assert EYE.lesions[runs["top"], runs["x"]].all()


def test_a_sample_without_regions_is_excluded(save):
    path = save("eye.png", EYE.colour)
    for keys in ({}, {"mask": save("mask.png", np.zeros_like(EYE.lesions))}):
        assert measure(path, **keys)["flags"]["severity"].tolist() == ["excluded"]


def test_lesions_are_unknown_without_a_mask_and_none_with_a_black_one(save):
    path, counts = save("eye.png", EYE.colour), ["lesions", "lesion_area_px"]
    assert measure(path)["measurements"][counts].isna().to_numpy().tolist() == [[True, True]]
    black = measure(path, mask=save("mask.png", np.zeros_like(EYE.lesions)))
    assert black["measurements"][counts].to_numpy().tolist() == [[0, 0]]


def test_the_mask_of_a_mosaic_may_fit_a_band_or_the_frame(save):
    frame = save("frame.png", mosaic_frame(EYE.spectral))
    small, large = (
        measure(frame, mask=save("mask.png", mask), mosaic=LAYOUT.tolist())["features"]
        for mask in (EYE.lesions, EYE.lesions.repeat(4, axis=0).repeat(4, axis=1))
    )
    assert small.equals(large)
    assert small["band03.max"][:8].max() == EYE.spectral[EYE.lesions, 2].max()


@pytest.mark.parametrize("pixels", [EYE.colour, EYE.spectral[..., 0]])
def test_a_mask_of_the_wrong_size_is_found_before_the_long_work(save, pixels):
    scan = Scan(save("eye.png", pixels), values={"mask": save("mask.png", EYE.lesions[1:])})
    with pytest.raises(InputError, match=r"mask\.png.*eye\.png"):
        FundusRoi.modality.preview(scan)


def test_a_mask_of_specks_is_refused(save):
    specks = save("specks.png", np.tile(np.uint8([[255, 0], [0, 0]]), (320, 320)))
    with pytest.raises(InputError, match="102,400 regions"):
        measure(specks, mask=specks)


@pytest.mark.parametrize("layout", [[[1, 2], [3]], [[1, 2], [2, 3]], [[1]], []])
def test_a_layout_must_name_each_band_once(layout):
    with pytest.raises(InputError, match="each band once"):
        measure("frame.png", mosaic=layout)
