"""How far a boundary departs from running parallel to BM: the paper's algorithm 1."""

import numpy as np


def curviness(boundary: np.ndarray, bm: np.ndarray, alpha: float = 3, delta: float = 5) -> float:
    """The summed departures over `alpha` from a straight line, times the peaks of `delta` or more.

    Both lines hold a row for each column; columns with NaN are passed over.
    """
    x = np.flatnonzero(np.isfinite(bm - boundary))
    if len(x) < 3:
        return np.nan
    height = (bm - boundary)[x]
    departure = np.abs(height - np.polyval(np.polyfit(x, height, 1), x))
    return float(departure[departure > alpha].sum() * count_peaks(height, delta))


def count_peaks(height: np.ndarray, delta: float) -> int:
    """Local maxima left once neighbouring extremes closer than `delta` are removed in pairs.

    Those are the peaks that the line climbs to, and then falls from, by at least `delta`.
    """
    peaks, rising, extreme = 0, False, height[0]
    for value in height.tolist():
        if (value > extreme) == rising:
            extreme = value
        elif abs(value - extreme) >= delta:
            peaks += rising
            rising, extreme = not rising, value
    return peaks
