"""Signs that an angiogram, or the outline found in it, does not mean what it seems to.

A sequence is a (T, H, W) array, NaN where a frame does not cover a pixel, with its T ascending
times in seconds since the injection.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from retinaflow.measure.fa.leakage import BOUNDS_S, mean_present, phase_of

LEVELLED = 0.75  # a retina that keeps this share of its brightness was levelled by the camera
LIKELY = 0.5  # a severity above this speaks for a leak more than against one
MOST_LEFT_OUT = 0.5  # the likely pixels that may adjoin an outline, as a share of its area
LEAST_SPREAD = 1.07  # a leak's late area over its earlier one; a stain keeps its borders
SATURATED, MOST_SATURATED = 254.0, 0.25  # a grey level, and the share of a lesion that may reach it


def late_brightness(
    frames: np.ndarray, times: np.ndarray, bounds: Sequence[float] = BOUNDS_S
) -> float:
    """The retina's least brightness in the last two phases, as a share of its greatest before.

    Dye leaves the retina, so at a fixed gain this is well under 1. From `LEVELLED` on, the camera
    has most likely adjusted each frame. NaN without both an early and a late frame.
    """
    late = phase_of(times, bounds) >= len(bounds) - 1
    seen = [frame[np.isfinite(frame)] for frame in frames[:, ::4, ::4]]
    levels = np.array([np.median(values) if values.size else np.nan for values in seen])
    peak = np.fmax.reduce(levels[~late], initial=0)
    return float(np.fmin.reduce(levels[late]) / peak) if late.any() and peak > 0 else np.nan


def faint_patches(severity: np.ndarray, lesion: np.ndarray, min_px: float) -> np.ndarray:
    """Find what is more likely to leak than not, but is not outlined.

    Parameters
    ----------
    severity : array (H, W)
    lesion : bool array (H, W)
        The outline, which may be empty.
    min_px : float
        Patches of fewer pixels are noise.

    Returns
    -------
    faint : bool array (H, W)
        Whole patches, with any part of them that is outlined.
    """
    # The opening drops vessels.
    likely = ndimage.binary_opening(severity > LIKELY, np.ones((3, 3)))
    patches, count = ndimage.label(likely)
    outlined, left_out = (
        np.bincount(patches[likely & part], minlength=count + 1) for part in (lesion, ~lesion)
    )
    return (left_out >= np.maximum(min_px, MOST_LEFT_OUT * outlined))[patches]


def staining_share(
    frames: np.ndarray, times: np.ndarray, lesion: np.ndarray, bounds: Sequence[float] = BOUNDS_S
) -> float:
    """The share of an (H, W) outline's area that does not spread, like a scar or the disc.

    A part's area at half its height over its surround is compared between the third phase and the
    last. NaN if either phase has no frame, or the outline is empty.
    """
    phases = [phase_of(times, bounds) == phase for phase in (len(bounds) // 2, len(bounds))]
    if not (lesion.any() and all(phase.any() for phase in phases)):
        return np.nan
    parts, _ = ndimage.label(lesion)
    staining = 0
    for number, tight in enumerate(ndimage.find_objects(parts), 1):
        area = np.count_nonzero(parts[tight] == number)
        reach = 2 + 0.4 * np.sqrt(area / np.pi)  # room to spread into; the surround is as wide
        margin = int(2 * reach) + 1
        box = tuple(slice(max(side.start - margin, 0), side.stop + margin) for side in tight)
        distance = ndimage.distance_transform_edt(parts[box] != number) / reach
        earlier, later = (
            _bright_area(mean_present(frames[:, *box][phase]), distance) for phase in phases
        )
        if later < LEAST_SPREAD * earlier:
            staining += int(area)
    return float(staining / lesion.sum())


def is_saturated(frames: np.ndarray, lesion: np.ndarray) -> bool:
    """Whether a frame, in grey levels of 0 to 255, clips enough of a lesion to bend its curve."""
    clipped = (frames[:, lesion] >= SATURATED).sum(axis=1)
    return bool((clipped > MOST_SATURATED * lesion.sum()).any())


def _bright_area(image: np.ndarray, distance: np.ndarray) -> float:
    """How many pixels within a `distance` of 1 are nearer the level at 0 than that from 1 to 2."""
    seen = np.isfinite(image)
    inside, surround = image[seen & (distance == 0)], image[seen & (distance > 1) & (distance < 2)]
    if not (inside.size and surround.size):
        return np.nan
    half = (np.median(inside) + np.median(surround)) / 2
    return float(np.count_nonzero(image[distance <= 1] > half))
