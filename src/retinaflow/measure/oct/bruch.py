"""Bruch's membrane (BM) under a lifted RPE, where its shape says more than the picture does.

Sizes are in the working grid's rows of 3.9 µm and columns of 24 µm.
"""

import numpy as np

from retinaflow.measure.oct.filters import runs, spline

SMOOTHING = 3.0  # columns, where BM is plain to see
LEAST_CONFIDENCE = 0.1
# Under a lifted RPE the network's BM counts for little, and for less where it arches upwards.
SAGGING_WEIGHT, ARCHING_WEIGHT = 0.05, 0.001
FULLY_LIFTED = 8.0  # rows of lift from which those weights hold
REFITS = 4
OVERRULED = 10.0  # rows by which a stiff BM may differ from the network's before it is a guess

RPE_ROWS = (5.0, 8.0)  # the least and greatest thickness of an RPE that lies flat
SLACK = 2.0  # rows by which that thickness varies
LEAST_BULGE = 0.4  # the share of a gap under the RPE that must show as a bulge of the RPE

# The choroid is never excavated as narrowly as BM dips where it strays into a bright vessel wall.
DIP_SMOOTHING = 5.0  # columns
DIP_RIM, DIP_DEPTH = 1.5, 4.0  # rows under BM's course
DIP_WEIGHT = 0.02


def settle_bm(
    bm: np.ndarray, confidence: np.ndarray, rpe: np.ndarray, lift: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Carry BM on smoothly under drusen and detachments, and keep it to the RPE elsewhere.

    Parameters
    ----------
    bm, confidence : (columns,) ndarray
        BM as the network sees it, and its confidence.
    rpe : (columns,) ndarray
        The top of the RPE.
    lift : (columns,) ndarray
        The rows that the network sees between the RPE and BM.

    Returns
    -------
    bm, confidence : (columns,) ndarray
        BM, and a confidence that is lower where it had to be moved far, and 0 in a narrow dip.
    """
    sure = np.maximum(confidence, LEAST_CONFIDENCE) ** 4
    lifted = np.minimum(lift / FULLY_LIFTED, 1)
    settled = bm
    for _ in range(REFITS):
        weights = sure * np.where(bm < settled, ARCHING_WEIGHT, SAGGING_WEIGHT) ** lifted
        settled = spline(bm, weights, SMOOTHING)
    settled = _close_false_gaps(settled, rpe)
    # Under a high detachment, a few rows more or less matter little.
    moved = (settled - bm) / np.maximum(OVERRULED, (settled - rpe) / 2)
    return settled, confidence * np.exp(-(moved**2)) * ~_in_a_dip(settled)


def _in_a_dip(bm: np.ndarray) -> np.ndarray:
    """The columns in which BM drops under its course and comes back, within half a millimetre."""
    dip = np.zeros(len(bm), bool)
    for _ in range(REFITS):
        depth = bm - spline(bm, np.where(dip, DIP_WEIGHT, 1), DIP_SMOOTHING)
        if not (dip := depth > DIP_RIM).any():
            break
    for part in runs(dip):
        dip[part] = depth[part].max() > DIP_DEPTH and part.start > 0 and part.stop < len(bm)
    return dip


def _close_false_gaps(bm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    """A druse bulges the RPE. A gap that does not is a bright or thin choroid, taken for one."""
    flat = rpe + np.clip(np.median(bm - rpe), *RPE_ROWS)
    x = np.arange(len(bm))
    relief = np.polyval(np.polyfit(x, bm, 2), x) - rpe  # upwards, without the curve of the globe
    bm = bm.copy()
    for gap in runs(bm > flat + SLACK):
        around = relief[max(gap.start - 2, 0) : gap.stop + 2]
        height = around - np.linspace(around[0], around[-1], len(around))
        left, right = np.minimum.accumulate(height), np.minimum.accumulate(height[::-1])[::-1]
        if (height - np.maximum(left, right)).max() < LEAST_BULGE * (bm - flat)[gap].max():
            bm[gap] = flat[gap] + SLACK
    return bm
