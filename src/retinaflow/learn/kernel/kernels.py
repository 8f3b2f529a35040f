"""Kernels, distances and neighbours between rows, which is all that SVM and KNN see of features."""

from typing import NamedTuple

import numpy as np

from retinaflow.learn.kernel.simd import compiled, decay, larger

METRICS = ("euclidean", "manhattan", "chebyshev")


class Space(NamedTuple):
    """The centred features of one split. Rows are its training rows, then its test rows."""

    gram: np.ndarray  # (rows, training rows): dot products
    norms: np.ndarray  # (rows,): squared lengths
    distances: np.ndarray  # (METRICS, test rows, training rows); the Euclidean ones are squared

    def kernel(self, name: str, parameter: float) -> np.ndarray:
        """`linear`, `rbf` with its γ, or `poly` with its degree, as (rows, training rows)."""
        if name == "linear":
            return self.gram
        if name == "rbf":
            return _gaussian(self.gram, self.norms, float(parameter))
        # For centred features, scikit-learn's gamma="scale" is one over their total variance.
        variance = self.norms[: self.gram.shape[1]].mean()
        return _power(self.gram, 1 / (variance or 1.0), int(parameter))


@compiled
def add_distances(a: np.ndarray, b: np.ndarray, distances: np.ndarray, lower_only: bool) -> None:
    """Extend `distances` (METRICS, rows of a, rows of b) by further columns of features."""
    for i in range(len(a)):
        for j in range(min(i, len(b)) if lower_only else len(b)):
            squares = total = widest = 0.0
            for k in range(a.shape[1]):
                gap = abs(a[i, k] - b[j, k])
                squares += gap * gap
                total += gap
                widest = larger(widest, gap)
            distances[0, i, j] += squares
            distances[1, i, j] += total
            distances[2, i, j] = max(distances[2, i, j], widest)


@compiled
def nearest(distances: np.ndarray, count: int) -> np.ndarray:
    """For each row, the columns of its `count` least distances in order; ties go to the first."""
    order = np.empty((len(distances), count), np.int64)
    for i, row in enumerate(distances):
        for j in range(len(row)):
            place = min(j, count)
            while place > 0 and row[j] < row[order[i, place - 1]]:
                if place < count:
                    order[i, place] = order[i, place - 1]
                place -= 1
            if place < count:
                order[i, place] = j
    return order


@compiled
def _gaussian(gram: np.ndarray, norms: np.ndarray, gamma: float) -> np.ndarray:
    kernel = np.empty(gram.shape)
    for i in range(gram.shape[0]):
        for j in range(gram.shape[1]):
            kernel[i, j] = decay(gamma * max(norms[i] + norms[j] - 2 * gram[i, j], 0.0))
    return kernel


@compiled
def _power(gram: np.ndarray, scale: float, degree: int) -> np.ndarray:
    kernel = np.empty(gram.shape)
    for i in range(gram.shape[0]):
        for j in range(gram.shape[1]):
            base, power = scale * gram[i, j], 1.0
            for bit in range(4):  # a fixed count unrolls, and serves degrees up to 15
                power *= base if degree >> bit & 1 else 1.0
                base *= base
            kernel[i, j] = power
    return kernel
