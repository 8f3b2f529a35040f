import cv2
import pytest
from support.places import MODELS

from retinaflow.demo.octa import spoil
from retinaflow.io.images import read_grey
from retinaflow.methods.octa_texture.modality import TexturedLayers
from retinaflow.study.samples import Scan

CLEAN = MODELS / "octa_rings-eyes/superficial/P0002_OD.png"


def flags_of(path):
    modality, scan = TexturedLayers(), Scan(str(path), "a")
    return [flag.check for flag in modality.faults(scan, modality.preview(scan))]


@pytest.mark.parametrize(("fault", "check"), [("blink", "blink"), ("motion", "motion_lines")])
@pytest.mark.parametrize("width", [304, 1024])
def test_a_spoilt_scan_is_flagged(tmp_path, fault, check, width):
    spoilt = spoil(cv2.resize(read_grey(CLEAN), (304, 304)), fault)
    cv2.imwrite(tmp_path / "spoilt.png", cv2.resize(spoilt, (width, width)))
    assert flags_of(tmp_path / "spoilt.png") == [check]


@pytest.mark.parametrize(
    "path",
    [CLEAN, MODELS / "octa_texture-outer.png", MODELS / "octa_texture-choriocapillaris.png"],
)
def test_a_sound_scan_of_any_layer_is_not(path):
    assert flags_of(path) == []
