"""LIME for tables (Ribeiro, Singh and Guestrin 2016), with its usual quartile bins and kernel."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr, ndtri

KERNEL_WIDTH = 0.75  # times the root of the number of features
_LEAST_SPREAD = 1e-11  # of a bin
_TAIL = 1e-12  # of a Gaussian, which is never drawn


def explain(
    predict: Callable[[np.ndarray], np.ndarray],
    train: np.ndarray,
    rows: np.ndarray,
    seeds: Sequence[int],
    samples: int = 5000,
) -> np.ndarray:
    """How much it adds to each class's probability that a feature lies in a row's own quartile.

    The perturbed samples come from `train` alone, so one batch of predictions serves all rows, and
    no row's weights depend on the other rows.

    Parameters
    ----------
    predict : callable
        From (n, features) to probabilities (n, classes).
    train : (training rows, features) array
        Gives the quartiles.
    rows : (rows, features) array
        To explain. NaN stands for the training median.
    seeds : sequence of int
        Each gives a draw of its own.
    samples : int
        In each local fit, the row itself included.

    Returns
    -------
    (seeds, rows, classes, features) array
    """
    quartiles = [_Quartiles(column) for column in train.T]
    rows = np.where(np.isfinite(rows), rows, [each.median for each in quartiles])
    row_bins = np.column_stack([each.bin(x) for each, x in zip(quartiles, rows.T, strict=True)])
    weights = []
    for random in map(np.random.default_rng, seeds):
        draws = (each.draw(samples - 1, random) for each in quartiles)
        drawn_bins, drawn = map(np.array, zip(*draws, strict=True))
        drawn_scores, row_scores = np.split(predict(np.vstack([drawn.T, rows])), [samples - 1])
        # The first sample is the row itself.
        bins, scores = np.c_[row_bins[0], drawn_bins], np.c_[row_scores[0], drawn_scores.T]
        for own_bins, own_scores in zip(row_bins, row_scores, strict=True):
            bins[:, 0], scores[:, 0] = own_bins, own_scores
            weights.append(_local_fit(bins == own_bins[:, None], scores))
    return np.reshape(weights, (len(seeds), len(rows), *weights[0].shape))


class _Quartiles:
    """One feature's bins in training, each with a Gaussian that is truncated to it."""

    def __init__(self, column: np.ndarray) -> None:
        known = column[np.isfinite(column)] if np.isfinite(column).any() else np.zeros(1)
        self.median = np.median(known)
        self._cuts = np.unique(np.percentile(known, [25, 50, 75]))
        self._known_bins = bins = np.searchsorted(self._cuts, known)
        sizes = np.maximum(np.bincount(bins), 1)
        self._mean = np.bincount(bins, known) / sizes
        squares = np.bincount(bins, (known - self._mean[bins]) ** 2)
        self._spread = np.sqrt(squares / sizes) + _LEAST_SPREAD
        limits = np.concatenate([[known.min()], self._cuts, [known.max()]])
        self._low, self._high = (
            ndtr((limits[side:][: len(sizes)] - self._mean) / self._spread) for side in (0, 1)
        )

    def bin(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._cuts, values).astype(np.int8)

    def draw(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Bins as often as in training, and a value in each."""
        bins = random.choice(self._known_bins, count)
        share = self._low[bins] + (self._high - self._low)[bins] * random.random(count)
        deviations = ndtri(share.clip(_TAIL, 1 - _TAIL))
        return bins.astype(np.int8), self._mean[bins] + self._spread[bins] * deviations


def _local_fit(same: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Ridge regression of scores on which bins are the row's own, weighted by how many are.

    `same` is (features, samples), and `scores` (classes, samples).
    """
    features = len(same)
    differing = features - same.sum(axis=0, dtype=np.int16)
    root = np.exp(-differing / (4 * KERNEL_WIDTH**2 * features)).astype(np.float32)
    # One product gives all the weighted sums. Single precision is far finer than the sampling.
    terms = np.vstack([same, scores, np.ones(len(root))], dtype=np.float32)
    terms *= root
    sums = (terms @ terms.T).astype(float)
    centred = sums[:features, :-1] - np.outer(sums[:features, -1], sums[-1, :-1]) / sums[-1, -1]
    return np.linalg.solve(centred[:, :features] + np.eye(features), centred[:, features:]).T
