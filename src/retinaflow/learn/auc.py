"""The area under the ROC curve, counted on pairs of rows that one model scored."""

import numpy as np
from numba import njit


def ranked_classes(n_classes: int) -> list[int]:
    """The classes that a metric averages over: the positive one of two, else each against the rest."""
    return [1] if n_classes == 2 else list(range(n_classes))


def placements(
    scores: np.ndarray, positive: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its pairs that are ordered rightly (model, row), and all its pairs (row).

    `scores` is (model, row). A pair is a positive and a negative row of one fold, since different
    folds' models are not on one scale. A tie counts half. Rows of a negative fold have no pairs.
    """
    wins, pairs = _placements(
        np.ascontiguousarray(scores.T, dtype=np.float64), positive.copy(), fold.astype(np.int64)
    )
    return wins.T, pairs


@njit(cache=True)
def _placements(
    scores: np.ndarray, positive: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    wins, pairs = np.zeros(scores.shape), np.zeros(len(fold))
    for part in range(fold.max() + 1):
        negatives = np.flatnonzero((fold == part) & ~positive)
        for high in np.flatnonzero((fold == part) & positive):
            pairs[high] = len(negatives)
            for low in negatives:
                pairs[low] += 1
                for model in range(scores.shape[1]):
                    above, below = scores[high, model], scores[low, model]
                    win = (above > below) + 0.5 * (above == below)
                    wins[high, model] += win
                    wins[low, model] += win
    return wins, pairs


def within_fold_auc(scores: np.ndarray, y: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Each model's AUC from scores (model, row, class); macro one-against-rest beyond two classes."""
    areas = []
    for label in ranked_classes(scores.shape[2]):
        wins, pairs = placements(scores[:, :, label], y == label, fold)
        if pairs.any():
            areas.append(wins.sum(axis=1) / pairs.sum())
    return np.mean(areas, axis=0) if areas else np.full(len(scores), np.nan)
