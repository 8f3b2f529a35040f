"""Seams in an en-face angiogram, where the eye moved between two B-scans."""

import cv2
import numpy as np

from retinaflow.measure.octa.artefacts import BORDER
from retinaflow.measure.octa.filters import quantile

# Correlations between rows of `ROW_SAMPLES`
ROW_SAMPLES = 300
NEXT_BSCAN, WIDEST_GAP = 0.8, 4  # rows that are more alike show the same B-scan
SUSPECT = 0.8  # of the usual correlation
PEAK, MOST_SHIFT = 3, 50  # half the width of a peak over the shifts, and their reach
CLEAR_PEAK = 0.19  # its height above all others, of which a regular pattern has many
LEAST_FIT = 0.36


def find_jumps(image: np.ndarray) -> np.ndarray:
    """Find the seams at which the eye moved sideways between two B-scans, and left no bright line.

    Parameters
    ----------
    image : array (H, W)
        At its own resolution, since resampling blends the two sides of a seam.

    Returns
    -------
    seams : bool array (H, W)
        Whole rows and columns, across which the vessels go on only after a shift.
    """
    return _jumps_between_rows(image)[:, None] | _jumps_between_rows(cv2.transpose(image))


def _jumps_between_rows(image: np.ndarray) -> np.ndarray:
    resized = cv2.resize(image.astype(np.float32), (ROW_SAMPLES, len(image)))
    rows: np.ndarray = cv2.subtract(resized, cv2.blur(resized, (11, 1)))
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-9
    # In an enlarged export, the next B-scan is some rows on.
    for gap in range(1, WIDEST_GAP + 1):
        alike = np.einsum("ij,ij->i", rows[:-gap], rows[gap:])
        if (usual := quantile(alike, 0.5)) < NEXT_BSCAN:
            break
    seams = np.zeros(len(image), bool)
    padded = cv2.copyMakeBorder(rows, 0, 0, MOST_SHIFT, MOST_SHIFT, cv2.BORDER_CONSTANT)
    shifts = np.arange(-MOST_SHIFT, MOST_SHIFT + 1)
    clear = CLEAR_PEAK * max(1, ROW_SAMPLES / image.shape[1])  # short rows fit by chance
    for row in np.flatnonzero(alike < SUSPECT * usual):
        shifted = np.correlate(padded[row], rows[row + gap])
        best = shifts[shifted.argmax()]
        rival = shifted[abs(shifts - best) > PEAK].max()
        if abs(best) > PEAK and shifted.max() > max(rival + clear, LEAST_FIT):
            seams[row : row + gap + 1] = True
    seams[:BORDER] = seams[-BORDER:] = False
    return seams
