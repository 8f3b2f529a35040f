"""Drusen, hyper-reflective spots and fluid in one B-scan, as masks.

`image` comes from `working_image`, in rows of 3.9 µm and columns of 12 µm. `lines` holds the
twelve boundaries in those rows, with NaN where there is no retina.
"""

import cv2
import numpy as np

from retinaflow.measure.oct.boundaries import (
    BM,
    ILM,
    IPL_INL,
    IZ_RPE,
    ONL_ELM,
    OPL_ONL,
    RNFL_GCL,
)
from retinaflow.measure.oct.filters import band_mean, blur, runs, smooth


def between(image: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The pixels whose centres lie between two lines."""
    rows = np.arange(len(image))[:, None]
    return (rows >= top) & (rows < bottom)


def mean_between(image: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> float:
    known = np.isfinite(top + bottom)
    return float(band_mean(image, np.nan_to_num(top), np.nan_to_num(bottom))[known].mean())


def excess(thickness: np.ndarray) -> np.ndarray:
    """How far a thickness lies above its straight-line fit, which bumps do not pull upwards."""
    x = np.arange(len(thickness))
    known = flat = np.isfinite(thickness)
    for _ in range(8):
        above = thickness - np.polyval(np.polyfit(x[flat], thickness[flat], 1), x)
        flat = above <= max(1.0, np.percentile(above[known], 35))
    return np.where(known, above, 0)


def drusen(image: np.ndarray, lines: np.ndarray, ratio: float = 1.3) -> np.ndarray:
    """Bumps in the ELM-to-BM thickness whose RPE is `ratio` times as bright as what it covers."""
    bm, rpe = np.nan_to_num(lines[[BM, IZ_RPE]])
    height = smooth(excess(lines[BM] - lines[ONL_ELM]), 1)
    # Longer photoreceptors, as at the fovea, raise the ELM but not the RPE.
    lift = smooth(excess(lines[BM] - lines[IZ_RPE]), 1)
    upper, lower = band_mean(image, rpe + 1, rpe + 6), band_mean(image, bm - 0.8 * lift, bm)
    found = np.zeros(len(bm))
    for part in runs((height > 0.5) & (lift > 0.5)):
        crown = np.minimum(height, lift)[part] > max(3, lift[part].max() / 3)
        if crown.any() and upper[part][crown].mean() > ratio * lower[part][crown].mean():
            found[part] = height[part]
    return between(image, lines[BM] - found, lines[BM])


def spots(image: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Pixels from the INL to the ONL that are brighter than the mean of the RNFL and the RPE."""
    bright = between(image, lines[ILM], lines[RNFL_GCL])
    bright |= between(image, lines[IZ_RPE], np.minimum(lines[BM], lines[IZ_RPE] + 8))
    if not bright.any():
        return bright
    threshold = image[bright].mean()
    # Beside the disc, nerve fibres fill the place of the inner layers.
    clear = band_mean(image, *np.nan_to_num(lines[[RNFL_GCL, IPL_INL]])) < 0.9 * threshold
    return (
        (blur(image, 0.6, 0.6) > threshold) & clear & between(image, lines[IPL_INL], lines[ONL_ELM])
    )


def fluid(image: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Spaces in the retina that are nearly as dark as the vitreous."""
    vitreous = mean_between(image, lines[ILM] - 25, lines[ILM] - 5)
    tissue = mean_between(image, lines[RNFL_GCL], lines[IPL_INL])
    dark = blur(image, 1.2, 1.5) < vitreous + 0.25 * (tissue - vitreous)
    # A healthy ONL can be as dark, so it counts only where it is swollen. So can a shadow.
    swollen = lines[ONL_ELM] - lines[IPL_INL] > 42
    rpe = np.nan_to_num(lines[IZ_RPE])
    lit = band_mean(image, rpe, rpe + 6) > 0.6 * mean_between(image, lines[IZ_RPE], rpe + 6)
    floor = np.where(swollen, lines[ONL_ELM] - 2, lines[OPL_ONL] - 2)
    spaces = (dark & lit & between(image, lines[RNFL_GCL], floor)).astype(np.uint8)
    smallest = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 7))
    return cv2.morphologyEx(spaces, cv2.MORPH_OPEN, smallest) > 0
