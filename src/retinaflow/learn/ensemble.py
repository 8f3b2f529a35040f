"""Calibrated members, their average or their vote, and the decision threshold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class OperatingPoint(NamedTuple):
    """What a threshold is set for: Youden's index, or a least sensitivity or specificity."""

    kind: str = "youden"
    level: float = 0.0


YOUDEN = OperatingPoint()

_MOST_LOGIT = 30  # keeps a probability from being exactly 0 or 1
_ROUNDING = 1e-12
_NEWTON_STEPS, _NEWTON_TOLERANCE = 100, 1e-9
_RIDGE = 1e-6  # a constant member has no curvature
_LEAST_SLOPE = 1e-3  # in log odds for each standard deviation of a score
_TIE_BREAK = 1e-6  # small beside any difference between two shares of rows


@dataclass(frozen=True)
class Ensemble:
    """Turns members' scores (member, row, class) into probabilities and decisions.

    A row goes to the class whose probability is the greatest multiple of its `cutoffs` value. With
    two classes these are (1 - t, t) for a threshold t; with more, the classes' training shares.
    `cutoffs` has one row for the average, or one for each member if the members vote.
    """

    slopes: np.ndarray  # (member, class)
    intercepts: np.ndarray
    cutoffs: np.ndarray

    @classmethod
    def learn(
        cls,
        scores: np.ndarray,
        y: np.ndarray,
        units: np.ndarray | None = None,
        aim: OperatingPoint = YOUDEN,
        vote: bool = False,
    ) -> "Ensemble":
        """Calibrate each member by Platt's (1999) sigmoid, and set the cutoffs.

        Parameters
        ----------
        scores : (members, rows, classes) array
            Inner predictions: of rows that the members were not fitted to.
        y : (rows,) int array
        units : (rows,) int array, optional
            The rows of one unit, such as an eye, are averaged before deciding.
        aim : OperatingPoint
            For two classes.
        vote : bool
            Whether each member decides, and not their mean.
        """
        slopes, intercepts = _platt(scores, y)
        members = cls(slopes, intercepts, np.empty(0)).member_probabilities(scores, units)
        # A vote has no threshold to move, so a stated aim is met on the mean probability.
        deciders = members if vote and aim == YOUDEN else members.mean(axis=0, keepdims=True)
        once = np.arange(len(y)) if units is None else np.unique(units, return_index=True)[1]
        cutoffs = [_cutoffs(decider[once], y[once], aim) for decider in deciders]
        return cls(slopes, intercepts, np.array(cutoffs))

    def member_probabilities(
        self, scores: np.ndarray, units: np.ndarray | None = None
    ) -> np.ndarray:
        """`scores` (member, row, class) as probabilities, averaged within `units` (row,)."""
        each = _sigmoid(scores * self.slopes[:, None] + self.intercepts[:, None])
        each /= each.sum(axis=2, keepdims=True)
        if units is None or not len(units):
            return each
        _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
        by_unit = each[:, unit.argsort(kind="stable")]
        totals = np.add.reduceat(by_unit, sizes.cumsum() - sizes, axis=1)
        return (totals / sizes[:, None])[:, unit]

    def votes(self, members: np.ndarray) -> np.ndarray:
        """The classes (member, row) that probabilities (member, row, class) decide for."""
        return (members / self.cutoffs[:, None]).argmax(axis=2)

    def predict(
        self, scores: np.ndarray, units: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Combine the members. A tied vote goes to the more probable class.

        Parameters
        ----------
        scores : (members, rows, classes) array
        units : (rows,) int array, optional

        Returns
        -------
        probabilities : (rows, classes) array
            The members' mean.
        predicted : (rows,) int array
        """
        members = self.member_probabilities(scores, units)
        mean = members.mean(axis=0)
        votes = self.votes(members if len(self.cutoffs) > 1 else mean[None])
        tally = (votes[:, :, None] == np.arange(mean.shape[1])).sum(axis=0)
        return mean, (tally + mean / 2).argmax(axis=1)


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Probabilities of any shape as scores, on which calibration has the least to mend."""
    p = probabilities.clip(_ROUNDING, 1 - _ROUNDING)
    return np.log(p / (1 - p))


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-_MOST_LOGIT, _MOST_LOGIT)))


def _platt(scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Platt's sigmoid for each member and class against the rest, all fitted at once."""
    member_of = y[:, None] == np.arange(scores.shape[2])
    inside, outside = member_of.sum(axis=0), (~member_of).sum(axis=0)
    target = np.where(member_of, (inside + 1) / (inside + 2), 1 / (outside + 2))
    centre, spread = scores.mean(axis=1), scores.std(axis=1)
    spread[spread < _ROUNDING] = np.inf
    z = (scores - centre[:, None]) / spread[:, None]
    base_rate = np.log(target.sum(axis=0) / (1 - target).sum(axis=0))
    slope, offset = np.zeros_like(centre), np.zeros_like(centre) + base_rate
    for _ in range(_NEWTON_STEPS):
        p = _sigmoid(z * slope[:, None] + offset[:, None])
        error, weight = p - target, p * (1 - p)
        by_slope, by_offset = (error * z).sum(axis=1), error.sum(axis=1)
        ss, so, oo = ((weight * term).sum(axis=1) for term in (z * z, z, 1))
        ss += _RIDGE
        step = np.array([oo * by_slope - so * by_offset, ss * by_offset - so * by_slope])
        step /= ss * oo - so**2
        size = np.abs(step).max(axis=0)
        step /= size.clip(min=1)  # a full Newton step may overshoot
        slope, offset = slope - step[0], offset - step[1]
        if size.max() < _NEWTON_TOLERANCE:
            break
    # A member is chosen for the way it ranks rows; calibration must not turn it upside down.
    offset = np.where(slope > 0, offset, base_rate)
    slope = np.where(slope > 0, slope, _LEAST_SLOPE) / spread
    return slope, offset - slope * centre


def _cutoffs(probabilities: np.ndarray, y: np.ndarray, aim: OperatingPoint) -> np.ndarray:
    if probabilities.shape[1] > 2:
        return np.bincount(y, minlength=probabilities.shape[1]) / len(y)
    threshold = find_threshold(probabilities[:, 1], y == 1, aim)
    return np.array([1 - threshold, threshold])


def find_threshold(p: np.ndarray, positive: np.ndarray, aim: OperatingPoint = YOUDEN) -> float:
    """The probability above which to call a row positive, midway between two observed ones.

    Parameters
    ----------
    p : (rows,) array
        Probabilities of the positive class.
    positive : (rows,) bool array
    aim : OperatingPoint
        By default, the greatest sensitivity plus specificity (Youden 1950).
    """
    edges = np.concatenate([[0], np.unique(p), [1]])
    options = (edges[1:] + edges[:-1]) / 2
    sensitivity = 1 - np.searchsorted(np.sort(p[positive]), options) / positive.sum()
    specificity = np.searchsorted(np.sort(p[~positive]), options) / (~positive).sum()
    merit = sensitivity + specificity
    if aim.kind != "youden":
        fixed, free = sensitivity, specificity
        if aim.kind == "specificity":
            fixed, free = free, fixed
        merit = np.where(fixed >= aim.level - _ROUNDING, free + _TIE_BREAK * fixed, -1)
    tied = options[merit >= merit.max() - _ROUNDING]
    return float(tied[len(tied) // 2])
