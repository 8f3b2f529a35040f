"""Logistic regression, naive Bayes and nearest neighbours."""

import numpy as np
from numba import njit

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers.rows import Rows, softmax


def fit_logistic(rows: Rows, C: float = 1.0) -> Arrays:
    """Multinomial regression with an L2 penalty of 1/C, by Newton's method."""
    x = np.column_stack([rows.x, np.ones(len(rows.x))])
    truth = np.eye(rows.classes)[rows.y]
    # Two classes need one vector of weights: the first class's stays at zero.
    free = [1] if rows.classes == 2 else list(range(rows.classes))
    penalty = np.append(np.full(rows.x.shape[1], 1 / C), 1e-8)

    def loss(weights: np.ndarray) -> float:
        scores = x @ weights.T
        misfit = np.logaddexp.reduce(scores, axis=1).sum() - (scores * truth).sum()
        return misfit + (penalty * weights**2).sum() / 2

    weights = np.zeros((rows.classes, x.shape[1]))
    for _ in range(100):
        p = softmax(x @ weights.T)
        gradient = ((p - truth).T @ x + penalty * weights)[free].ravel()
        hessian = np.block(
            [[(x.T * (p[:, a] * ((a == b) - p[:, b]))) @ x for b in free] for a in free]
        )
        hessian += np.diag(np.tile(penalty, len(free)))
        step = np.zeros_like(weights)
        step[free] = np.linalg.solve(hessian, gradient).reshape(len(free), -1)
        if gradient @ step[free].ravel() < 1e-10:
            break
        before = loss(weights)
        while loss(weights - step) > before:
            step /= 2
        weights -= step
    return {"weights": weights[:, :-1], "intercept": weights[:, -1]}


def logistic(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    return softmax(x @ arrays["weights"].T + arrays["intercept"])


def fit_naive_bayes(rows: Rows) -> Arrays:
    """One Gaussian per class and feature."""
    parts = [rows.x[rows.y == label] for label in range(rows.classes)]
    return {
        "prior": np.bincount(rows.y) / len(rows.y),
        "mean": np.array([part.mean(axis=0) for part in parts]),
        "variance": np.array([part.var(axis=0) for part in parts]) + 1e-9,
    }


def naive_bayes(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    deviance = [
        ((x - mean) ** 2 / variance + np.log(variance)).sum(axis=1)
        for mean, variance in zip(arrays["mean"], arrays["variance"], strict=True)
    ]
    return softmax(np.log(arrays["prior"]) - np.column_stack(deviance) / 2)


def fit_neighbours(rows: Rows, k: int = 5) -> Arrays:
    return {"x": rows.x, "y": rows.y, "k": np.array(min(k, len(rows.y)))}


def neighbours(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Each class's share of the k nearest rows, by Euclidean distance."""
    labels = arrays["y"][_nearest(np.ascontiguousarray(arrays["x"].T), x, int(arrays["k"]))]
    return np.eye(arrays["y"].max() + 1)[labels].mean(axis=1)


@njit(cache=True)
def _nearest(known: np.ndarray, x: np.ndarray, k: int) -> np.ndarray:
    """The k columns of `known` nearest to each row of `x`; ties go to the earlier."""
    nearest = np.zeros((len(x), k), np.int64)
    distance, least = np.empty(known.shape[1]), np.empty(k)
    for row in range(len(x)):
        distance[:] = 0
        least[:] = np.inf
        for feature in range(len(known)):
            value, column = x[row, feature], known[feature]
            for other in range(len(distance)):
                distance[other] += (column[other] - value) ** 2
        for other in range(len(distance)):
            if distance[other] < least[k - 1]:
                place = k - 1
                while place > 0 and distance[other] < least[place - 1]:
                    least[place], nearest[row, place] = least[place - 1], nearest[row, place - 1]
                    place -= 1
                least[place], nearest[row, place] = distance[other], other
    return nearest
