import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.transform import PolynomialTransform, warp

from retinaflow.demo.angiogram import film, generate_background, generate_eye
from retinaflow.io.images import read_grey
from retinaflow.measure.fa.orientation import aperture, structure
from retinaflow.measure.fa.quadratic import (
    IDENTITY,
    WorkingGrid,
    fit_quadratic,
    lattice,
    move,
    resample,
)
from retinaflow.measure.fa.registration import register
from retinaflow.measure.fa.sequence import align, align_mask, register_sequence, working_grid

WIDTH = 256
GRID = WorkingGrid.over((WIDTH, WIDTH), 1)
CENTRE = lattice((WIDTH // 2, WIDTH // 2)) + WIDTH // 4


def retina(seed, width=WIDTH):
    return generate_background(width, np.random.default_rng(seed)).astype(np.float32)


def pose(degrees=0, zoom=1, shift=0):
    spin = zoom * np.exp(1j * np.radians(degrees))
    moved = (CENTRE @ [1, 1j] - (128 + 128j)) * spin + 128 + 128j + shift
    return fit_quadratic(CENTRE, np.column_stack([moved.real, moved.imag]))


def distance(points, others):
    return np.hypot(*(points - others).T)


@pytest.fixture(scope="module")
def angiogram():
    rng = np.random.default_rng(0)
    return film(generate_eye(retina(0), rng), rng)


def test_resampling_agrees_with_scikit_image():
    transform = pose(10, 0.9, 3j) + np.array([[0, 0, 0, 1, -2, 0], [0, 0, 0, 0, 1, 2]]) * 1e-4
    image = cv2.GaussianBlur(retina(0), (0, 0), 2)
    expected = warp(image, PolynomialTransform(transform), order=1)[20:-20, 20:-20]
    found = resample(image, GRID, transform, GRID, outside=0)[20:-20, 20:-20]
    np.testing.assert_allclose(found, expected, atol=0.5)


@settings(max_examples=10)
@given(st.floats(-28, 28), st.floats(0.7, 1.4), st.complex_numbers(max_magnitude=50))
def test_a_pose_is_found_through_reversed_contrast(degrees, zoom, shift):
    moving, truth = retina(1), pose(degrees, zoom, shift)
    fixed = resample(np.where(moving > 0, 250 - moving, 0), GRID, truth, GRID, outside=0)
    found = register(structure(fixed), structure(moving))
    assert distance(move(found.transform, CENTRE), move(truth, CENTRE)).mean() < 0.5


def test_coefficients_are_in_each_image_s_own_pixels():
    large = retina(2, 900)
    small = cv2.resize(large, (300, 300), interpolation=cv2.INTER_AREA)
    found = register(structure(small), structure(large * 200))
    assert distance(move(found.transform, CENTRE), 3 * CENTRE + 1).max() < 0.4


def test_the_transform_stays_sane_far_from_what_matched():
    rng = np.random.default_rng(0)
    moving, truth = retina(3), pose(4, 1.03, 5)
    fixed = resample(moving, GRID, truth, GRID, outside=0)
    fixed[:, :140] = 90 * (fixed[:, :140] > 0)
    found = register(structure(fixed + rng.normal(0, 4, fixed.shape)), structure(moving))
    corners = lattice(fixed.shape, 2)
    assert distance(move(found.transform, corners), move(truth, corners)).max() < 3


@pytest.mark.parametrize(
    "other",
    [
        retina(5),
        retina(4)[:, ::-1],
        np.zeros((WIDTH, WIDTH)),
        np.random.default_rng(0).normal(90, 9, (WIDTH, WIDTH)) * (retina(4) > 0),
        np.eye(3),
    ],
    ids=["another eye", "mirrored", "black", "noise in the same field", "tiny"],
)
def test_failure_is_known(other):
    assert not register(structure(retina(4)), structure(other)).ok
    assert not register(structure(other), structure(retina(4))).ok


@pytest.mark.parametrize("surround", [0, 40, 255])
def test_the_aperture_keeps_dark_retina_and_drops_captions(surround):
    field = retina(0) > 0
    image = np.where(field, 120, surround)
    image[100:150, 100:150] = surround
    image[14:24, 14:30] = 180
    assert (aperture(image) != field).mean() < 0.01


def test_a_picture_without_surround_is_all_field():
    assert aperture(retina(0, 512)[128:384, 128:384]).mean() > 0.95


def test_every_frame_of_a_sequence_is_placed_within_half_a_pixel(angiogram):
    reference, found = register_sequence(angiogram.frames)
    on_the_eye = move(angiogram.transforms[reference], CENTRE)
    for result, truth in zip(found, angiogram.transforms, strict=True):
        assert distance(move(truth, move(result.transform, CENTRE)), on_the_eye).mean() < 0.5


def test_a_clear_picture_of_the_other_eye_is_not_the_reference(angiogram):
    frames = [angiogram.frames[n] for n in (0, 11, 12, 13)]
    frames.insert(2, retina(9))
    assert np.argmax([structure(frame).clarity for frame in frames]) == 2
    assert [result.ok for result in register_sequence(frames)[1]] == [1, 1, 0, 1, 1]


def test_a_clear_view_of_the_periphery_is_not_the_reference():
    rng = np.random.default_rng(0)
    frames = [retina(0) + rng.normal(0, 25, GRID.shape) * (retina(0) > 0) for _ in range(3)]
    frames.append(resample(retina(0), GRID, pose(shift=45j), GRID, outside=0))
    assert np.argmax([structure(frame).clarity for frame in frames]) == 3
    reference, found = register_sequence(frames)
    assert reference != 3
    assert all(result.ok for result in found)


def test_a_frame_that_shares_nothing_with_the_reference_is_reached_through_its_neighbour():
    first, second = retina(0), retina(1)
    faint = second + np.random.default_rng(0).normal(0, 25, GRID.shape) * (second > 0)
    frames = [first, (first + faint) / 2, resample(faint, GRID, pose(3, 1, 6), GRID, outside=0)]
    reference, found = register_sequence(frames)
    assert reference == 0
    assert not register(structure(frames[0]), structure(frames[2])).ok
    assert distance(move(pose(3, 1, 6), move(found[2].transform, CENTRE)), CENTRE).mean() < 1


def test_what_a_frame_does_not_cover_is_missing_not_black():
    aligned = align(retina(0), pose(shift=60), GRID)
    assert np.isnan(aligned[:, 196:]).all()
    assert np.nanmin(aligned) > 30


def test_a_mask_is_shrunk_with_its_frame():
    mask = np.zeros((400, 800), bool)
    mask[100:200, 400:600] = True
    aligned = align_mask(
        mask, IDENTITY + np.outer([40, 0], np.eye(6)[0]), working_grid(mask.shape, 200)
    )
    assert np.argwhere(aligned)[[0, -1]].tolist() == [[25, 90], [49, 139]]


def test_real_pairs_come_within_two_pixels_of_their_floor_or_are_flagged(real_data):
    folder = real_data / "registration-pairs"
    solved = 0
    for pair in pd.read_csv(folder / "pairs.csv").itertuples():
        points, targets = np.hsplit(pd.read_csv(folder / pair.points).to_numpy() - 1, 2)
        found = register(*(structure(read_grey(folder / p)) for p in (pair.fixed, pair.moving)))
        floor = distance(move(fit_quadratic(points, targets), points), targets).mean()
        assert not found.ok or distance(move(found.transform, points), targets).mean() < floor + 2
        solved += found.ok
    assert solved >= 13


def test_a_clear_frame_of_another_magnification_is_not_the_reference():
    rng = np.random.default_rng(0)
    poses = [pose(shift=shift) for shift in (0, 3, 3j)] + [pose(0, 1.05)]
    frames = [resample(retina(0), GRID, each, GRID, outside=0) for each in poses]
    frames[:3] = [frame + rng.normal(0, 12, GRID.shape) * (frame > 0) for frame in frames[:3]]
    assert np.argmax([structure(frame).clarity for frame in frames]) == 3
    reference, found = register_sequence(frames)
    assert reference != 3
    on_the_eye = move(poses[reference], CENTRE)
    for result, truth in zip(found, poses, strict=True):
        assert distance(move(truth, move(result.transform, CENTRE)), on_the_eye).mean() < 0.5
