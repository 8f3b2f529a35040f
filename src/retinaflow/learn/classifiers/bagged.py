"""The trees of a random forest, grown without sorting.

A node's cuts are the values of its own rows. One pass over the rows counts what lies below each of
`LANES` cuts at once, in vector registers. On a table of up to `EXACT_ROWS` rows a node tries all
its cuts, as CART does. On a taller one it tries `LANES` of them for each feature, from rows that
are spread evenly through each class. Like scikit-learn, it compares features in single precision.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers import cart
from retinaflow.learn.classifiers.cuts import compiled_in_place
from retinaflow.learn.classifiers.lanes import Lanes, anywhere, full_like, load, store, where
from retinaflow.learn.classifiers.rows import Rows

LANES = 16
EXACT_ROWS = 1000
TREES_AT_ONCE = 25  # since a call takes as long as growing a small tree

_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
_inlined = njit(inline="always", error_model="numpy")


class Rules(NamedTuple):
    depth: int
    features: int  # tried at each split
    every_cut: bool


class Bag(NamedTuple):
    """A bootstrap sample. Each node is a span of `rows`, in which the classes stay in order."""

    x: np.ndarray  # (features, all rows)
    weight: np.ndarray  # (all rows,)
    rows: np.ndarray
    bounds: np.ndarray  # (nodes, classes + 1): where each class begins, and the last ends
    sums: np.ndarray  # (nodes, classes): the weight of each class
    spare: np.ndarray  # room for the rows of a right child
    shuffled: np.ndarray  # the features' numbers
    found: np.ndarray  # (3, LANES): each lane's best purity, 0 if none, with its feature and cut


def bagged_trees(
    rows: Rows, trees: int, depth: int | None, features: int
) -> Iterator[tuple[Arrays, np.ndarray]]:
    """Grow trees by Gini impurity, each on a bootstrap sample of patients.

    Parameters
    ----------
    rows : Rows
    trees : int
    depth : int or None
        The most splits between the root and a leaf.
    features : int
        How many to try at each split, drawn at random.

    Yields
    ------
    tree : dict of arrays
        As from `cart.Grower.grow`.
    weight : (rows,) array
        How often the sample holds each row.
    """
    x = np.ascontiguousarray(rows.x.T, np.float32)
    patient = np.unique(rows.groups, return_inverse=True)[1].astype(np.uint32)
    by_class = np.argsort(rows.y, kind="stable").astype(np.uint32)
    ends = np.bincount(rows.y, minlength=rows.classes).cumsum()
    rules = Rules(depth or cart.UNLIMITED, int(features), len(rows.y) <= EXACT_ROWS)
    seeds = np.random.default_rng(rows.seed).integers(2**63, size=trees)
    for first in range(0, trees, TREES_AT_ONCE):
        own = seeds[first : first + TREES_AT_ONCE]
        for tree, weight in _grow_each(x, patient, by_class, ends, rules, own):
            yield cart.as_tree(*tree), weight


@njit(cache=True)
def _grow_each(
    x: np.ndarray,
    patient: np.ndarray,
    by_class: np.ndarray,
    ends: np.ndarray,
    rules: Rules,
    seeds: np.ndarray,
) -> list[tuple[tuple[tuple[np.ndarray, ...], np.ndarray], np.ndarray]]:
    grown = []
    for seed in seeds:
        weight, state = _bootstrap(patient, seed)
        grown.append((_grow(x, weight, by_class, ends, rules, state), weight))
    return grown


@njit
def _bootstrap(patient: np.ndarray, state: int) -> tuple[np.ndarray, int]:
    counts = np.zeros(patient.max() + 1, np.uint32)
    for _ in range(len(counts)):
        drawn, state = cart.random_below(len(counts), state)
        counts[drawn] += 1
    weight = np.empty(len(patient), np.float32)
    for row in range(len(patient)):
        weight[row] = counts[patient[row]]
    return weight, state


@njit(error_model="numpy")
def _grow(
    x: np.ndarray,
    weight: np.ndarray,
    by_class: np.ndarray,
    ends: np.ndarray,
    rules: Rules,
    state: int,
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """A tree's `cart.NODE_ARRAYS` and `importance`. Each class has a span of `by_class`."""
    most, classes = 2 * len(weight), len(ends)
    rows = np.empty(len(weight) + 1, np.uint32)
    bounds, sums = np.empty((most, classes + 1), np.uint32), np.empty((most, classes), np.float32)
    start = count = bounds[0, 0] = 0
    for label, end in enumerate(ends):
        mass = 0.0
        for row in by_class[start:end]:
            rows[count] = row
            count += weight[row] > 0
            mass += weight[row]
        start, bounds[0, label + 1], sums[0, label] = end, count, mass

    shuffled, found = np.arange(len(x)).astype(np.uint32), np.empty((3, LANES), np.float32)
    bag = Bag(x, weight, rows, bounds, sums, np.empty_like(rows), shuffled, found)
    feature, threshold = np.empty(most, np.int32), np.empty(most)
    children, gain = np.empty((most, 2), np.int32), np.zeros(len(x))
    nodes = _split_nodes(bag, rules, state, feature, threshold, children, gain)
    value = np.empty((nodes, classes))
    for node in range(nodes):
        mass = _mass(sums, node)
        for label in range(classes):
            value[node, label] = sums[node, label] / mass
    tree = feature[:nodes].copy(), threshold[:nodes].copy(), children[:nodes].copy(), value
    return tree, gain / (gain.sum() or 1)


