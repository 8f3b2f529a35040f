"""Nested predictions: each outer fold's chosen members, calibrated and tried on its test rows."""

from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from retinaflow.learn.candidates import Candidate
from retinaflow.learn.ensemble import YOUDEN, Ensemble, OperatingPoint
from retinaflow.learn.search import ScoredCandidate
from retinaflow.learn.splits import TEST, Design


class FoldResult(NamedTuple):
    """What one outer fold chose, and what it says of every row: (row, class) and (row,).

    Its training rows carry inner predictions; only its test rows are an honest measure.
    """

    members: list[Candidate]
    ensemble: Ensemble
    probabilities: np.ndarray
    predicted: np.ndarray

    def without(self, dropped: list[Candidate]) -> "FoldResult":
        """The result whose ensemble lacks some members. Its predictions are not redone."""
        kept = [number for number, member in enumerate(self.members) if member not in dropped]
        slopes, intercepts, cutoffs = astuple(self.ensemble)
        cutoffs = cutoffs[kept] if len(cutoffs) > 1 else cutoffs
        ensemble = Ensemble(slopes[kept], intercepts[kept], cutoffs)
        return self._replace(members=[self.members[number] for number in kept], ensemble=ensemble)


def evaluate_fold(
    members: list[ScoredCandidate],
    y: np.ndarray,
    role: np.ndarray,
    units: np.ndarray,
    aim: OperatingPoint = YOUDEN,
    vote: bool = False,
) -> FoldResult:
    """Calibrate an outer fold's members on its inner predictions, and predict its rows.

    Parameters
    ----------
    members : list of ScoredCandidate
    y : (rows,) int array
    role : (rows,) int array
        The fold's row of `Design.roles`.
    units, aim, vote
        As for `Ensemble.learn`.

    Returns
    -------
    FoldResult
        A row that the fold does not use has probabilities of NaN, and the class -1.
    """
    scores = np.array([member.scores for member in members])
    train, test = role >= 0, role == TEST
    ensemble = Ensemble.learn(scores[:, train], y[train], units[train], aim, vote)
    probabilities, predicted = np.full(scores.shape[1:], np.nan), np.full(len(y), -1)
    for rows in (train, test):
        probabilities[rows], predicted[rows] = ensemble.predict(scores[:, rows], units[rows])
    return FoldResult([member.candidate for member in members], ensemble, probabilities, predicted)


class HeldOutRows(NamedTuple):
    """The test rows of all outer folds, end to end."""

    outer_fold: np.ndarray  # its place in the design
    row: np.ndarray
    repeat: np.ndarray
    fold: np.ndarray  # the outer fold's number within its repeat

    @classmethod
    def of(cls, design: Design) -> "HeldOutRows":
        """Those of `design`, in order of outer fold and then of row."""
        outer, row = np.nonzero(design.roles == TEST)
        repeat = design.repeats[outer]
        return cls(outer, row, repeat, outer - np.searchsorted(design.repeats, repeat))

    def first_of(self, units: np.ndarray) -> np.ndarray:
        """The positions that score each unit once in each outer fold."""
        return np.unique(self.outer_fold * (units.max() + 1) + units[self.row], return_index=True)[
            1
        ]

    def gather(self, per_fold: list[np.ndarray]) -> np.ndarray:
        """From one array (row, ...) for each outer fold, the values of its test rows."""
        return np.array(per_fold)[self.outer_fold, self.row]
