"""How well outlines agree with tracings. Every interval takes the patient as the unit."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from retinaflow.stats.intervals import QUANTILE, Estimate, Z, ratio_estimate, score_interval


class Interval(NamedTuple):
    """A value of any size, and its 95% interval."""

    value: float
    low: float = np.nan
    high: float = np.nan


class BlandAltman(NamedTuple):
    """The mean difference, and the limits between which 95% of the differences lie."""

    bias: Interval
    lower_limit: float
    upper_limit: float


def mean_share(shares: np.ndarray, patient: np.ndarray) -> Estimate:
    """The mean of values from 0 to 1, such as each scan's Dice. Those that are NaN do not count."""
    return ratio_estimate(np.nan_to_num(shares), np.isfinite(shares).astype(float), patient)


def pooled_share(hits: np.ndarray, chances: np.ndarray, patient: np.ndarray) -> Interval:
    """sum(hits) / sum(chances), such as Dice over all pixels.

    A few patients hold most lesions, and a usual standard error is then far too small. So the
    variance is the jackknife's over patients, or if greater that of the patients' own shares over
    as many as effectively count (Kish 1965). The interval is Wilson's, with Student's quantile.

    Parameters
    ----------
    hits, chances : (rows,) arrays
    patient : (rows,) int array
        From 0.
    """
    won, tried = np.bincount(patient, hits), np.bincount(patient, chances)
    won, tried = won[tried > 0], tried[tried > 0]
    if len(tried) < 2:
        return Interval(won[0] / tried[0], 0, 1) if len(tried) else Interval(np.nan)
    value, count = won.sum() / tried.sum(), len(tried)
    effective_patients = tried.sum() ** 2 / (tried**2).sum()
    jackknife = (count - 1) * np.var((won.sum() - won) / (tried.sum() - tried))
    variance = max(jackknife, np.var(won / tried, ddof=1) / effective_patients)
    size = min(value * (1 - value) / variance, tried.sum()) if variance > 1e-15 else count
    widening = (stdtrit(min(effective_patients, count - 1), QUANTILE) / Z) ** 2
    found = score_interval(value, lambda p: widening * p * (1 - p) / size, np.zeros(0))
    return Interval(float(value), found.low, found.high)


def mean_per_scan(totals: np.ndarray, scans: np.ndarray, patient: np.ndarray) -> Interval:
    """sum(totals) / sum(scans), with Student's interval on the patients' spread.

    Parameters
    ----------
    totals, scans : (rows,) arrays
    patient : (rows,) int array
        From 0, with none left out.
    """
    sums, counts = np.bincount(patient, totals), np.bincount(patient, scans)
    value, patients = float(sums.sum() / counts.sum()), len(sums)
    residuals = (sums - value * counts) / counts.sum()
    if patients < 2 or not residuals.any():
        return Interval(value)
    error = np.sqrt(residuals @ residuals * patients / (patients - 1))
    margin = float(stdtrit(patients - 1, QUANTILE) * error)
    return Interval(value, value - margin, value + margin)


def bland_altman(found: np.ndarray, traced: np.ndarray, patient: np.ndarray) -> BlandAltman:
    """Of `found` less `traced`, each (rows,), after Bland and Altman (1986)."""
    difference = found - traced
    bias = mean_per_scan(difference, np.ones(len(difference)), patient)
    spread = Z * float(np.std(difference, ddof=1)) if len(difference) > 1 else np.nan
    return BlandAltman(bias, bias.value - spread, bias.value + spread)


def concordance(found: np.ndarray, traced: np.ndarray) -> float:
    """Lin's (1989) coefficient, which is 1 only if the two are equal. NaN if neither varies."""
    spread = np.var(found) + np.var(traced) + (found.mean() - traced.mean()) ** 2
    return float(1 - np.mean((found - traced) ** 2) / spread) if spread else np.nan


def spread(ranked: pd.DataFrame, count: int) -> pd.DataFrame:
    """Up to that many rows, evenly from the first to the last, to show as examples."""
    places = np.linspace(0, len(ranked) - 1, min(count, len(ranked)))
    return ranked.iloc[places.round().astype(int)]
