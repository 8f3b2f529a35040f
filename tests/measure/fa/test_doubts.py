import numpy as np
import pytest

from retinaflow.demo.angiogram import film, generate_background, generate_eye, with_automatic_gain
from retinaflow.measure.fa import doubts
from retinaflow.measure.fa.sequence import align, register_sequence, working_grid


@pytest.fixture(scope="module")
def scarred():
    """An eye with a leak and a scar, and its angiogram."""
    rng = np.random.default_rng(0)
    eye = generate_eye(generate_background(256, rng), rng, scars=1)
    return eye, film(eye, rng)


def registered(frames):
    reference, found = register_sequence(frames)
    grid = working_grid(frames[reference].shape, 256)
    return np.stack([align(f, pose.transform, grid) for f, pose in zip(frames, found, strict=True)])


def disc(row, column, radius):
    return np.hypot(*(np.indices((96, 96)) - np.array([row, column])[:, None, None])) < radius


def test_automatic_gain_is_told_from_a_fixed_one(scarred):
    _, fixed = scarred
    plain, levelled = (
        doubts.late_brightness(registered(angiogram.frames), fixed.times)
        for angiogram in (fixed, with_automatic_gain(fixed))
    )
    assert plain < doubts.LEVELLED < levelled
    assert np.isnan(doubts.late_brightness(np.ones((2, 8, 8)), np.array([20, 40])))


def test_a_part_that_brightens_within_its_borders_is_a_stain():
    leak, scar = disc(30, 30, 11), disc(70, 70, 8)
    frames = np.stack([20 + 50 * (disc(30, 30, 10) | scar), 10 + 120 * (leak | scar)]).astype(float)
    times = np.array([100, 400])
    share = doubts.staining_share(frames, times, leak | scar)
    assert share == pytest.approx(scar.sum() / (leak | scar).sum())
    assert doubts.staining_share(frames, times, leak) == 0
    assert np.isnan(doubts.staining_share(frames, np.array([100, 200]), leak))


def test_a_likely_patch_is_faint_unless_most_of_it_is_outlined():
    patch, nothing = disc(40, 40, 12), np.zeros((96, 96), bool)

    def found(severity, lesion):
        return doubts.faint_patches(severity, lesion, min_px=10).sum()

    assert found(0.7 * patch, nothing) == found(0.7 * patch, disc(40, 40, 5)) == patch.sum()
    assert found(0.7 * patch, disc(40, 40, 11)) == found(0.3 * patch, nothing) == 0


def test_a_clipped_lesion_is_saturated_but_one_clipped_vessel_is_not():
    frames, lesion = np.full((3, 96, 96), 200.0), disc(40, 40, 12)
    frames[1, 40] = 255
    assert not doubts.is_saturated(frames, lesion)
    frames[2, 40:] = 255
    assert doubts.is_saturated(frames, lesion)


def test_missing_pixels_stay_missing_and_do_not_hold_the_frames_still(scarred):
    frames = scarred[1].frames[3:7]
    crossed = np.array(frames, np.float32)
    crossed[:, 127:129] = crossed[:, :, 127:129] = np.nan
    plain, found = registered(frames), registered(list(crossed))
    assert 900 < (np.isnan(found) & ~np.isnan(plain)).sum() / len(frames) < 2000
    assert np.nanmean(np.abs(found - plain)) < 0.5
