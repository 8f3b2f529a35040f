"""Which classifier is trained on whom, and which may outline whom."""

from functools import cached_property

import numpy as np

from retinaflow.framework.task import TaskData
from retinaflow.learn.splits import TEST, nested_design


class Folds:
    """The task's outer folds, then any that only outline, and last the final model's.

    A classifier is known by the number of its training rows among `trainings`.
    """

    def __init__(self, task: TaskData) -> None:
        self._task = task
        *outer, final = task.design.roles
        self.scoring = len(outer)
        # With a set test part, some tracings only ever train. Their patients need outlines too.
        if not (np.array(outer) == TEST).any(axis=0).all():
            options = task.design_options | {"test_parts": None, "repeats": 1}
            outer += [*nested_design(task.y, task.groups, **options).roles[:-1]]
        self.roles = np.array([*outer, final])
        self.final = len(outer)
        self._numbers: dict[bytes, int] = {}
        self.trainings: list[np.ndarray] = []
        self.own = [self._number(role >= 0) for role in self.roles]
        # For each fold: its inner classifiers, each with the rows that it is tried on.
        self.inner = [
            {self._number((role >= 0) & (role != k)): role == k for k in np.unique(role[role >= 0])}
            for role in self.roles
        ]

    def _number(self, training: np.ndarray) -> int:
        if training.tobytes() not in self._numbers:
            self._numbers[training.tobytes()] = len(self.trainings)
            self.trainings.append(training)
        return self._numbers[training.tobytes()]

    def tried_on(self, row: int) -> list[int]:
        """The classifiers with which any fold tries its rules on this row."""
        return sorted({n for inner in self.inner for n, rows in inner.items() if rows[row]})

    def testing(self, sample: str) -> list[int]:
        """The folds that score a traced sample: one in each repeat."""
        rows = (self._task.rows["sample"] == sample).to_numpy()
        return np.flatnonzero((self.roles[: self.scoring, rows] == TEST).any(axis=1)).tolist()

    def outlining(self, sample: str) -> int:
        """The first fold that holds out the sample's patient, or else the final model's."""
        rows = self._task.groups == self._group_of.get(sample, -1)
        holds_out = (self.roles[:, rows] == TEST).any(axis=1)
        return next(iter([*self.testing(sample), *np.flatnonzero(holds_out).tolist()]), self.final)

    @cached_property
    def _group_of(self) -> dict[str, int]:
        tables = self._task.rows, self._task.related
        return {name: group for t in tables for name, group in t[["sample", "group"]].to_numpy()}
