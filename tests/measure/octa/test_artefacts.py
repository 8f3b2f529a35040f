import cv2
import numpy as np
import pytest

from retinaflow.demo.capillaries import drawn_arterioles, drawn_network
from retinaflow.demo.octa import spoil, traced_eye
from retinaflow.io.images import read_grey
from retinaflow.measure.octa.jumps import find_jumps
from retinaflow.measure.octa.vessels import resample, trace


def faults(image):
    network = trace(resample(image, (300, 300)))
    found = {name for name, mask in network.artefacts._asdict().items() if mask.any()}
    return found | ({"weak signal"} if network.noisy else set())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("condition", ["normal", "moderate"])
def test_neither_the_zone_nor_dropout_is_an_artefact(condition, seed):
    assert faults(traced_eye(condition, seed)[0]) == set()


@pytest.mark.parametrize("fault", ["blink", "motion", "shadow", "weak signal"])
def test_each_fault_is_named_whichever_way_the_scan_ran(fault):
    image = spoil(traced_eye("normal")[0], fault)
    assert faults(image) == faults(image.T) == {fault}


@pytest.mark.parametrize("fault", ["blink", "motion"])
def test_the_spoilt_rows_are_left_out_and_the_rest_reads_as_before(fault):
    image, _ = traced_eye("mild")
    spoilt = spoil(image, fault, place=0.45)
    before, after = (trace(picture.astype(np.float32)) for picture in (image, spoilt))
    rows = (spoilt != image).any(axis=1)
    assert after.unread[rows].all()
    assert after.unread.any(axis=1).sum() <= rows.sum() + 2
    read = ~after.unread
    assert after.vessels[read].mean() == pytest.approx(before.vessels[read].mean(), abs=0.005)


def test_a_large_vessel_along_half_a_row_and_a_dark_border_are_no_artefacts():
    image, _ = traced_eye("normal")
    image[280:286, :170], image[:, :2] = 250, 0
    assert faults(image) == set()


@pytest.mark.parametrize("enlarged", [1, 2.5])
def test_a_jump_is_found_whichever_way_the_scan_ran(enlarged):
    image = drawn_arterioles(0.04, 0.03).image
    clean, jumped = (
        cv2.resize(each, None, fx=enlarged, fy=enlarged) for each in (image, spoil(image, "jump"))
    )
    assert not find_jumps(clean).any()
    rows = np.flatnonzero(find_jumps(jumped).all(axis=1)) / enlarged
    assert rows.size and abs(rows - 75).max() < 3
    assert np.array_equal(find_jumps(jumped.T), find_jumps(jumped).T)


def test_rows_between_few_vessels_are_no_blink():
    assert "blink" not in faults(drawn_network(0.25, 0.03).image[15:-15, 15:-15])


def test_a_real_blink(real_data):
    image = read_grey(real_data / "octa-exports" / "octagon" / "angio6prof.tif")
    rows = np.flatnonzero(trace(resample(image, (600, 600))).artefacts.blink[:, 0])
    assert 190 < rows.min() < 215 < rows.max() < 245
