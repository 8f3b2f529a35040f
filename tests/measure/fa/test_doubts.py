import numpy as np
import pytest
from scipy import ndimage

from retinaflow.demo.angiogram import film, generate_background, generate_eye, with_automatic_gain
from retinaflow.measure.fa import doubts
from retinaflow.measure.fa.sequence import align, register_sequence, working_grid
from retinaflow.measure.fa.spreading import FADES, LEAKS, STAINS, late_course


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


def course_of(filled, earlier, later, times=(45, 100, 400)):
    """Of a retina that fades from 100 to 40, with that much dye on top."""
    frames = np.array([100.0, 70, 40])[:, None, None] + np.array([filled, earlier, later])
    soft = ndimage.gaussian_filter(frames, (0, 1, 1)).astype(np.float32)
    return late_course(soft, np.array(times))


def test_what_fades_stains_and_leaks_is_told_apart():
    scar, window = disc(70, 70, 10), disc(20, 75, 9)
    course = course_of(
        40 * (disc(30, 30, 11) | scar) + 100 * window,
        50 * (disc(30, 30, 12) | scar) + 70 * window,
        70 * (disc(30, 30, 14) | scar) + 40 * window,
    )
    assert (course[disc(30, 30, 13)] == LEAKS).all() and (course[scar] == STAINS).all()
    assert (course[~(disc(30, 30, 17) | disc(70, 70, 13))] == FADES).all()


def test_a_stain_that_touches_a_leak_is_no_part_of_it():
    scar = disc(48, 62, 12)
    course = course_of(
        *(dye * (disc(48, 40, r) | scar) for dye, r in [(40, 13), (50, 14), (70, 17)])
    )
    assert course[48, 32] == LEAKS and course[48, 68] == STAINS
    assert doubts.outlines_stain(course, disc(48, 40, 15) | scar)


@pytest.mark.parametrize("times", [(20, 45, 400), (45, 300, 400), (70, 100, 400)])
def test_spreading_needs_a_frame_of_the_filling_and_two_well_apart_after_it(times):
    assert course_of(*[50 * disc(48, 48, 10)] * 3, times) is None


def test_a_leak_is_missed_unless_most_of_it_is_outlined():
    course, nothing = LEAKS * disc(40, 40, 14), np.zeros((96, 96), bool)

    def missed(severity, lesion):
        return doubts.missed_leak(course, severity * disc(40, 40, 14), lesion)

    assert missed(0.1, nothing) and missed(0.1, disc(40, 40, 5)) and missed(0.7, disc(40, 40, 11))
    assert not missed(0.1, disc(40, 40, 11))  # the dye that has spread beyond its border
    assert not doubts.missed_leak(STAINS * disc(40, 40, 14), np.ones((96, 96)), nothing)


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
