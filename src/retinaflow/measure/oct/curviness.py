"""How far a boundary departs from running parallel to BM: the paper's algorithm 1."""

import numpy as np

from retinaflow.measure.oct.filters import straight_fit


def curviness(boundary: np.ndarray, bm: np.ndarray, alpha: float = 3, delta: float = 5) -> float:
    """Measure how much a boundary waves above Bruch's membrane (BM).

    A straight line is fitted to the boundary's height above BM. The departures from it that exceed
    `alpha` are summed, and the sum is multiplied by the number of peaks.

    Parameters
    ----------
    boundary, bm : (columns,) ndarray
        The row of each line in each column. Columns with NaN are passed over.
    alpha : float
        The least departure that counts, in rows.
    delta : float
        The least height of a peak, in rows.

    Returns
    -------
    float
        The curviness, in rows times columns. NaN if fewer than three columns are known.

    References
    ----------
    "Classification of healthy and diseased retina using SD-OCT imaging and Random Forest
    algorithm", algorithm 1.
    """
    x = np.flatnonzero(np.isfinite(bm - boundary))
    if len(x) < 3:
        return np.nan
    height = (bm - boundary)[x]
    departure = np.abs(height - straight_fit(x, height, x))
    return float(departure[departure > alpha].sum() * count_peaks(height, delta))


def count_peaks(height: np.ndarray, delta: float) -> int:
    """Count the peaks that a line climbs to, and then falls from, by at least `delta`.

    These are the local maxima that the paper is left with, once it has removed each pair of
    neighbouring extremes that differ by less than `delta`.

    Parameters
    ----------
    height : (columns,) ndarray
        The line, without NaN.
    delta : float
        The least rise and fall, in the unit of `height`.

    Returns
    -------
    int
        The number of peaks.
    """
    peaks, rising, extreme = 0, False, height[0]
    for value in height.tolist():
        if (value > extreme) == rising:
            extreme = value
        elif abs(value - extreme) >= delta:
            peaks += rising
            rising, extreme = not rising, value
    return peaks
