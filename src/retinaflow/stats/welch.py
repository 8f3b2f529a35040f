"""Means of repeated runs, and Welch's test between two sets of runs."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit


class Welch(NamedTuple):
    """The first mean less the second, and Welch's (1947) t, degrees of freedom and p."""

    difference: float
    t: float
    degrees: float
    p: float


def mean_and_margin(runs: np.ndarray) -> tuple[float, float]:
    """The mean of two or more runs, and half the width of its 95% t interval."""
    return runs.mean(), stdtrit(len(runs) - 1, 0.975) * runs.std(ddof=1) / np.sqrt(len(runs))


def welch(first: np.ndarray, second: np.ndarray) -> Welch:
    """The two-sided test of equal means of two (runs,) arrays. It is NaN where neither varies."""
    from scipy.stats import ttest_ind  # a third of a second, which few jobs need to pay

    difference = first.mean() - second.mean()
    if np.ptp(first) == np.ptp(second) == 0:
        return Welch(difference, np.nan, np.nan, np.nan)
    test = ttest_ind(first, second, equal_var=False)
    return Welch(difference, test.statistic, test.df, test.pvalue)
