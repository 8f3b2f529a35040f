"""95% intervals that take the patient as the unit and never have zero width.

Each estimate carries every patient's influence on it, whose sum of squares is a variance that
allows for two eyes of one person being alike. That variance vanishes as a result nears perfection,
so each interval is a score interval: it asks which true values could have given this result.
"""

from collections.abc import Callable
from math import erfc, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from retinaflow.stats.auc import placements, ranked_classes

QUANTILE, Z = 0.975, 1.959964  # of a two-sided 95% interval, and the normal deviate there
ROWS_PER_EFFECTIVE_ROW = 4  # of a patient who has both classes

_TRUTHS = np.arange(20_001) / 20_000  # the true values that an interval is sought among
_ROUNDING = 1e-12
_LEAST_VARIANCE = 1e-15
_MOST_CORRELATION = 0.99  # so that a difference's interval has some width


class Estimate(NamedTuple):
    """A value and its 95% interval. All three are NaN where it is undefined."""

    value: float
    low: float
    high: float
    influence: np.ndarray  # by patient number


def _undefined(patients: int) -> Estimate:
    return Estimate(np.nan, np.nan, np.nan, np.zeros(patients))


def _variance(influence: np.ndarray, patients: int) -> float:
    return float(influence @ influence) * patients / max(patients - 1, 1)


def score_interval(
    value: float, variance_at: Callable[[np.ndarray], np.ndarray], influence: np.ndarray
) -> Estimate:
    """The truths from 0 to 1 that could have given `value`, given the variance at each."""
    truths = np.append(_TRUTHS, value)
    plausible = truths[(truths - value) ** 2 <= Z**2 * variance_at(truths)]
    return Estimate(value, float(plausible.min()), float(plausible.max()), influence)


def fold_dependence(auc: np.ndarray | float, fold: np.ndarray) -> np.ndarray:
    """How much cross-validation multiplies a variance.

    Each of two patients trains the model that tests the other, so their chance likeness counts
    twice. That doubles the variance of a model that has learnt only noise, and fades as it learns.
    """
    return 1 + (np.ptp(fold) > 0) * 2 * np.minimum(auc, 1 - auc)


def ratio_estimate(
    hits: np.ndarray, chances: np.ndarray, patient: np.ndarray, dependence: float = 1
) -> Estimate:
    """The mean over classes of sum(hits) / sum(chances).

    The interval is Wilson's (1927), on the effective sample size that the patients' spread gives.

    Parameters
    ----------
    hits, chances : (rows,) or (rows, classes) arrays
    patient : (rows,) int array
        From 0.
    dependence : float
        A factor on the variance; see `fold_dependence`.
    """
    size = patient.max() + 1
    won, tried = (
        np.array([np.bincount(patient, column, size) for column in np.atleast_2d(table.T)])
        for table in (hits, chances)
    )
    if not tried.any():
        return _undefined(size)
    totals = tried.sum(axis=1, keepdims=True).clip(min=_ROUNDING)
    ratios = won.sum(axis=1, keepdims=True) / totals
    value = float(ratios.mean())
    influence = ((won - ratios * tried) / totals).mean(axis=0)
    patients = len(ratios) ** 2 / (1 / np.count_nonzero(tried, axis=1).clip(min=1)).sum()
    variance = _variance(influence, int(tried.any(axis=0).sum()))
    effective_size = patients
    if variance > _LEAST_VARIANCE:
        effective_size = min(value * (1 - value) / variance, totals.sum())
    return score_interval(value, lambda p: dependence * p * (1 - p) / effective_size, influence)


