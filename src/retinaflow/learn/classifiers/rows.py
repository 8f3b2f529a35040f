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

    def held_out(self, count: int) -> list[np.ndarray]:
        """Masks of the rows in each of at most `count` folds of patients; none if under 2."""
        patients = len(np.unique(self.groups))
        count = min(count, patients)
        if count < 2:
            return []
        if patients < len(self.y):
            fold = assign_folds(self.y, self.groups, count, self.seed)
        else:  # each row is a patient, so dealing them out class by class is as even, and faster
            shuffled = np.random.default_rng(self.seed).permutation(patients)
            fold = np.argsort(np.lexsort((shuffled, self.y))) % count
        return [fold == k for k in np.unique(fold)]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes) from log odds (rows, classes)."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
