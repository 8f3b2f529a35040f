"""Fit a model's probabilities and threshold to another source, on a few labelled rows of it."""

from typing import NamedTuple

import numpy as np

from retinaflow.learn.ensemble import Ensemble, OperatingPoint, log_odds
from retinaflow.learn.splits import complete_folds

FOLDS = 5


class Recalibration(NamedTuple):
    """`ensemble` learnt from all rows. The rest is of each row while its fold was held out."""

    ensemble: Ensemble
    fold: np.ndarray
    probabilities: np.ndarray
    predicted: np.ndarray


def recalibrate(
    probabilities: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    units: np.ndarray,
    aim: OperatingPoint,
) -> Recalibration:
    """Platt's sigmoid on each class's log odds and new cutoffs, cross-validated by patient.

    Parameters
    ----------
    probabilities : (rows, classes) array
        The model's own, of rows that it did not learn from.
    y, groups, units : (rows,) int arrays
        Classes, of which each is present; patients; and what is scored as one.
    aim : OperatingPoint

    Returns
    -------
    Recalibration
        Its ensemble has one member, whose scores are `log_odds` of the model's probabilities.

    Raises
    ------
    TooFewPatients
    """
    scores, fold = log_odds(probabilities)[None], complete_folds(y, groups, FOLDS, seed=0)
    held_out, predicted = np.empty_like(probabilities), np.empty_like(y)
    for test in (fold == number for number in np.unique(fold)):
        ensemble = Ensemble.learn(scores[:, ~test], y[~test], units[~test], aim)
        held_out[test], predicted[test] = ensemble.predict(scores[:, test], units[test])
    return Recalibration(Ensemble.learn(scores, y, units, aim), fold, held_out, predicted)