def auc_estimate(
    scores: np.ndarray,
    y: np.ndarray,
    patient: np.ndarray,
    fold: np.ndarray,
    repeat: np.ndarray | None = None,
) -> Estimate:
    """AUC within folds, averaged over classes and repeats.

    The variance at a supposed truth is Hanley and McNeil's (1982), in Newcombe's (2006) symmetric
    form, on the counts of patients. It is scaled up where the patients' own spread is greater.

    Parameters
    ----------
    scores : (rows, classes) array
    y, patient : (rows,) int arrays
        From 0.
    fold : (rows,) int array
        Which model scored each row, within its repeat.
    repeat : (rows,) int array, optional
        Which pass over the data scored it.
    """
    size = patient.max() + 1
    repeat = np.zeros_like(fold) if repeat is None else repeat
    areas, influences, terms = [], [], []
    for rows in (repeat == number for number in np.unique(repeat)):
        for label in ranked_classes(scores.shape[1]):
            positive = y[rows] == label
            (wins,), pairs = placements(scores[None, rows, label], positive, fold[rows])
            if pairs.any():
                areas.append(wins.sum() / pairs.sum())
                excess = (wins - areas[-1] * pairs) / (pairs.sum() / 2)
                influences.append(np.bincount(patient[rows], excess, size))
                terms.append(_variance_terms(positive, patient[rows], fold[rows], pairs))
    if not areas:
        return _undefined(size)
    value, influence = float(np.mean(areas)), np.mean(influences, axis=0)
    by_pair, by_patient = np.mean(terms, axis=0) / (scores.shape[1] - 1)

    def modelled(truth: np.ndarray) -> np.ndarray:
        shared = (1 - truth) / (2 - truth) + truth / (1 + truth)
        return truth * (1 - truth) * (by_pair + by_patient * shared)

    expected = float(modelled(np.array(value)))
    patients = len(np.unique(patient))
    observed = _variance(influence, patients) * (stdtrit(max(patients - 1, 1), QUANTILE) / Z) ** 2
    scale = max(1, observed / expected) if expected else 1
    return score_interval(
        value, lambda truth: scale * fold_dependence(truth, fold) * modelled(truth), influence
    )


def _variance_terms(
    positive: np.ndarray, patient: np.ndarray, fold: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    terms, size = np.zeros(2), patient.max() + 1
    for rows in (fold == part for part in np.unique(fold[pairs > 0])):
        sides = [
            np.bincount(patient[rows & side], minlength=size) for side in (positive, ~positive)
        ]
        # A patient counts once, unless both classes are theirs in number, as an eye's regions are.
        effective = np.maximum(1, np.minimum(*sides) / ROWS_PER_EFFECTIVE_ROW)
        ill, well = (effective[side > 0].sum() for side in sides)
        weight = (pairs[rows].sum() / pairs.sum()) ** 2 / (ill * well)
        terms += weight, weight * ((ill + well) / 2 - 1)
    return terms


def permutation_p(observed: float, null: np.ndarray) -> Estimate:
    """The share of draws, the real one included, that did as well, with its sampling error.

    A draw with no value, such as one whose test part has one class, counts on neither side.
    """
    as_good = np.append(null[~np.isnan(null)] >= observed - 1e-12, True)
    return ratio_estimate(as_good, np.ones(len(as_good)), np.arange(len(as_good)))


class Difference(NamedTuple):
    """A difference, its 95% interval and its two-sided p."""

    value: float
    low: float
    high: float
    p: float


def paired_difference(first: Estimate, second: Estimate) -> Difference:
    """`first` less `second` on the same patients, by Newcombe's combination of their intervals."""
    spread = np.linalg.norm(first.influence) * np.linalg.norm(second.influence)
    correlation = (
        min(first.influence @ second.influence / spread, _MOST_CORRELATION) if spread else 0
    )

    def margin(one: float, other: float) -> float:
        return sqrt(one**2 + other**2 - 2 * correlation * one * other)

    value = first.value - second.value
    down = margin(first.value - first.low, second.high - second.value)
    up = margin(first.high - first.value, second.value - second.low)
    z = Z * abs(value) / (down if value > 0 else up) if value else 0
    return Difference(value, value - down, value + up, erfc(z / sqrt(2)))
