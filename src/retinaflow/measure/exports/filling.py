"""What takes the place of an overlay, and which columns of a B-scan it hides."""

import cv2
import numpy as np

THICKEST_FILLED = 8  # pixels; neighbours cannot tell what lay under a thicker overlay
DARK_LAYER = 14  # rows of a nuclear layer, which looks like vitreous once the surface is covered
TISSUE = 0.4  # of the way from a B-scan's background to its brightest layer


def fill(picture: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """A copy of (H, W) or (H, W, 3) in which each missing pixel is the mean of the nearest known.

    The nearest are those in the smallest square of 3, 5, 9, 17, ... pixels that holds any.
    """
    known = (~missing).view(np.uint8)
    values = picture.astype(np.float32)
    values[missing] = 0
    filled = picture.copy()
    rows, columns = np.nonzero(missing)
    reach = 1
    while len(rows) and reach < 2 * max(missing.shape):
        top, left = max(rows.min() - reach, 0), max(columns.min() - reach, 0)
        part = np.s_[top : rows.max() + reach + 1, left : columns.max() + reach + 1]
        totals, counts = (
            cv2.boxFilter(
                summed[part],
                cv2.CV_32F,
                (2 * reach + 1, 2 * reach + 1),
                normalize=False,
                borderType=cv2.BORDER_CONSTANT,
            )[rows - top, columns - left]
            for summed in (values, known)
        )
        reached = counts > 0
        means = (totals[reached].T / counts[reached]).T
        filled[rows[reached], columns[reached]] = (
            means if picture.dtype.kind == "f" else np.rint(means)
        )
        rows, columns, reach = rows[~reached], columns[~reached], 2 * reach
    return filled


def thick_parts(missing: np.ndarray) -> np.ndarray:
    """(H, W) of bool: the missing pixels that `fill` can only guess at."""
    square = np.ones((THICKEST_FILLED + 1,) * 2, np.uint8)
    return cv2.morphologyEx(missing.view(np.uint8), cv2.MORPH_OPEN, square, borderValue=0) > 0


def hidden_columns(bscan: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """(W,) of bool: where a thick overlay covers tissue in an upright, filled (H, W) B-scan."""
    if not missing.any():
        return np.zeros(bscan.shape[1], bool)
    smooth = cv2.blur(bscan.astype(np.float32), (15, 5))
    background, brightest = np.percentile(smooth[::4, ::4], 20), np.median(smooth.max(axis=0))
    bright = smooth > background + TISSUE * (brightest - background)
    # The nuclear layers and fluid are dark, but lie between bright layers.
    tissue = np.maximum.accumulate(bright) & np.maximum.accumulate(bright[::-1])[::-1]
    # Tissue that begins just under one may go on beneath it, as where a wedge cuts the retina.
    downwards = np.ones((DARK_LAYER + 1, 1), np.uint8)
    covered = cv2.dilate(thick_parts(missing).view(np.uint8), downwards, anchor=(0, DARK_LAYER)) > 0
    return np.count_nonzero(covered & tissue, axis=0) > 0
