"""The area under the ROC curve, counted on pairs of rows that one model scored."""

import numpy as np
from numba import njit


def ranked_classes(n_classes: int) -> list[int]:
    """What a metric averages over: the positive class of two, else each against the rest."""
    return [1] if n_classes == 2 else list(range(n_classes))


def placements(
    scores: np.ndarray, positive: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Count the pairs of a positive and a negative row that are ordered rightly (DeLong 1988).

    A pair lies in one fold, since different folds' models are not on one scale. A tie counts half.

    Parameters
    ----------
    scores : (models, rows) array
    positive : (rows,) bool array
    fold : (rows,) int array
        Rows of a negative fold have no pairs.

    Returns
    -------
    right : (models, rows) array
        Each row's pairs that are ordered rightly.
    pairs : (rows,) int array
        All its pairs.
    """
    scores = np.array(scores, dtype=np.float64, order="C")
    # Each fold has two cells, its negatives and its positives; rows of no fold share the last.
    cell = np.where(fold >= 0, 2 * fold.astype(np.int64) + positive, 2 * int(fold.max()) + 4)
    sizes = np.bincount(cell, minlength=(cell.max() | 1) + 1)
    pairs = sizes[cell ^ 1]
    below = _rivals_below(scores, scores.argsort(axis=1), cell, len(sizes))
    return np.where(positive, below, pairs - below), pairs


@njit(cache=True)
def _rivals_below(
    scores: np.ndarray, order: np.ndarray, cell: np.ndarray, cells: int
) -> np.ndarray:
    below = np.empty(scores.shape)
    passed = np.zeros(cells)
    for model in range(len(scores)):
        score, ranked = scores[model], order[model]
        passed[:] = 0
        start = 0
        while start < len(ranked):
            stop = start + 1
            while stop < len(ranked) and score[ranked[stop]] == score[ranked[start]]:
                stop += 1
            for rank in range(start, stop):
                passed[cell[ranked[rank]]] += 0.5
            for rank in range(start, stop):
                below[model, ranked[rank]] = passed[cell[ranked[rank]] ^ 1]
            for rank in range(start, stop):
                passed[cell[ranked[rank]]] += 0.5
            start = stop
    return below


def within_fold_auc(scores: np.ndarray, y: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Each model's AUC on the pairs of `placements`, averaged over `ranked_classes`.

    Parameters
    ----------
    scores : (models, rows, classes) array
    y, fold : (rows,) int arrays

    Returns
    -------
    (models,) array
        NaN if no fold holds two classes.
    """
    areas = []
    for label in ranked_classes(scores.shape[2]):
        wins, pairs = placements(scores[:, :, label], y == label, fold)
        if pairs.any():
            areas.append(wins.sum(axis=1) / pairs.sum())
    return np.mean(areas, axis=0) if areas else np.full(len(scores), np.nan)
