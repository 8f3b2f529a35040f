"""Least squares for many measurements at once, with the patient as the cluster.

The variance is CR2 and the degrees of freedom are Satterthwaite's, both after Bell and McCaffrey
(Survey Methodology 28:169, 2002). The usual sandwich rejects too often with few patients, or with
few in one group. These do not, and for two groups of single eyes they give Welch's standard error.

That fails where many eyes share one value, as with a lesion that most lack: a small group may lack
it by chance, and so seem to have no spread. Such a measurement gets the greater of that variance
and the one that the groups would have with a common spread.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

TOLERANCE = 1e-6  # of quantities that are scaled to about 1
ROUNDING = 1e-10  # a standard error below this share of the largest value is rounding alone
LUMP_SHARE, LEAST_LUMP = 0.25, 3  # of the rows, and in rows


class Coefficients(NamedTuple):
    """Each is (terms, measurements). `low` and `high` are a 95% interval."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray
    error: np.ndarray
    degrees: np.ndarray


def clustered_regression(
    y: np.ndarray, terms: np.ndarray, others: np.ndarray, patient: np.ndarray
) -> Coefficients:
    """Regress each column of `y` on the terms and the other columns, and test each term.

    Parameters
    ----------
    y : (rows, measurements)
        Each measurement is fitted on the rows in which it is not NaN.
    terms : (rows, terms)
        The columns whose coefficients are wanted.
    others : (rows, columns)
        The constant and the covariates. They may be collinear.
    patient : (rows,) of int
        Rows of one patient may be correlated in any way, and variances may differ.

    Returns
    -------
    Coefficients
        All NaN for a term that the other columns determine, or that rests on a single patient,
        whose spread nothing can tell. A perfect fit has a value, but no interval and no p.
    """
    value, error, degrees = np.full((3, terms.shape[1], y.shape[1]), np.nan)
    for rows, columns in _complete_blocks(y):
        design = _Design(terms[rows], others[rows], patient[rows])
        block = y[np.ix_(rows, columns)]
        value[:, columns], error[:, columns] = design.fit(block)
        degrees[:, columns] = design.degrees[:, None]
    margin = stdtrit(degrees, 0.975) * error
    p = 2 * stdtr(degrees, -np.abs(value) / error)
    return Coefficients(value, value - margin, value + margin, p, error, degrees)


def unit_variances(terms: np.ndarray, others: np.ndarray, patient: np.ndarray) -> np.ndarray:
    """The variance of each term's coefficient, (terms,), if the rows were independent with SD 1.

    It is NaN where `clustered_regression` can give no coefficient, whatever was measured.
    """
    if not len(terms):
        return np.full(terms.shape[1], np.nan)
    return np.sum(_Design(terms, others, patient).weights ** 2, axis=0)


