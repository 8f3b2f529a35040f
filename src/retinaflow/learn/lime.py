"""LIME for tables (Ribeiro, Singh and Guestrin 2016), with its usual quartile bins and kernel."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

KERNEL_WIDTH = 0.75  # times the root of the number of features
_LEAST_SPREAD = 1e-11  # of a bin
_TAIL = 1e-12  # of a Gaussian, which is never drawn


def explain(
    predict: Callable[[np.ndarray], np.ndarray],
    train: np.ndarray,
    rows: np.ndarray,
    seed: int,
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
    seed : int
    samples : int
        In each local fit, the row itself included.

    Returns
    -------
    (rows, classes, features) array
    """
    random = np.random.default_rng(seed)
    rows = rows.astype(float)
    drawn = np.empty((train.shape[1], samples - 1))
    drawn_bin, row_bin = np.empty(drawn.shape, np.int8), np.empty(rows.shape, np.int8)
    for feature, column in enumerate(train.T):
        known = column[np.isfinite(column)] if np.isfinite(column).any() else np.zeros(1)
        rows[~np.isfinite(rows[:, feature]), feature] = np.median(known)
        cuts = np.unique(np.percentile(known, [25, 50, 75]))
        row_bin[:, feature] = np.searchsorted(cuts, rows[:, feature])
        drawn_bin[feature], drawn[feature] = _draw(known, cuts, samples - 1, random)
    drawn_scores, row_scores = np.split(predict(np.vstack([drawn.T, rows])), [samples - 1])
    return np.array(
        [
            _local_fit(np.c_[bins, drawn_bin] == bins[:, None], np.c_[scores, drawn_scores.T])
            for bins, scores in zip(row_bin, row_scores, strict=True)
        ]
    )


def _draw(
    known: np.ndarray, cuts: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Bins as often as in training, and in each a value from its own truncated Gaussian."""
    known_bin = np.searchsorted(cuts, known)
    sizes = np.maximum(np.bincount(known_bin), 1)
    mean = np.bincount(known_bin, known) / sizes
    spread = np.sqrt(np.bincount(known_bin, (known - mean[known_bin]) ** 2) / sizes) + _LEAST_SPREAD
    limits = np.concatenate([[known.min()], cuts, [known.max()]])
    low, high = (ndtr((limits[side:][: len(sizes)] - mean) / spread) for side in (0, 1))
    bins = random.choice(known_bin, count)
    share = low[bins] + (high - low)[bins] * random.random(count)
    return bins, mean[bins] + spread[bins] * ndtri(share.clip(_TAIL, 1 - _TAIL))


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
