"""Kernels and distances between rows, which is all that SVM and KNN see of features."""

from typing import NamedTuple, get_args

import numpy as np
from numba import njit

from retinaflow.learn.kernel.grid import MOST_DEGREE, Metric
from retinaflow.learn.kernel.simd import compiled, larger

METRICS = get_args(Metric)

_LEAST_EXPONENT = -60.0  # far from the subnormal numbers, whose arithmetic is slow
_DEGREE_BITS = MOST_DEGREE.bit_length()


class Space(NamedTuple):
    """The centred features of one split. Rows are its training rows, then its test rows."""

    gram: np.ndarray  # (rows, training rows): dot products
    norms: np.ndarray  # (rows,): squared lengths
    distances: np.ndarray  # (METRICS, test rows, training rows); the Euclidean ones are squared

    def kernel(self, name: str, parameter: float) -> np.ndarray:
        """`linear`, `rbf` with its γ, or `poly` with its degree, as (rows, training rows)."""
        trained = self.norms[: self.gram.shape[1]]
        if name == "linear":
            return self.gram
        if name == "rbf":
            return gaussian(self.gram, self.norms, trained, float(parameter))
        # For centred features, scikit-learn's gamma="scale" is one over their total variance.
        return _power(self.gram, 1 / (trained.mean() or 1.0), int(parameter))


def gaussian(gram: np.ndarray, a: np.ndarray, b: np.ndarray, gamma: float) -> np.ndarray:
    """The RBF kernel, exp(−γ × squared distance), between two sets of rows.

    Parameters
    ----------
    gram : (m, n) array
        Their dot products.
    a : (m,) array
    b : (n,) array
        Their squared lengths.
    gamma : float

    Returns
    -------
    (m, n) array
    """
    kernel = np.empty(gram.shape)
    _exponents(gram, a, b, gamma, kernel)
    return np.exp(kernel, out=kernel)


@compiled
def _exponents(
    gram: np.ndarray, a: np.ndarray, b: np.ndarray, gamma: float, out: np.ndarray
) -> None:
    for i in range(len(a)):
        for j in range(len(b)):
            out[i, j] = max(-gamma * max(a[i] + b[j] - 2 * gram[i, j], 0.0), _LEAST_EXPONENT)


@compiled
def _power(gram: np.ndarray, scale: float, degree: int) -> np.ndarray:
    kernel = np.empty(gram.shape)
    for i in range(gram.shape[0]):
        for j in range(gram.shape[1]):
            base, power = scale * gram[i, j], 1.0
            for bit in range(_DEGREE_BITS):  # by squaring; a fixed count of steps is unrolled
                power *= base if degree >> bit & 1 else 1.0
                base *= base
            kernel[i, j] = power
    return kernel


# Reordered sums are nine times as fast. They round alike in every run, as long as no compiled
# function calls this one.
@njit(cache=True, fastmath=True)
def add_distances(a: np.ndarray, b: np.ndarray, distances: np.ndarray, lower_only: bool) -> None:
    """Extend the distances between two sets of rows by further columns of features.

    Parameters
    ----------
    a : (m, columns) array
    b : (n, columns) array
        Finite values.
    distances : (METRICS, m, n) array
        Changed in place; zeros before the first columns. The Euclidean ones are squared.
    lower_only : bool
        Whether to skip the diagonal and what lies above it.
    """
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
