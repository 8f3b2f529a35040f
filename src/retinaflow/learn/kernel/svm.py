"""The support vector machine: one machine for each pair of classes, and how their margins combine.

Pairs come in the order (0, 1), (0, 2), …, (1, 2), …, and a positive margin is for the second class.
"""

from itertools import combinations

import numpy as np

from retinaflow.learn.kernel.solver import solve


def fit(kernel: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Fit the soft-margin machines of Cortes and Vapnik (1995) to each pair of classes.

    Parameters
    ----------
    kernel : (rows, rows) array
    y : (rows,) int array
        Classes from 0, of which none is absent.
    penalties : (penalties,) array
        Ascending values of C.

    Returns
    -------
    (penalties, pairs, rows + 1) array
        Each machine's weight for each row, then its bias, which is NaN if it did not converge.
    """
    pairs = list(combinations(range(y.max() + 1), 2))
    machines = np.zeros((len(penalties), len(pairs), len(y) + 1))
    for pair, (first, second) in enumerate(pairs):
        rows = np.flatnonzero((y == first) | (y == second))
        part = kernel if len(pairs) == 1 else kernel.take(rows, axis=0).take(rows, axis=1)
        machines[:, pair, rows], machines[:, pair, -1] = solve(part, y[rows] == second, penalties)
    return machines


def class_scores(margins: np.ndarray, classes: int) -> np.ndarray:
    """Score each class by its worst margin against another (Inoue and Abe 2001).

    A class that wins all its pairs comes first, as in a vote, but scores do not jump or tie.

    Parameters
    ----------
    margins : (..., pairs) array
    classes : int

    Returns
    -------
    (..., classes) array
    """
    worst = np.full((*margins.shape[:-1], classes), np.inf)
    for pair, (first, second) in enumerate(combinations(range(classes), 2)):
        worst[..., first] = np.minimum(worst[..., first], -margins[..., pair])
        worst[..., second] = np.minimum(worst[..., second], margins[..., pair])
    return worst


def format_1_scores(margins: np.ndarray, classes: int) -> np.ndarray:
    """As `class_scores`, for texture models of format 1 with three classes or more.

    They were calibrated on scikit-learn's scores: votes, with summed margins to break ties.
    """
    first, second = np.eye(classes)[np.array(np.triu_indices(classes, 1))]
    summed = margins @ (second - first)
    return (margins > 0) @ second + (margins <= 0) @ first + summed / (3 * (np.abs(summed) + 1))
