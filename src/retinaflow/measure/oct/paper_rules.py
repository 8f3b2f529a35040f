"""Drusen and hyper-reflective spots by the rules of the paper.

The paper is "Classification of healthy and diseased retina using SD-OCT imaging and Random Forest
algorithm". Its drusen rule misses bright drusen, so `lesions` measures them in another way.
"""

import numpy as np

from retinaflow.measure.oct.boundaries import BM, ILM, IPL_INL, IZ_RPE, ONL_ELM, RNFL_GCL
from retinaflow.measure.oct.filters import band_mean, blur, percentile, runs, smooth, straight_fit
from retinaflow.measure.oct.lesions import between

# In rows of 3.9 µm.
LEAST_BUMP = 0.5
LEAST_CROWN = 3.0  # a bump must somewhere be this high
RPE_ROWS = 6
FLAT_ROWS = 1.0  # a column this near the fitted line is flat

FLAT_PERCENTILE = 35  # at least this share of the columns is taken as flat
REFITS = 8
LOWER_SHARE = 0.8  # of a druse's height, whose brightness is that of its content
SPECKLE_BLUR = 0.6  # pixels
NERVE_FIBRES = 0.9  # inner layers this near the threshold of spots are nerve fibres


def drusen_height(image: np.ndarray, lines: np.ndarray, ratio: float = 1.3) -> np.ndarray:
    """Find bumps in the ELM-to-BM thickness whose RPE is brighter than what it covers.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        A B-scan from `working_image`, in columns of 12 µm.
    lines : (12, columns) ndarray
        Its boundaries, NaN without a retina.
    ratio : float
        How many times as bright as a bump's content its RPE must be.

    Returns
    -------
    (columns,) ndarray
        The bumps' height above a straight line, in rows, and 0 elsewhere.
    """
    bm, rpe = np.nan_to_num(lines[[BM, IZ_RPE]])
    height = smooth(_excess(lines[BM] - lines[ONL_ELM]), 1)
    # Longer photoreceptors, as at the fovea, raise the ELM but not the RPE.
    lift = smooth(_excess(lines[BM] - lines[IZ_RPE]), 1)
    upper, lower = band_mean(
        image, np.stack([rpe + 1, bm - LOWER_SHARE * lift]), np.stack([rpe + RPE_ROWS, bm])
    )
    found = np.zeros(len(bm))
    for part in runs((height > LEAST_BUMP) & (lift > LEAST_BUMP)):
        crown = np.minimum(height, lift)[part] > max(LEAST_CROWN, lift[part].max() / 3)
        if crown.any() and upper[part][crown].mean() > ratio * lower[part][crown].mean():
            found[part] = height[part]
    return found


def spots(image: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Find pixels from the INL to the ONL that are brighter than the mean of the RNFL and the RPE.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        A B-scan from `working_image`, in columns of 12 µm.
    lines : (12, columns) ndarray
        Its boundaries, NaN without a retina.

    Returns
    -------
    (rows, columns) ndarray of bool
        The mask.
    """
    height = len(image)
    bright = between(height, lines[ILM], lines[RNFL_GCL])
    bright |= between(height, lines[IZ_RPE], np.minimum(lines[BM], lines[IZ_RPE] + RPE_ROWS))
    if not bright.any():
        return bright
    threshold = image[bright].mean()
    # Beside the disc, nerve fibres fill the place of the inner layers.
    clear = band_mean(image, *np.nan_to_num(lines[[RNFL_GCL, IPL_INL]])) < NERVE_FIBRES * threshold
    middle_layers = between(height, lines[IPL_INL], lines[ONL_ELM])
    return (blur(image, SPECKLE_BLUR, SPECKLE_BLUR) > threshold) & clear & middle_layers


def _excess(thickness: np.ndarray) -> np.ndarray:
    """How far a thickness lies above its straight-line fit, which bumps do not pull upwards."""
    x = np.arange(len(thickness))
    known = flat = np.isfinite(thickness)
    for _ in range(REFITS):
        above = thickness - straight_fit(x[flat], thickness[flat], x)
        before, flat = flat, above <= max(FLAT_ROWS, percentile(above[known], FLAT_PERCENTILE))
        if np.array_equal(before, flat):
            break
    return np.where(known, above, 0)
