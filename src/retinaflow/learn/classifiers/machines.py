"""Support vector machines, one for each pair of classes."""

from itertools import combinations

import numpy as np

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers.rows import Rows, softmax
from retinaflow.learn.kernel import svm


def fit_linear(rows: Rows, C: float = 1.0) -> Arrays:
    weights, bias = _solve_pairs(rows.x @ rows.x.T, rows, C)
    return {"weights": weights @ rows.x, "bias": bias}


def linear(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    return _class_scores(x @ arrays["weights"].T + arrays["bias"], arrays["present"].sum())


def fit_rbf(rows: Rows, C: float = 1.0, scale: float = 1.0) -> Arrays:
    """`scale` widens the kernel from scikit-learn's `gamma="scale"`."""
    gamma = 1 / (scale**2 * (rows.x.shape[1] * rows.x.var() or 1))
    weights, bias = _solve_pairs(_rbf_kernel(rows.x, rows.x, gamma), rows, C)
    used = weights.any(axis=0)
    return {"x": rows.x[used], "weights": weights[:, used], "bias": bias, "gamma": np.array(gamma)}


def rbf(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    margins = _rbf_kernel(x, arrays["x"], float(arrays["gamma"])) @ arrays["weights"].T
    return _class_scores(margins + arrays["bias"], arrays["present"].sum())


def _rbf_kernel(a: np.ndarray, b: np.ndarray, gamma: float) -> np.ndarray:
    kernel = a @ (2 * gamma * b.T)
    kernel -= gamma * (a**2).sum(axis=1)[:, None]
    kernel -= gamma * (b**2).sum(axis=1)
    return np.exp(kernel, out=kernel)


def _solve_pairs(kernel: np.ndarray, rows: Rows, C: float) -> tuple[np.ndarray, np.ndarray]:
    """Weights (pairs, rows) and biases, of margins that are positive for a pair's second class."""
    pairs = list(combinations(range(rows.classes), 2))
    weights, bias = np.zeros((len(pairs), len(rows.y))), np.empty(len(pairs))
    for number, (first, second) in enumerate(pairs):
        both = np.flatnonzero((rows.y == first) | (rows.y == second))
        part = kernel if rows.classes == 2 else kernel[np.ix_(both, both)]
        solved = svm.solve(part, rows.y[both] == second, np.array([float(C)]))
        weights[number, both], bias[number] = solved[0][0], solved[1][0]
    return weights, bias


def _class_scores(margins: np.ndarray, classes: int) -> np.ndarray:
    """A class is as strong as its worst margin, so one that wins every pair comes first."""
    worst = np.full((len(margins), classes), np.inf)
    for margin, (first, second) in zip(margins.T, combinations(range(classes), 2), strict=True):
        worst[:, first] = np.minimum(worst[:, first], -margin)
        worst[:, second] = np.minimum(worst[:, second], margin)
    return softmax(worst)