@compiled_in_place
def _split_nodes(
    bag: Bag,
    rules: Rules,
    state: int,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    gain: np.ndarray,
) -> int:
    """Grow breadth first from the bag's first node, and return the number of nodes."""
    sums, found = bag.sums, bag.found
    node, nodes, level, level_end = 0, 1, 0, 1
    while node < nodes:
        if node == level_end:
            level, level_end = level + 1, nodes
        feature[node], threshold[node], children[node, 0], children[node, 1] = -1, 0, 0, 0
        purity = _purity(sums, node)
        if purity < _mass(sums, node) and level < rules.depth:
            state = _try_features(bag, node, rules, state)
            lane = _best_lane(found)
            if found[0, lane] > 0:
                chosen, below = int(found[1, lane]), found[2, lane]
                above = _split(bag, node, nodes, chosen, below)
                feature[node], threshold[node] = chosen, (np.float64(below) + above) / 2
                children[node, 0], children[node, 1] = nodes, nodes + 1
                gain[chosen] += _purity(sums, nodes) + _purity(sums, nodes + 1) - purity
                nodes += 2
        node += 1
    return nodes


@_inlined
def _try_features(bag: Bag, node: int, rules: Rules, state: int) -> int:
    """Fill `bag.found` for a node, and return the next random state."""
    x, rows, shuffled, found = bag.x, bag.rows, bag.shuffled, bag.found
    start = np.int64(bag.bounds[node, 0])
    size = bag.bounds[node, -1] - start
    count = size if rules.every_cut else min(size, LANES)
    stride = (size << 16) // count  # in 65,536ths of a row
    numbers = load(_LANE_NUMBERS, 0, LANES)
    best = best_feature = best_cut = full_like(numbers, 0)
    tried = 0
    for draw in range(len(shuffled)):
        pick, state = cart.random_below(len(shuffled) - draw, state)
        drawn = shuffled[draw + pick]
        shuffled[draw + pick], shuffled[draw] = shuffled[draw], drawn
        varies = False
        for first in range(0, count, LANES):
            cuts, lane = full_like(numbers, np.inf), numbers
            for number in range(first, min(first + LANES, count)):
                row = rows[np.uint64(start + ((number * stride + stride // 2) >> 16))]
                cuts, lane = where(lane == 0, x[drawn, row], cuts), lane - 1
            purity = _purities(bag, node, drawn, cuts)
            varies |= anywhere(purity > 0)
            better = purity > best
            best, best_cut = where(better, purity, best), where(better, cuts, best_cut)
            best_feature = where(better, drawn, best_feature)
        tried += varies  # a constant feature is not counted
        if tried == rules.features:
            break
    store(found, 0, best)
    store(found, LANES, best_feature)
    store(found, 2 * LANES, best_cut)
    return state


@_inlined
def _purities(bag: Bag, node: int, feature: int, cuts: Lanes) -> Lanes:
    """Of both sides of each cut together. It is NaN where no row lies above the cut."""
    x, weight, rows, bounds, sums = bag[:5]
    zero = left_mass = right_mass = left_squares = right_squares = full_like(cuts, 0)
    for label in range(sums.shape[1]):
        right = second = third = zero  # three sums take turns, so that none waits for the last
        for place in range(bounds[node, label], bounds[node, label + 1]):
            row = rows[place]
            added = where(full_like(cuts, x[feature, row]) > cuts, right + weight[row], right)
            right, second, third = second, third, added
        right = right + second + third
        left = full_like(cuts, sums[node, label]) - right
        left_mass, left_squares = left_mass + left, left_squares + left * left
        right_mass, right_squares = right_mass + right, right_squares + right * right
    return (left_squares * right_mass + right_squares * left_mass) / (left_mass * right_mass)


@_inlined
def _best_lane(found: np.ndarray) -> int:
    """That of greatest purity, without a branch. Such floats are in the order of their bits."""
    best = 0
    for lane in range(LANES):
        best = max(best, int(np.float32(found[0, lane]).view(np.int32)) * LANES + lane)
    return best % LANES


@_inlined
def _split(bag: Bag, node: int, child: int, feature: int, cut: float) -> np.float32:
    """Deal a node's rows to `child` and the next, and return the least value above the cut.

    It has no branch on a row's side, which would be mispredicted.
    """
    x, weight, rows, bounds, sums, spare = bag[:6]
    left, right, above = np.uint64(bounds[node, 0]), np.uint64(0), np.float32(np.inf)
    bounds[child, 0], bounds[child + 1, 0] = left, right
    for label in range(sums.shape[1]):
        for place in range(bounds[node, label], bounds[node, label + 1]):
            row = rows[left] = spare[right] = rows[place]
            side = np.uint64(x[feature, row] > cut)
            left, right = left + np.uint64(1) - side, right + side
        bounds[child, label + 1], bounds[child + 1, label + 1] = left, right
    for label in range(sums.shape[1]):
        mass = np.float32(0)
        for place in range(bounds[child + 1, label], bounds[child + 1, label + 1]):
            row = rows[left + np.uint64(place)] = spare[place]
            mass, above = mass + weight[row], min(above, x[feature, row])
        sums[child, label], sums[child + 1, label] = sums[node, label] - mass, mass
    for label in range(sums.shape[1] + 1):
        bounds[child + 1, label] += left
    return above


@_inlined
def _mass(sums: np.ndarray, node: int) -> float:
    mass = 0.0
    for label in range(sums.shape[1]):
        mass += sums[node, label]
    return mass


@_inlined
def _purity(sums: np.ndarray, node: int) -> float:
    """A node's mass less its weighted Gini impurity."""
    squares = 0.0
    for label in range(sums.shape[1]):
        squares += np.float64(sums[node, label]) ** 2
    return squares / _mass(sums, node)
