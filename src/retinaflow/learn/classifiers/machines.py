"""Support vector machines on the rows of a table."""

from collections.abc import Callable
from functools import partial

import numpy as np

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers.rows import Rows, softmax
from retinaflow.learn.kernel import svm
from retinaflow.learn.kernel.kernels import gaussian

FIRST_ROWS = 200  # of each class, on which to try first
MOST_WORKING = 0.25  # of all rows; beyond it, one fit to all is quicker than more tries


def fit_linear(rows: Rows, C: float = 1.0) -> Arrays:
    """A linear SVM with penalty `C`, as `weights` (pairs of classes, features) and `bias`."""
    arrays = _fit(rows, np.inner, C)
    return {"weights": arrays["weights"] @ arrays["x"], "bias": arrays["bias"]}


def linear(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes) of `x` (rows, features): the softmax of the class scores."""
    margins = x @ arrays["weights"].T + arrays["bias"]
    return softmax(svm.class_scores(margins, arrays["present"].sum()))


def fit_rbf(rows: Rows, C: float = 1.0, scale: float = 1.0) -> Arrays:
    """An RBF SVM with penalty `C`, whose kernel is `scale` times as wide as `gamma="scale"`'s.

    Returns the support vectors `x`, `weights` (pairs of classes, vectors), `bias` and `gamma`.
    """
    gamma = 1 / (scale**2 * (rows.x.shape[1] * rows.x.var() or 1))
    return _fit(rows, partial(_rbf_kernel, gamma=gamma), C) | {"gamma": np.array(gamma)}


def rbf(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes) of `x` (rows, features), which are linear in its kernel."""
    return linear(arrays, _rbf_kernel(x, arrays["x"], float(arrays["gamma"])))


def _rbf_kernel(a: np.ndarray, b: np.ndarray, gamma: float) -> np.ndarray:
    return gaussian(np.inner(a, b), np.square(a).sum(axis=1), np.square(b).sum(axis=1), gamma)


def _fit(rows: Rows, kernel: Callable[..., np.ndarray], C: float) -> Arrays:
    """Fit to some rows, and add those that fall within the margin until none does (Vapnik 1982).

    The optimum is that of all rows. Where few are support vectors, their kernel is never built.
    """
    working = np.zeros(len(rows.y), bool)
    for label in range(rows.classes):
        working[np.flatnonzero(rows.y == label)[:FIRST_ROWS]] = True
    while True:
        working |= working.mean() > MOST_WORKING
        part, rest = rows.take(working), rows.take(~working)
        (machines,) = svm.fit(kernel(part.x, part.x), part.y, np.array([float(C)]))
        support = np.flatnonzero(machines[:, :-1].any(axis=0))
        x, weights, bias = part.x[support], machines[:, support], machines[:, -1]
        scores = svm.class_scores(kernel(rest.x, x) @ weights.T + bias, rows.classes)
        within = scores[np.arange(len(rest.y)), rest.y] < 1
        if not within.any():
            return {"x": x, "weights": weights, "bias": bias}
        working[~working] = within
