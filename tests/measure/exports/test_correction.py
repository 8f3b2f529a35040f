import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinaflow.measure.exports.choices import Box
from retinaflow.measure.exports.correction import Correction, Decision, from_runs, to_runs
from retinaflow.measure.exports.filling import fill, hidden_columns

ORIENTATIONS = ["upright", "upside_down", "vitreous_left", "vitreous_right"]


@pytest.mark.parametrize("box", [None, Box(2, 1, 9, 5)])
@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_points_and_masks_follow_the_pixels(orientation, box):
    numbered = np.arange(1, 78).reshape(7, 11)
    correction = Correction(numbered.shape, box, orientation=orientation)
    corrected = correction.apply(numbered).picture
    points = np.argwhere(corrected)[:, ::-1]

    x, y = correction.points_to_input(points).T
    assert (numbered[y, x] == corrected.ravel()).all()
    assert (correction.points_to_corrected(np.column_stack([x, y])) == points).all()
    assert (correction.mask_to_corrected(numbered) == corrected).all()
    assert (correction.mask_to_input(corrected) == numbered * np.isin(numbered, corrected)).all()


@given(st.integers(0, 999), st.floats(0, 1))
@settings(max_examples=30, derandomize=True, deadline=None)
def test_a_correction_survives_json(seed, share):
    mask = np.random.default_rng(seed).random((5, 8)) < share
    finding = Decision("overlay", "note", "µ")
    correction = Correction(
        (9, 9), Box(1, 2, 9, 7), None, 255, (), (to_runs(mask),), "upside_down", (finding,)
    )
    read = Correction.from_json(correction.to_json())
    assert read == correction
    assert (from_runs(read.overlays[0], read.box.shape) == mask).all()


def test_no_correction_copies_nothing():
    picture = np.ones((4, 4), np.uint16)
    corrected = Correction(picture.shape).apply(picture)
    assert corrected.picture is picture
    assert not corrected.missing.any()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_line_is_filled_from_its_neighbours(dtype):
    ramp = np.repeat(np.arange(0, 90, 10, dtype=dtype)[:, None], 6, axis=1)
    drawn = ramp.copy()
    drawn[4] = 255
    assert (fill(drawn, drawn == 255) == ramp).all()
    assert (drawn[4] == 255).all()


def test_only_a_thick_overlay_on_the_retina_hides_columns():
    bscan = np.full((200, 200), 10, np.uint8)
    bscan[80:130] = 150
    missing = np.zeros(bscan.shape, bool)
    missing[:, 20:22] = missing[100:102] = missing[10:40, 50:90] = missing[95:115, 120:150] = True
    assert np.flatnonzero(hidden_columns(bscan, missing)).tolist() == list(range(120, 150))