def false_discovery_rates(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's (1995) q for each of (tests,) p values. A NaN counts as no test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q


def is_lumpy(y: np.ndarray) -> np.ndarray:
    """For each column of (rows, measurements) without NaN, whether many rows share one value."""
    ordered, lump = np.sort(y, axis=0), max(math.ceil(LUMP_SHARE * len(y)), LEAST_LUMP)
    return (ordered[lump - 1 :] == ordered[: max(len(y) - lump + 1, 0)]).any(axis=0)


def _complete_blocks(y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows and columns without a NaN. Measurements that lack the same rows share one design."""
    known = ~np.isnan(y.T)
    by_pattern = defaultdict(list)
    for column in np.flatnonzero(known.any(axis=1)):
        by_pattern[known[column].tobytes()].append(column)
    for columns in by_pattern.values():
        yield np.flatnonzero(known[columns[0]]), np.array(columns)


class _Design:
    """All that a fit needs and that does not depend on what was measured."""

    def __init__(self, terms: np.ndarray, others: np.ndarray, patient: np.ndarray) -> None:
        x, wanted = np.hstack([terms, others], dtype=float), slice(terms.shape[1])
        lengths = np.linalg.norm(x, axis=0)
        lengths[lengths == 0] = 1
        basis, singular, directions = np.linalg.svd(x / lengths, full_matrices=False)
        rank = np.count_nonzero(singular > TOLERANCE)
        self.basis, directions = basis[:, :rank], directions[:rank, wanted]
        # A coefficient is its column of these (rows, terms) weights times y.
        self.weights = self.basis @ (directions / singular[:rank, None]) / lengths[wanted]
        self.clusters = _clusters_by_size(patient)
        self.adjusted = [self._adjusted_weights(rows) for rows in self.clusters]

        mean, square = self._moments()
        determined = np.sum(directions**2, axis=0) > 1 - TOLERANCE
        # CR2 is unbiased, unless a part of the coefficient is fitted to one patient exactly.
        unbiased = mean > (1 - TOLERANCE) * np.sum(self.weights**2, axis=0)
        usable = determined & unbiased
        self.degrees = np.divide(mean**2, square, out=np.full(len(mean), np.nan), where=usable)
        self.weights[:, ~usable] = np.nan

    def fit(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients and their standard errors, each (terms, measurements)."""
        residuals = y - self.basis @ (self.basis.T @ y)
        pairs = zip(self.clusters, self.adjusted, strict=True)
        squares = np.concatenate([each.mT @ residuals[rows] for rows, each in pairs]) ** 2
        variance, lumpy = squares.sum(axis=0), is_lumpy(y)
        variance[:, lumpy] = np.maximum(
            variance[:, lumpy], self._shared_variance(squares[..., lumpy])
        )
        value, error = self.weights.T @ y, np.sqrt(variance)
        rounding = ROUNDING * np.linalg.norm(self.weights, axis=0)[:, None] * abs(y).max(axis=0)
        value[abs(value) <= rounding] = 0
        return value, np.where(error > rounding, error, np.nan)

    def _shared_variance(self, squares: np.ndarray) -> np.ndarray:
        """Of the coefficients, if the groups that each compares had the mean of their spreads.

        `squares` are the patients' parts of the CR2 variance, (patients, terms, measurements).
        Where all patients weigh the same, this is their sum.
        """
        weight = np.concatenate([abs(each).sum(axis=1) for each in self.adjusted])[..., None]
        weight = weight.clip(min=np.finfo(float).tiny)
        spread = np.sum(squares / weight, axis=0) / weight.sum(axis=0)
        return spread * np.sum(weight**2, axis=0)

    def _adjusted_weights(self, rows: np.ndarray) -> np.ndarray:
        """(I − H)^(−1/2) times the weights within each cluster, (clusters, size, terms).

        H is the cluster's block of the hat matrix. This undoes the shrinking of its residuals.
        """
        basis = self.basis[rows]
        left, vectors = np.linalg.eigh(np.eye(rows.shape[1]) - basis @ basis.mT)
        stretch = np.where(left > TOLERANCE, left, np.inf) ** -0.5
        return vectors @ (stretch[..., None] * (vectors.mT @ self.weights[rows]))

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each term's estimated variance and half its variance, for unit errors.

        They are the traces of Ω and of Ω², where Ω = diag(own) − shared sharedᵀ has a row for
        each patient. Ω itself is never formed.
        """
        pairs = zip(self.clusters, self.adjusted, strict=True)
        own = np.concatenate([np.sum(each**2, axis=1) for each in self.adjusted]).T
        shared = np.concatenate([each.mT @ self.basis[rows] for rows, each in pairs]).swapaxes(0, 1)
        lengths = np.sum(shared**2, axis=2)
        between = np.sum((shared.mT @ shared) ** 2, axis=(1, 2))
        return np.sum(own - lengths, axis=1), np.sum(own * (own - 2 * lengths), axis=1) + between


def _clusters_by_size(patient: np.ndarray) -> list[np.ndarray]:
    """For each size of cluster, the rows of all such clusters as (clusters, size)."""
    order = np.argsort(patient, kind="stable")
    sizes = np.bincount(patient)[patient[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
