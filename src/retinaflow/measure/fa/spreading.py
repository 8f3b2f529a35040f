"""Where an angiogram keeps dye late, and whether that spreads. No trained model is asked.

Healthy retina and window defects fade with the choroid. A leak, a scar and the disc all stay
bright, and of those the leak alone outgrows its borders.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from retinaflow.measure.fa.leakage import BOUNDS_S, mean_present
from retinaflow.measure.fa.quadratic import monomials

FADES, STAINS, LEAKS = range(3)

LEAST_SPAN = 1.5  # the last pictures' time over that of the first after the filling
LEAST_RETAINED = 0.15  # late brightness beyond the usual fading, as a share of the retina's
SECTORS = 8  # of a patch, each of which spreads at a pace of its own
# A pace is the logarithm of the growth in area over that of the growth in time.
LEAK_PACE, SURE_PACE = 0.04, 0.07

# As shares of the width
_VESSEL_WIDTH, _LEAST_DIAMETER, _SMOOTHING = 0.026, 0.028, 0.003
_VESSEL_CONTRAST = 0.08  # of the retina's brightness; a pixel that has it counts a quarter
_USUAL = 70  # the percentage of the field that the fading is fitted to
_FIT_ROUNDS, _FIT_STEP = 3, 8


class Pictures(NamedTuple):
    """(H, W) means of some frames each, without vessels. The retina's brightness is 1 in each."""

    filled: np.ndarray
    earlier: np.ndarray
    later: np.ndarray


def late_course(
    frames: np.ndarray, times: np.ndarray, bounds: Sequence[float] = BOUNDS_S
) -> np.ndarray | None:
    """Tell what fades from what stains and what leaks.

    Parameters
    ----------
    frames : float array (T, H, W)
        Registered, and NaN where a frame does not cover a pixel.
    times : array (T,)
        In seconds since the injection, ascending.
    bounds : sequence of float
        The times between the phases. The retina fills in the first two.

    Returns
    -------
    uint8 array (H, W), or None
        `FADES`, `STAINS` or `LEAKS`. None without a frame of the filling, and two after it whose
        times are `LEAST_SPAN` apart.
    """
    filling, after = np.flatnonzero(times <= bounds[1]), np.flatnonzero(times > bounds[1])
    if not len(filling) or not len(after):
        return None
    third = max(1, round(len(after) / 3))
    groups = filling[len(filling) // 2 :], after[:third], after[-third:]
    span = times[groups[2]].mean() / times[groups[1]].mean()
    means = np.stack([mean_present(_levelled(frames[group])) for group in groups])
    if span < LEAST_SPAN or not np.isfinite(means[:, ::_FIT_STEP, ::_FIT_STEP].sum(axis=0)).any():
        return None
    pictures = _without_vessels(means)
    patches, _ = ndimage.label(_retaining(pictures))
    course = np.full(patches.shape, FADES, np.uint8)
    for number, tight in enumerate(ndimage.find_objects(patches), 1):
        reach = reach_of(np.sum(patches[tight] == number))
        margin = int(1.5 * reach) + 1
        box = tuple(slice(max(side.start - margin, 0), side.stop + margin) for side in tight)
        patch = patches[box] == number
        distance = ndimage.distance_transform_edt(~patch) / reach
        if _height(pictures.later[box], distance)[0] < LEAST_RETAINED:
            continue  # it was dark and has caught up, but is no brighter than what surrounds it
        sector = _sectors(patch)
        earlier, later = (_bright_areas(each[box], distance, sector) for each in pictures[1:])
        leaks = _leaking_sectors(np.log(later / earlier) / np.log(span))
        course[box][patch] = np.where(leaks, LEAKS, STAINS)[sector[patch]]
    return course


def reach_of(area: float) -> float:
    """How far, in pixels, the dye of a patch of so many pixels may spread."""
    return 2 + 0.4 * np.sqrt(area / np.pi)


def _levelled(frames: np.ndarray) -> np.ndarray:
    """Each over its median, which takes out the flash and the gain."""
    lit = [frame[frame > 0] for frame in frames[:, ::4, ::4]]
    levels = [np.median(values) if values.size else np.nan for values in lit]
    return frames / np.array(levels, np.float32)[:, None, None]


def _disk(share: float, width: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(share * width) | 1,) * 2)


