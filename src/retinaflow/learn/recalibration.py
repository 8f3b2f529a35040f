"""Fit a model to another source, on a few labelled rows of it.

The model's log probabilities get a new slope and new intercepts. Where another device has changed
what the features mean, that is not enough, so a shrunken linear correction on the features is added
if it predicts held-out rows better. Prediction modellers call these recalibration and revision.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.ensemble import YOUDEN, Ensemble, OperatingPoint, find_threshold, log_odds
from retinaflow.learn.pooling import LEAST_GAIN
from retinaflow.learn.scaling import fit_scaler, standardise
from retinaflow.learn.shift import MOST_DEVIATIONS
from retinaflow.learn.splits import assign_folds, complete_folds

FOLDS = 5
# Variances of Gaussian priors, in squared log odds.
CORRECTIONS = (4, 16, 64)  # of what the features add to a typical row
SLOPE_VARIANCE = 4  # about 1, for each standard deviation of the model's log probabilities
LEAST_SLOPE = 1e-3  # the model is never turned upside down
LEAST_SPREAD = 1e-3  # of log probabilities; a model that says the same of all rows has none
_ROUNDING = 1e-12


class LocalRows(NamedTuple):
    """Labelled rows of the new source, which the model did not learn from.

    Attributes
    ----------
    probabilities : (rows, classes) array
        The model's own.
    x : (rows, features) array
        In any units. NaN is a missing value.
    y, groups, units : (rows,) int arrays
        Classes, of which each is present; patients; and what is scored as one.
    """

    probabilities: np.ndarray
    x: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    units: np.ndarray

    def take(self, rows: np.ndarray) -> "LocalRows":
        return LocalRows(*(column[rows] for column in self))


class HeldOut(NamedTuple):
    """Of each row while its fold was held out: (rows,), (rows, classes) and (rows,) arrays."""

    fold: np.ndarray
    probabilities: np.ndarray
    predicted: np.ndarray


def fit_recalibration(rows: LocalRows, aim: OperatingPoint = YOUDEN) -> Arrays:
    """Calibrate again, add the correction if it earns its place, and set the cutoffs.

    Parameters
    ----------
    rows : LocalRows
    aim : OperatingPoint
        For two classes.

    Returns
    -------
    dict of arrays
        For `recalibrated_scores` and `decider`. `correction` is the chosen prior variance, or 0.
    """
    fold, share = assign_folds(rows.y, rows.groups, FOLDS, seed=0), _shares(rows.groups)
    inner, likelihood = {}, {}
    for variance in (0, *CORRECTIONS):
        inner[variance] = held_out = np.empty_like(rows.probabilities)
        for test in (fold == number for number in np.unique(fold)):
            arrays = _fit(rows.take(~test), variance)
            held_out[test] = _probabilities(arrays, rows.probabilities[test], rows.x[test])
        likelihood[variance] = share @ np.log(held_out[np.arange(len(fold)), rows.y] + _ROUNDING)
    best = max(CORRECTIONS, key=likelihood.__getitem__)
    chosen = best if 2 * (likelihood[best] - likelihood[0]) > LEAST_GAIN else 0

    # On calibrated probabilities, Youden's index is greatest at the classes' shares. A search of
    # so few rows finds a worse threshold.
    cutoffs = np.average(np.eye(rows.probabilities.shape[1])[rows.y], axis=0, weights=share)
    arrays = _fit(rows, chosen) | {"cutoffs": cutoffs, "correction": np.array(chosen)}
    if aim != YOUDEN:
        by_unit = decider(arrays).predict(log_odds(inner[chosen])[None], rows.units)[0]
        once = np.unique(rows.units, return_index=True)[1]
        threshold = find_threshold(by_unit[once, 1], rows.y[once] == 1, aim)
        arrays["cutoffs"] = np.array([1 - threshold, threshold])
    return arrays


def recalibrated_scores(arrays: Arrays, probabilities: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Log odds (1, rows, classes) for `decider`, from the old model's probabilities and `x`."""
    return log_odds(_probabilities(arrays, probabilities, x))[None]


