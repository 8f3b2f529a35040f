"""Signs that an angiogram, or the outline found in it, does not mean what it seems to.

A sequence is a (T, H, W) array, NaN where a frame does not cover a pixel, with its T ascending
times in seconds since the injection.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from retinaflow.measure.fa.leakage import BOUNDS_S, phase_of
from retinaflow.measure.fa.spreading import LEAKS, reach_of

LEVELLED = 0.75  # a retina that keeps this share of its brightness was levelled by the camera
LIKELY = 0.5  # a severity above this speaks for a leak more than against one
MOST_LEFT_OUT = 0.25  # the leak that may lie outside an outline, as a share of its area
MOST_STAINING = 0.15  # of an outline's area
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


def missed_leak(course: np.ndarray, severity: np.ndarray, lesion: np.ndarray) -> bool:
    """Whether much leaks that is not outlined.

    Parameters
    ----------
    course : array (H, W)
        From `spreading.late_course`.
    severity : array (H, W)
    lesion : bool array (H, W)
        The outline. If it is empty, any leak is missed.
    """
    missed = (course == LEAKS) & ~lesion
    if lesion.any():  # dye spreads beyond any lesion's border, where its severity is low
        distance = cv2.distanceTransform((~lesion).view(np.uint8), cv2.DIST_L2, 5)
        missed &= (distance > reach_of(lesion.sum())) | (severity > LIKELY)
    return bool(missed.sum() > MOST_LEFT_OUT * lesion.sum())


def outlines_stain(course: np.ndarray, lesion: np.ndarray) -> bool:
    """Whether much of an (H, W) outline does not spread, like a scar or the disc."""
    return bool(np.count_nonzero(course[lesion] != LEAKS) > MOST_STAINING * lesion.sum())


def is_saturated(frames: np.ndarray, lesion: np.ndarray) -> bool:
    """Whether a frame, in grey levels of 0 to 255, clips enough of a lesion to bend its curve."""
    clipped = (frames[:, lesion] >= SATURATED).sum(axis=1)
    return bool((clipped > MOST_SATURATED * lesion.sum()).any())
