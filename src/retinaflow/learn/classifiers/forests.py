"""Single trees, and averages of trees. Each keeps its impurity `importance` per feature."""

from collections.abc import Iterator, Sequence
from math import isqrt
from typing import Literal

import numpy as np

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers import cart
from retinaflow.learn.classifiers.rows import Rows

DEEPEST_TUNED = 30


def fit_tree(
    rows: Rows,
    criterion: Literal["gini", "entropy"] = "gini",
    depth: int | None = None,
    min_split: int = 2,
    tune_folds: int = 0,
) -> Arrays:
    """A classification tree (Breiman et al. 1984).

    Parameters
    ----------
    rows : Rows
    criterion : {"gini", "entropy"}
    depth, min_split
        As for `cart.Grower.grow`.
    tune_folds : int
        If 2 or more, the folds on which to find the least depth with the least error.

    Returns
    -------
    dict of arrays
        The tree. If tuned, `cv_error` (depths,) from a depth of 1 on, and `tuned_depth`.
    """

    def grow(part: Rows, limit: int | None) -> Arrays:
        return cart.Grower(part).grow(None, limit, None, min_split, criterion == "entropy")

    folds = rows.folds(tune_folds)
    if not folds:
        return grow(rows, depth)
    wrong = np.zeros(depth or DEEPEST_TUNED)
    for train, test in folds:
        tree = grow(train, len(wrong))
        for level in range(len(wrong)):
            wrong[level] += np.sum(cart.total(tree, test.x, level + 1).argmax(axis=1) != test.y)
    best = int(wrong.argmin()) + 1
    return grow(rows, best) | {"cv_error": wrong / len(rows.y), "tuned_depth": np.array(best)}


def fit_regression_tree(rows: Rows, depth: int | None = None, min_split: int = 10) -> Arrays:
    """Regress on the class's number. A leaf's mean is shared between the classes beside it."""
    # On a small table, a node that outnumbers an average class may always be split.
    min_split = min(min_split, len(rows.y) // rows.classes + 1)
    tree = cart.Grower(rows, regress=True).grow(depth=depth, min_split=min_split)
    return tree | {"value": np.maximum(1 - np.abs(tree["value"] - np.arange(rows.classes)), 0)}


def fit_random_forest(
    rows: Rows,
    trees: int = 100,
    depth: int | None = None,
    features: int | None = None,
    tune_features: Sequence[int] | None = None,
) -> Arrays:
    """A random forest (Breiman 2001), each of whose trees sees a bootstrap sample of patients.

    Parameters
    ----------
    rows : Rows
    trees : int
    depth : int, optional
    features : int, optional
        How many to try at each split. By default, the root of their number.
    tune_features : sequence of int, optional
        Values of `features` to compare; empty for `features` alone. The forest is then the one of
        at most `trees` with the least out-of-bag error.

    Returns
    -------
    dict of arrays
        The trees. If tuned, `oob_error` (values, trees), `oob_features` (values,), `tuned_features`
        and `tuned_trees`.
    """
    width = rows.x.shape[1]
    features = features or isqrt(width)
    if tune_features is None:
        return _forest([tree for tree, _ in _bagged(rows, trees, depth, features)])

    counts = np.unique(np.minimum(list(tune_features) or [features], width))
    errors = np.empty((len(counts), trees))
    least = np.inf
    for count, error in zip(counts, errors, strict=True):
        grown: list[Arrays] = []
        votes = np.zeros((len(rows.y), rows.classes))
        wrong = np.ones(len(rows.y), bool)  # until a tree has left the row out
        for tree, out in _bagged(rows, trees, depth, int(count)):
            votes[out] += cart.total(tree, rows.x[out])
            wrong[out] = votes[out].argmax(axis=1) != rows.y[out]
            error[len(grown)] = wrong.mean()
            grown.append(tree)
        if error.min() < least:
            least, size = error.min(), trees - error[::-1].argmin()  # a tie goes to more trees
            best = _forest(grown[:size])
            best |= {"tuned_features": np.array(count), "tuned_trees": np.array(size)}
    return best | {"oob_error": errors, "oob_features": counts}


def fit_extra_trees(
    rows: Rows, trees: int = 100, depth: int | None = None, features: int | None = None
) -> Arrays:
    """Extremely randomised trees (Geurts et al. 2006). Parameters are `fit_random_forest`'s."""
    grower, features = cart.Grower(rows), features or isqrt(rows.x.shape[1])
    return _forest([grower.grow(None, depth, features, random_cuts=True) for _ in range(trees)])


def fit_bagging(rows: Rows, trees: int = 50, depth: int | None = None) -> Arrays:
    """Bagged trees (Breiman 1996): a random forest that tries every feature at each split."""
    return fit_random_forest(rows, trees, depth, features=rows.x.shape[1])


def _bagged(
    rows: Rows, trees: int, depth: int | None, features: int
) -> Iterator[tuple[Arrays, np.ndarray]]:
    """Trees on bootstrap samples of patients, each with the rows that it left out."""
    grower = cart.Grower(rows)
    patients, patient = np.unique(rows.groups, return_inverse=True)
    for _ in range(trees):
        drawn = grower.random.integers(len(patients), size=len(patients))
        weight = np.bincount(drawn, minlength=len(patients))[patient].astype(float)
        yield grower.grow(weight, depth, features), np.flatnonzero(weight == 0)


def _forest(trees: list[Arrays]) -> Arrays:
    importance = np.sum([tree["importance"] for tree in trees], axis=0)
    return cart.join(trees) | {"importance": importance / (importance.sum() or 1)}
