"""Single trees, and averages of trees. Each keeps its impurity `importance` per feature."""

from collections.abc import Sequence
from functools import partial
from math import isqrt
from typing import Literal

import numpy as np

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers import cart
from retinaflow.learn.classifiers.bagged import bagged_trees
from retinaflow.learn.classifiers.cuts import compiled_in_place, first_greatest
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
    grow = partial(cart.Grower(rows).grow, min_split=min_split, entropy=criterion == "entropy")
    tests = rows.held_out(tune_folds)
    if not tests:
        return grow(depth=depth)[0]
    wrong = np.zeros(depth or DEEPEST_TUNED)
    for test in tests:
        wrong += _mistakes_by_depth(grow(~test, len(wrong))[0], rows.take(test), len(wrong))
    best = int(wrong.argmin()) + 1
    [tree] = grow(depth=best)
    return tree | {"cv_error": wrong / len(rows.y), "tuned_depth": np.array(best)}


def fit_regression_tree(rows: Rows, depth: int | None = None, min_split: int = 10) -> Arrays:
    """Regress on the class's number. A leaf's mean is shared between the classes beside it."""
    # On a small table, a node that outnumbers an average class may always be split.
    min_split = min(min_split, len(rows.y) // rows.classes + 1)
    [tree] = cart.Grower(rows, regress=True).grow(depth=depth, min_split=min_split)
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
        return _forest([tree for tree, _ in bagged_trees(rows, trees, depth, features)])

    counts = np.unique(np.minimum(list(tune_features) or [features], width))
    errors = np.empty((len(counts), trees))
    least = np.inf
    for count, error in zip(counts, errors, strict=True):
        grown: list[Arrays] = []
        votes = np.zeros((len(rows.y), rows.classes))
        wrong = np.ones(len(rows.y), bool)  # until a tree has left the row out
        for tree, weight in bagged_trees(rows, trees, depth, int(count)):
            out = np.flatnonzero(weight == 0).astype(np.uint32)
            cart.add_values(tree, rows.x, out, votes)
            _judge(votes, rows.y, out, wrong)
            error[len(grown)] = np.count_nonzero(wrong) / len(wrong)
            grown.append(tree)
        if error.min() < least:
            least, size = error.min(), trees - error[::-1].argmin()  # a tie goes to more trees
            best, chosen = grown[:size], count
    tuned = {"tuned_features": np.array(chosen), "tuned_trees": np.array(len(best))}
    return _forest(best) | tuned | {"oob_error": errors, "oob_features": counts}


def fit_extra_trees(
    rows: Rows, trees: int = 100, depth: int | None = None, features: int | None = None
) -> Arrays:
    """Extremely randomised trees (Geurts et al. 2006). Parameters are `fit_random_forest`'s."""
    grower, features = cart.Grower(rows), features or isqrt(rows.x.shape[1])
    return _forest(grower.grow(None, depth, features, random_cuts=True, trees=trees))


def fit_bagging(rows: Rows, trees: int = 50, depth: int | None = None) -> Arrays:
    """Bagged trees (Breiman 1996): a random forest that tries every feature at each split."""
    return fit_random_forest(rows, trees, depth, features=rows.x.shape[1])


def _mistakes_by_depth(tree: Arrays, test: Rows, deepest: int) -> np.ndarray:
    """How many of the rows the tree gets wrong, were it cut off at each depth from 1 on."""
    decision, mistakes = tree["value"].argmax(axis=1), np.empty(deepest)
    each, node = np.arange(len(test.y)), np.zeros(len(test.y), int)
    for level in range(deepest):
        feature = tree["feature"][node]
        side = test.x[each, feature] > tree["threshold"][node]
        node = np.where(feature < 0, node, tree["children"][node, side.astype(int)])
        mistakes[level] = np.count_nonzero(decision[node] != test.y)
    return mistakes


@compiled_in_place
def _judge(votes: np.ndarray, y: np.ndarray, rows: np.ndarray, wrong: np.ndarray) -> None:
    """Mark which of `rows` have most votes for a wrong class."""
    for row in rows:
        wrong[row] = first_greatest(votes[row]) != y[row]


def _forest(trees: list[Arrays]) -> Arrays:
    importance = np.sum([tree["importance"] for tree in trees], axis=0)
    return cart.join(trees) | {"importance": importance / (importance.sum() or 1)}
