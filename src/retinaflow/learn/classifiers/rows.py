"""The training rows that every classifier is handed."""

from typing import NamedTuple

import numpy as np

from retinaflow.learn.splits import assign_folds


class Rows(NamedTuple):
    """Training rows, with their classes and patients, and the seed of all that is random."""

    x: np.ndarray  # (rows, features)
    y: np.ndarray  # each below `classes`
    groups: np.ndarray
    classes: int
    seed: int

    def take(self, which: np.ndarray) -> "Rows":
        """The rows that a mask or row numbers pick."""
        return self._replace(x=self.x[which], y=self.y[which], groups=self.groups[which])

    def folds(self, count: int) -> list[tuple["Rows", "Rows"]]:
        """Training and held-out parts of at most `count` folds of patients; none if under 2."""
        count = min(count, len(np.unique(self.groups)))
        if count < 2:
            return []
        fold = assign_folds(self.y, self.groups, count, self.seed)
        return [(self.take(fold != k), self.take(fold == k)) for k in np.unique(fold)]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes) from log odds (rows, classes)."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
