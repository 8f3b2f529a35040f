import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinaflow.demo.oct import generate_eye
from retinaflow.measure.embedding.preparing import (
    BM_ROW,
    PATCHES,
    flattened_bscan,
    photograph_field,
    whole_picture,
)

BSCAN = generate_eye(np.random.default_rng(0), "normal", (1, 320, 256)).bscans[0]


def likeness(one, other):
    blurred = (cv2.GaussianBlur(each.pixels[..., 0], (0, 0), 2).ravel() for each in (one, other))
    return np.corrcoef(*blurred)[0, 1]


def test_a_tilted_and_curved_retina_is_laid_flat_on_its_row():
    x = np.linspace(-1, 1, BSCAN.shape[1])
    shifts = np.rint(35 * x + 20 * x**2).astype(int)
    bent = np.column_stack([np.roll(a, by) for a, by in zip(BSCAN.T, shifts, strict=True)])
    flat = flattened_bscan(bent, 3.9)
    rpe = cv2.blur(flat.pixels[BM_ROW - 20 :, :, 0], (31, 3)).argmax(axis=0) - 20
    assert rpe.min() >= -12 and rpe.max() <= 0
    assert likeness(flat, flattened_bscan(BSCAN, 3.9)) > 0.98


def test_the_zones_hold_the_retina_and_not_what_surrounds_it():
    padded = BSCAN.copy()
    padded[:, :64] = 0
    inner, outer = flattened_bscan(padded, 3.9).zones
    assert inner[7, 9:].all() and outer[8:10, 9:].all() and not (inner & outer).any()
    assert not inner[:4].any() and not outer[11].any() and not (inner | outer)[:, :7].any()


def test_another_grey_curve_depth_and_size_give_the_same_picture():
    other = cv2.resize(65535 * (BSCAN / 255) ** 1.5, None, fx=3, fy=2).astype(np.uint16)
    ours, theirs = flattened_bscan(BSCAN, 3.9), flattened_bscan(other, 1.95)
    assert likeness(ours, theirs) > 0.98
    assert theirs.pixels.mean() == pytest.approx(ours.pixels.mean(), abs=0.03)


@pytest.mark.parametrize("noise", [0, 20])
def test_a_picture_without_a_retina_gives_none(noise):
    empty = np.random.default_rng(0).normal(40, noise, BSCAN.shape).clip(0).astype(np.uint8)
    assert flattened_bscan(empty, 3.9) is None


@given(st.integers(1, 900), st.integers(1, 900), st.booleans())
def test_any_picture_becomes_about_as_many_whole_patches(height, width, coloured):
    shape = (height, width, 3) if coloured else (height, width)
    prepared = whole_picture(np.random.default_rng(0).integers(0, 4096, shape, np.uint16)).pixels
    rows, columns = np.divide(prepared.shape[:2], 14)
    assert rows.is_integer() and columns.is_integer() and prepared.shape[2] == 3
    assert rows * columns == pytest.approx(PATCHES, rel=0.35)
    assert prepared.min() >= 0 and prepared.max() <= 1


def test_a_photographs_surround_and_its_speck_are_cut_away():
    field = cv2.circle(np.zeros((201, 201, 3), np.uint8), (100, 100), 100, (200, 90, 40), -1)
    framed = np.pad(field, ((20, 40), (90, 60), (0, 0)))
    framed[2:6, 2:8] = 255
    prepared = photograph_field(framed)
    assert prepared.pixels.shape == (448, 448, 3)
    assert likeness(prepared, photograph_field(field)) > 0.99
    assert prepared.pixels[224, 224] == pytest.approx([1, 0.45, 0.2], abs=0.03)
