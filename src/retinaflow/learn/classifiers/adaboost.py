"""AdaBoost on stumps. The fit to all rows and those to its tuning folds are boosted side by side.

They differ only in their weights, of which a held-out row has none. So one walk through a feature's
sorted rows finds the best cut for `LANES` fits at once.
"""

from typing import NamedTuple

import numpy as np

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers.cuts import compiled_in_place, first_greatest, halfway
from retinaflow.learn.classifiers.lanes import anywhere, full_like, load, store, where
from retinaflow.learn.classifiers.rows import Rows

LANES = 8
ROUNDING = 1e-12
LEAST_SIDE = 1e-9  # of the weight; the gain of a cut with less on one side is lost in rounding
CLEARLY_BETTER = 1 + 1e-9  # so that of equal cuts the first wins, however their sums round


class Sorted(NamedTuple):
    """Training rows, with the cuts that each feature allows."""

    x: np.ndarray  # (features, rows)
    y: np.ndarray  # (rows,)
    order: np.ndarray  # (features, rows): the rows in ascending order of each feature
    rises: np.ndarray  # (features, rows - 1): whether the next in that order is greater


class Stumps(NamedTuple):
    """Each has the shape (rounds, fits). A fit that has stopped has an `alpha` of 0."""

    feature: np.ndarray
    threshold: np.ndarray
    choice: np.ndarray  # with a last axis: the class up to the threshold, and that above it
    alpha: np.ndarray


class Room(NamedTuple):
    """What a round writes as it goes."""

    shares: np.ndarray  # (classes, LANES): each class's weight
    left: np.ndarray  # (classes, LANES): its weight to the left of a cut
    steps: np.ndarray  # (2, LANES): what a unit of weight in either of two classes adds to l − tL
    found: np.ndarray  # (2, LANES): the best feature, and the place in its order to cut after
    sides: np.ndarray  # (2, classes): one fit's weight on each side of its cut


def fit_adaboost(rows: Rows, rounds: int = 100, rate: float = 1.0, tune_folds: int = 0) -> Arrays:
    """AdaBoost on stumps of least Gini impurity, by SAMME (Zhu et al. 2009).

    Parameters
    ----------
    rows : Rows
    rounds : int
        The most stumps.
    rate : float
        The factor on each stump's weight.
    tune_folds : int
        If 2 or more, the folds on which to find the number of rounds with the least error.

    Returns
    -------
    dict of arrays
        Trees and `intercept`. If tuned, `cv_error` (rounds,) from one round on, and `tuned_rounds`.
    """
    x = np.ascontiguousarray(rows.x.T)
    order = np.argsort(x, axis=1)
    rises = np.diff(np.take_along_axis(x, order, axis=1)) > 0
    table = Sorted(x, rows.y.astype(np.uint32), order.astype(np.uint32), rises)
    tests = np.column_stack([np.zeros(len(rows.y), bool), *rows.held_out(tune_folds)])
    boosted = [
        _boost(table, tests[:, first : first + LANES], rows.classes, rounds, rate)
        for first in range(0, tests.shape[1], LANES)
    ]
    tuned = {}
    if tests.any():
        wrong = np.sum([mistakes for _, mistakes in boosted], axis=0)
        rounds -= int(wrong[::-1].argmin())  # a tie goes to more rounds, whose scores are finer
        tuned = {"cv_error": wrong / len(rows.y), "tuned_rounds": np.array(rounds)}
    stumps = boosted[0][0]
    used = np.flatnonzero(stumps.alpha[:rounds, 0])
    return _as_trees(Stumps(*(part[used, 0] for part in stumps)), rows.classes) | tuned


def _as_trees(stumps: Stumps, classes: int) -> Arrays:
    """One fit's stumps, on scikit-learn's scale, where scores do not grow with the rounds."""
    count = len(stumps.alpha)
    feature, threshold = np.full((count, 3), -1, np.int32), np.zeros((count, 3))
    feature[:, 0], threshold[:, 0] = stumps.feature, stumps.threshold
    alpha = stumps.alpha / stumps.alpha.sum() * classes / (classes - 1) ** 2
    value = np.zeros((count, 3, classes))
    value[:, 1:] = alpha[:, None, None] * np.eye(classes)[stumps.choice]
    return {
        "feature": feature.ravel(),
        "threshold": threshold.ravel(),
        "children": np.tile(np.array([[1, 2], [0, 0], [0, 0]], np.int32), (count, 1)),
        "value": value.reshape(-1, classes),
        "roots": 3 * np.arange(count),
        "intercept": np.zeros(classes),
    }


def _boost(
    table: Sorted, tests: np.ndarray, classes: int, rounds: int, rate: float
) -> tuple[Stumps, np.ndarray]:
    """The stumps of the fits that hold out `tests` (rows, fits), and the mistakes in each round."""
    shape = rounds, tests.shape[1]
    feature, choice = np.zeros(shape, np.int32), np.zeros((*shape, 2), np.uint32)
    stumps = Stumps(feature, np.zeros(shape), choice, np.zeros(shape))
    weights = np.zeros((len(tests), LANES))
    weights[:, : tests.shape[1]] = ~tests
    (shares, left), (steps, found) = np.zeros((2, classes, LANES)), np.zeros((2, 2, LANES))
    room = Room(shares, left, steps, found, np.zeros((2, classes)))
    held_out = np.ascontiguousarray(tests.T)
    _run_rounds(table, held_out, weights, room, float(rate), stumps)
    votes, mistakes = np.zeros((len(tests), classes)), np.zeros(rounds, int)
    _count_mistakes(table, *np.nonzero(held_out), stumps, votes, mistakes)
    return stumps, mistakes


