"""Means of repeated runs, and Welch's test between two sets of runs."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit


class Welch(NamedTuple):
    difference: float
    t: float
    degrees: float
    p: float


def mean_and_margin(runs: np.ndarray) -> tuple[float, float]:
    """The mean of two or more runs, and half the width of its 95% t interval."""
    return runs.mean(), stdtrit(len(runs) - 1, 0.975) * runs.std(ddof=1) / np.sqrt(len(runs))


def welch(first: np.ndarray, second: np.ndarray) -> Welch:
    """The two-sided test of equal means. It is NaN where neither set of runs varies."""
    difference = first.mean() - second.mean()
    if np.ptp(first) == np.ptp(second) == 0:
        return Welch(difference, np.nan, np.nan, np.nan)
    counts = np.array([len(first), len(second)])
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / counts
    t = difference / np.sqrt(variances.sum())
    degrees = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    return Welch(difference, t, degrees, 2 * stdtr(degrees, -abs(t)))