def _without_vessels(means: np.ndarray) -> Pictures:
    """Vessels turn from bright to dark, which would move the borders that they cross."""
    seen, width = np.isfinite(means).all(axis=0), means.shape[2]
    filled = np.where(seen, means[0], 1)
    vessels = cv2.morphologyEx(filled, cv2.MORPH_TOPHAT, _disk(_VESSEL_WIDTH, width))
    weight = seen / (1 + (vessels / _VESSEL_CONTRAST) ** 2) ** 2
    total, *sums = (
        cv2.GaussianBlur(each, (0, 0), _SMOOTHING * width)
        for each in (weight, *(np.where(seen, means, 0) * weight))
    )
    return Pictures(*(each / np.where(seen, total, np.nan) for each in sums))


def _retaining(pictures: Pictures) -> np.ndarray:
    """The patches that stay brighter than the fading of the rest of the field would leave them."""
    filled, _, later = pictures
    height, width = filled.shape
    points = np.indices((height, width), np.float32)[::-1] / width
    terms = monomials(points.reshape(2, -1).T).reshape(height, width, -1)
    known = np.zeros(filled.shape, bool)
    known[::_FIT_STEP, ::_FIT_STEP] = filled[::_FIT_STEP, ::_FIT_STEP] > 0
    if not known.any():
        return known
    # The fading is a quadratic over the field, since no two frames are lit alike.
    design, ratio = terms[known], later[known] / filled[known]
    fitted = np.median(ratio)
    for _ in range(_FIT_ROUNDS):
        error = np.abs(ratio - fitted)
        usual = error <= np.percentile(error, _USUAL)
        coefficients = np.linalg.lstsq(design[usual], ratio[usual], rcond=None)[0]
        fitted = design @ coefficients
    # What was bright from the start, like a window defect, must keep as much more.
    least = filled + LEAST_RETAINED * np.maximum(filled, 1)
    retains = (later > (terms @ coefficients) * least).view(np.uint8)
    whole = cv2.morphologyEx(retains, cv2.MORPH_CLOSE, _disk(_VESSEL_WIDTH, width))
    return cv2.morphologyEx(whole, cv2.MORPH_OPEN, _disk(_LEAST_DIAMETER, width)) > 0


def _sectors(patch: np.ndarray) -> np.ndarray:
    """Each pixel's sector round the patch's centre."""
    rows, columns = np.mgrid[: patch.shape[0], : patch.shape[1]]
    angle = np.arctan2(rows - rows[patch].mean(), columns - columns[patch].mean())
    return np.floor(angle / (2 * np.pi) * SECTORS).astype(int) % SECTORS


def _height(values: np.ndarray, distance: np.ndarray) -> tuple[float, float]:
    """How far a patch rises over its surround, and the surround's level. NaN without either.

    The patch is at a `distance` of 0, and its surround from 0.5 to 1.5.
    """
    seen = np.isfinite(values)
    inside, around = values[seen & (distance == 0)], values[seen & (np.abs(distance - 1) < 0.5)]
    if not (inside.size and around.size):
        return np.nan, np.nan
    level = float(np.median(around))
    return float(np.percentile(inside, 60)) - level, level


def _bright_areas(image: np.ndarray, distance: np.ndarray, sector: np.ndarray) -> np.ndarray:
    """Each sector's area at half its height over the surround. NaN where it does not stand out."""
    areas = np.full(SECTORS, np.nan)
    for number in range(SECTORS):
        values, away = image[sector == number], distance[sector == number]
        height, level = _height(values, away)
        if height > 0:  # the middle half of the slope counts in part, for less than a pixel
            shares = (values[away <= 0.5] - level) / height
            areas[number] = np.nansum(np.clip(2 * shares - 0.5, 0, 1))
    return areas


def _leaking_sectors(paces: np.ndarray) -> np.ndarray:
    """The median pace decides for a patch. Neighbouring sectors that agree overrule it.

    That finds a stain which touches a leak. A patch that cannot be judged is not taken for a stain.
    """
    if np.isfinite(paces).any() and np.nanmedian(paces) < LEAK_PACE:
        fast = paces > SURE_PACE
        amid = fast & np.roll(fast, 1) & np.roll(fast, -1)
        return amid | np.roll(amid, 1) | np.roll(amid, -1)
    slow_pair = (paces + np.roll(paces, 1)) / 2 < LEAK_PACE
    return ~(slow_pair | np.roll(slow_pair, -1))