@compiled_in_place
def _run_rounds(
    table: Sorted, held_out: np.ndarray, weights: np.ndarray, room: Room, rate: float, out: Stumps
) -> None:
    """`held_out` is (fits, rows), and `weights` (rows, LANES)."""
    y, classes = table.y, len(room.shares)
    stopped = 0  # a bit for each fit
    for done in range(len(out.alpha)):
        _normalise(weights, y, room.shares)
        _find_cuts(table, weights, room)
        for fit in range(len(held_out)):
            if stopped >> fit & 1:
                continue
            feature, place = int(room.found[0, fit]), int(room.found[1, fit])
            x, weight, choice = table.x[feature], weights[:, fit], out.choice[done, fit]
            threshold = _threshold(x, table.order[feature], place, held_out[fit])
            error = _choose(x, y, weight, threshold, room.sides, choice)
            out.feature[done, fit], out.threshold[done, fit] = feature, threshold
            if not 0 < error < 1 - 1 / classes - ROUNDING:  # perfect, or no better than chance
                out.alpha[done, fit] = done == 0
                stopped |= 1 << fit
                continue
            out.alpha[done, fit] = rate * np.log((1 - error) / error * (classes - 1))
            growth = np.expm1(out.alpha[done, fit])
            for row in range(len(y)):
                weight[row] *= 1 + growth * (choice[np.uint32(x[row] > threshold)] != y[row])
        if stopped + 1 == 1 << len(held_out):
            break


@compiled_in_place
def _normalise(weights: np.ndarray, y: np.ndarray, shares: np.ndarray) -> None:
    """Bring each fit's weights to a sum of 1, and put each class's sum in `shares`."""
    total = full_like(load(weights, 0, LANES), 0)
    for row in range(len(y)):
        total = total + load(weights, row * LANES, LANES)
    scale = where(total == 0, 0, full_like(total, 1) / total)
    shares.fill(0)
    for row in range(len(y)):
        weight, own = load(weights, row * LANES, LANES) * scale, y[row] * LANES
        store(weights, row * LANES, weight)
        store(shares, own, load(shares, own, LANES) + weight)


@compiled_in_place
def _find_cuts(table: Sorted, weights: np.ndarray, room: Room) -> None:
    """Fill `room.found` with the cuts that most lower each fit's Gini impurity.

    With l of a class's share t on the left, and L in all, a cut takes Σ(l − tL)² / (L(1 − L)) off
    that impurity. Two classes have equal terms, and one running sum gives them. For more, Σl²
    and Σlt are kept up as each row crosses.
    """
    _, y, order, rises = table
    shares, left, steps, found, _ = room
    zero = share_squares = best = best_feature = best_place = full_like(load(shares, 0, LANES), 0)
    for own in range(0, shares.size, LANES):
        share_squares = share_squares + load(shares, own, LANES) * load(shares, own, LANES)
    store(steps, 0, zero - load(shares, LANES, LANES))
    store(steps, LANES, load(shares, 0, LANES))
    for feature in range(len(order)):
        left.fill(0)
        mass = squares = products = deviation = zero
        for place in range(rises.shape[1]):
            row = order[feature, place]
            weight, own = load(weights, row * LANES, LANES), y[row] * LANES
            mass = mass + weight
            if len(shares) == 2:
                deviation = deviation + weight * load(steps, own, LANES)
                excess = deviation * deviation
            else:
                before = load(left, own, LANES)
                store(left, own, before + weight)
                squares = squares + weight * (before + before + weight)
                products = products + weight * load(shares, own, LANES)
                excess = squares + mass * (mass * share_squares - products - products)
            if rises[feature, place]:
                balance = mass - mass * mass + LEAST_SIDE
                better = excess > best * balance
                if anywhere(better):
                    best = where(better, excess / balance * CLEARLY_BETTER, best)
                    best_feature = where(better, feature, best_feature)
                    best_place = where(better, place, best_place)
    store(found, 0, best_feature)
    store(found, LANES, best_place)


@compiled_in_place
def _threshold(x: np.ndarray, order: np.ndarray, place: int, held_out: np.ndarray) -> float:
    """Between the training rows on either side of a cut after `place`, if there are any."""
    below, above = place, place + 1
    while below > 0 and held_out[order[below]]:
        below -= 1
    while above < len(order) - 1 and held_out[order[above]]:
        above += 1
    return halfway(x[order[below]], x[order[above]])


@compiled_in_place
def _choose(
    x: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    threshold: float,
    sides: np.ndarray,
    choice: np.ndarray,
) -> float:
    """Put each side's weightiest class in `choice`, and return the weight of all others."""
    sides.fill(0)
    for row in range(len(y)):
        sides[np.uint32(x[row] > threshold), y[row]] += weight[row]
    error = 0.0
    for side in range(2):
        choice[side] = first_greatest(sides[side])
        for label in range(sides.shape[1]):
            error += sides[side, label] * (label != choice[side])
    return error


@compiled_in_place
def _count_mistakes(
    table: Sorted,
    fits: np.ndarray,
    rows: np.ndarray,
    stumps: Stumps,
    votes: np.ndarray,
    mistakes: np.ndarray,
) -> None:
    """After each round, among the `rows` that the `fits` beside them held out."""
    for done in range(len(mistakes)):
        for place in range(len(rows)):
            fit, row = fits[place], rows[place]
            above = table.x[stumps.feature[done, fit], row] > stumps.threshold[done, fit]
            votes[row, stumps.choice[done, fit, int(above)]] += stumps.alpha[done, fit]
            mistakes[done] += first_greatest(votes[row]) != table.y[row]