def decider(arrays: Arrays) -> Ensemble:
    """What averages `recalibrated_scores` within units, and applies the cutoffs."""
    cutoffs = arrays["cutoffs"][None]
    return Ensemble(np.ones_like(cutoffs), np.zeros_like(cutoffs), cutoffs)


def cross_validate(rows: LocalRows, aim: OperatingPoint = YOUDEN) -> HeldOut:
    """The whole of `fit_recalibration`, without each fold of patients in turn.

    Parameters
    ----------
    rows : LocalRows
    aim : OperatingPoint

    Returns
    -------
    HeldOut

    Raises
    ------
    TooFewPatients
    """
    fold = complete_folds(rows.y, rows.groups, FOLDS, seed=0)
    probabilities, predicted = np.empty_like(rows.probabilities), np.empty_like(rows.y)
    for test in (fold == number for number in np.unique(fold)):
        arrays = fit_recalibration(rows.take(~test), aim)
        scores = recalibrated_scores(arrays, rows.probabilities[test], rows.x[test])
        probabilities[test], predicted[test] = decider(arrays).predict(scores, rows.units[test])
    return HeldOut(fold, probabilities, predicted)


def _shares(groups: np.ndarray) -> np.ndarray:
    """Of each row, so that a patient counts once."""
    return 1 / np.bincount(groups)[groups]


def _evidence(probabilities: np.ndarray) -> np.ndarray:
    logs = np.log(probabilities.clip(min=_ROUNDING))
    return logs - logs.mean(axis=1, keepdims=True)


def _features(scaler: Arrays, x: np.ndarray) -> np.ndarray:
    return standardise(scaler, x).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)


def _probabilities(arrays: Arrays, probabilities: np.ndarray, x: np.ndarray) -> np.ndarray:
    logits = arrays["slope"] * _evidence(probabilities) + arrays["intercepts"]
    return softmax(logits + _features(arrays, x) @ arrays["weights"], axis=1)


def _fit(rows: LocalRows, variance: float) -> Arrays:
    """The most probable slope, intercepts and weights, if the correction has that variance."""
    evidence, scaler, share = (
        _evidence(rows.probabilities),
        fit_scaler(rows.x),
        _shares(rows.groups),
    )
    centre = evidence.mean(axis=0)
    spread = max((evidence - centre).std(), LEAST_SPREAD)
    scores, classes = (evidence - centre) / spread, len(centre)
    # The weights lie in the span of the rows, which is small however many features there are.
    z = _features(scaler, rows.x)
    basis = np.linalg.svd(z, full_matrices=False)[2].T if variance else z.T[:, :0]
    basis = basis * np.sqrt(variance / ((z**2).sum(axis=1).mean() or 1))
    components = z @ basis
    # As in Platt's scaling, no row is quite certain: this keeps the intercepts finite.
    doubt = 1 / (2 * share.sum())
    targets = share[:, None] * ((1 - doubt) * np.eye(classes)[rows.y] + doubt / classes)

    def unpacked(values: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        return values[0], values[1 : 1 + classes], values[1 + classes :].reshape(-1, classes)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        slope, intercepts, weights = unpacked(values)
        log_p = log_softmax(slope * scores + intercepts + components @ weights, axis=1)
        errors = share[:, None] * np.exp(log_p) - targets
        penalty = ((slope - 1) ** 2 / SLOPE_VARIANCE + (weights**2).sum()) / 2
        by_slope = (errors * scores).sum() + (slope - 1) / SLOPE_VARIANCE
        gradient = [by_slope, errors.sum(axis=0), (components.T @ errors + weights).ravel()]
        return penalty - (targets * log_p).sum(), np.hstack(gradient)

    start = np.append(1.0, np.zeros(classes * (1 + basis.shape[1])))
    bounds = [(LEAST_SLOPE, None)] + [(None, None)] * (len(start) - 1)
    slope, intercepts, weights = unpacked(minimize(loss, start, jac=True, bounds=bounds).x)
    return scaler | {
        "slope": np.array(slope / spread),
        "intercepts": intercepts - slope * centre / spread,
        "weights": basis @ weights,
    }
