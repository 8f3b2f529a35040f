"""Stratified folds that keep each patient whole, and the nested design built from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retinaflow.learn.candidates import Split

TEST, UNUSED = -1, -2
FEWEST_FOLDS = 3  # one to test on, one to choose on, one to train on


class TooFewPatients(ValueError):
    """No honest estimate can be made from these rows."""


def assign_folds(y: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold. A group stays in one fold, and each class is spread evenly.

    Parameters
    ----------
    y : (rows,) int array
        Classes.
    groups : (rows,) int array
        Patients.
    folds : int
    seed : int

    Returns
    -------
    (rows,) int array
        From 0. With few groups, a fold may be empty or lack a class.
    """
    _, group = np.unique(groups, return_inverse=True)
    _, label = np.unique(y, return_inverse=True)
    counts = np.zeros((group.max() + 1, label.max() + 1))
    np.add.at(counts, (group, label), 1)
    shares = counts / counts.sum(axis=0)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    # The groups that weigh most in their class go first, while there is room to balance them.
    order = shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]
    filled = np.zeros((folds, counts.shape[1]))
    fold_of_group = np.empty(len(counts), dtype=np.int64)
    weights = shares / counts.sum(axis=0)
    for member in order:
        fold = np.lexsort((filled.sum(axis=1), filled @ weights[member]))[0]
        fold_of_group[member] = fold
        filled[fold] += counts[member]
    return fold_of_group[group]


def complete_folds(y: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """As `assign_folds`, with as many folds as can each hold every class, `folds` at most.

    Raises
    ------
    TooFewPatients
        If that is fewer than FEWEST_FOLDS.
    """
    classes = np.unique(y)
    patients = min(len(np.unique(groups[y == label])) for label in classes)
    for count in range(min(folds, patients), FEWEST_FOLDS - 1, -1):
        fold = assign_folds(y, groups, count, seed)
        if all(len(np.unique(fold[y == label])) == count for label in classes):
            return fold
    raise TooFewPatients(f"each class needs {FEWEST_FOLDS} patients to train on, in separate folds")


@dataclass(frozen=True)
class Design:
    """Who trains and who is tested in each outer fold of a nested validation.

    An outer fold runs the whole procedure: choose on inner folds, then predict a test part.
    `roles[outer, row]` is the row's inner fold, TEST or UNUSED, and `repeats[outer]` numbers the
    pass over the data. The last row of `roles` has no test part: it chooses the final model.
    """

    roles: np.ndarray
    repeats: np.ndarray

    def splits(self) -> tuple[list[Split], np.ndarray]:
        """The distinct fits that all outer folds need, and where each finds each row's score.

        They share fits: leaving out folds i and j serves both. `lookup[outer, row]` indexes the
        splits' test rows laid end to end.
        """
        needs: dict[bytes, list[tuple[int, np.ndarray]]] = {}
        for outer, role in enumerate(self.roles):
            for part in np.unique(role[role != UNUSED]):
                train = np.flatnonzero((role >= 0) & (role != part))
                needs.setdefault(train.tobytes(), []).append((outer, np.flatnonzero(role == part)))
        splits, lookup, start = [], np.zeros(self.roles.shape, dtype=np.intp), 0
        for key, uses in needs.items():
            test = np.unique(np.concatenate([rows for _, rows in uses]))
            for outer, rows in uses:
                lookup[outer, rows] = start + np.searchsorted(test, rows)
            splits.append(Split(np.frombuffer(key, dtype=np.intp).copy(), test))
            start += len(test)
        return splits, lookup

    def outer_splits(self) -> list[Split]:
        """Each outer fold's training and test rows, without the final model's."""
        return [
            Split(np.flatnonzero(role >= 0), np.flatnonzero(role == TEST))
            for role in self.roles[:-1]
        ]


def nested_design(
    y: np.ndarray,
    groups: np.ndarray,
    *,
    folds: int = 10,
    repeats: int = 1,
    seed: int = 0,
    test_parts: Sequence[int] | None = None,
    final_folds: int | None = None,
) -> Design:
    """Repeated k-fold whose inner folds are the other outer ones, or else the given test parts.

    Parameters
    ----------
    y : (rows,) int array
        Classes.
    groups : (rows,) int array
        Patients.
    folds : int
        The most folds; see `complete_folds`.
    repeats : int
        Passes over the data, each with other folds.
    seed : int
    test_parts : (rows,) sequence of int, optional
        Each row's outer part, with -1 for rows that only ever train.
    final_folds : int, optional
        The folds on which the final model is chosen. By default, `folds`.
    """
    roles, passes = [], []
    for repeat in range(repeats):
        if test_parts is None:
            fold = complete_folds(y, groups, folds, seed + repeat)
            outer_roles = [np.where(fold == part, TEST, fold) for part in np.unique(fold)]
        else:
            parts = np.array(test_parts)
            outer_roles = [
                _hold_out(parts == part, y, groups, folds, seed + repeat)
                for part in np.unique(parts[parts >= 0])
            ]
        roles += outer_roles
        passes += [repeat] * len(outer_roles)
    roles.append(complete_folds(y, groups, final_folds or folds, seed))
    return Design(np.array(roles, dtype=np.int16), np.array(passes))


def _hold_out(
    test: np.ndarray, y: np.ndarray, groups: np.ndarray, folds: int, seed: int
) -> np.ndarray:
    train = ~np.isin(groups, groups[test])
    if len(np.unique(y[train])) < len(np.unique(y)):
        raise TooFewPatients("a held-out part takes every patient of a class with it")
    role = np.where(test, TEST, UNUSED)
    role[train] = complete_folds(y[train], groups[train], folds, seed)
    return role


def permute_labels(y: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """`y` (rows,) dealt out again among `groups`, whose rows stay as alike as before."""
    rng = np.random.default_rng(seed)
    order = np.argsort(groups, kind="stable")
    patients = np.split(order, np.flatnonzero(groups[order][1:] != groups[order][:-1]) + 1)
    uniform = all(np.ptp(y[rows]) == 0 for rows in patients)
    # Patients with mixed labels can only swap with those who have as many rows.
    kinds = np.array([0 if uniform else len(rows) for rows in patients])
    permuted = y.copy()
    for kind in np.unique(kinds):
        alike = np.flatnonzero(kinds == kind)
        for taker, giver in zip(alike, rng.permutation(alike), strict=True):
            labels = rng.permutation(y[patients[giver]])
            permuted[patients[taker]] = np.resize(labels, len(patients[taker]))
    return permuted
