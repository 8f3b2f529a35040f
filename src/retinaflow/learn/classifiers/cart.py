"""One grower of decision trees, and one way to store and evaluate them.

Trees are arrays over their nodes: `feature` (-1 at a leaf), `threshold`, `children` (the first
takes values up to the threshold) and `value`. `roots` gives each tree's first node, from which
its children are counted.
"""

from functools import cached_property

import numpy as np
from numba import njit

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers.cuts import Node, best_cut, purity_of, random_cut
from retinaflow.learn.classifiers.rows import Rows

UNLIMITED = 2**31 - 1
NODE_ARRAYS = ("feature", "threshold", "children", "value")
# Keeping this many features in order through a split costs as much as sorting a node by one.
FEATURES_PER_SORT = 10

_MULTIPLIER, _MODULUS = 48271, 2**31 - 1  # of Park and Miller's random numbers


class Grower:
    """Grows any number of trees on the same rows, whose features are sorted only once.

    Gini impurity is the variance of one-hot classes, so one criterion serves both uses: each row
    adds an amount to one column of its node's sums. With `regress` that is its class's number.
    """

    def __init__(self, rows: Rows, regress: bool = False) -> None:
        self.by_feature = np.ascontiguousarray(rows.x.T)
        self.column = (np.zeros_like(rows.y) if regress else rows.y).astype(np.uint32)
        self.target = rows.y.astype(float) if regress else np.ones(len(rows.y))
        self.columns = 1 if regress else rows.classes
        self.random = np.random.default_rng(rows.seed)

    @cached_property
    def order(self) -> np.ndarray:
        """The row numbers (features, rows) in ascending order of each feature."""
        return np.argsort(self.by_feature, axis=1, kind="stable").astype(np.uint32)

    def grow(
        self,
        weight: np.ndarray | None = None,
        depth: int | None = None,
        features: int | None = None,
        min_split: int = 2,
        entropy: bool = False,
        random_cuts: bool = False,
    ) -> Arrays:
        """Grow one tree (Breiman et al. 1984).

        Parameters
        ----------
        weight : (rows,) array, optional
            Rows of weight 0 are left out.
        depth : int, optional
            The most splits between the root and a leaf.
        features : int, optional
            How many to try at each split, drawn at random. By default, all.
        min_split : int
            The fewest rows of a node that is split.
        entropy : bool
            Whether impurity is entropy; if not, it is Gini's.
        random_cuts : bool
            Whether to try one cut at random for each feature, and not all.

        Returns
        -------
        dict of arrays
            The tree, and `importance` (features,): each one's share of the fall in impurity.
        """
        weight = np.ones(len(self.target)) if weight is None else weight
        order = np.arange(len(weight), dtype=np.uint32)[None] if random_cuts else self.order
        features = features or len(self.by_feature)
        nodes, used, gain = _grow(
            self.by_feature,
            order,
            _keep(order if len(order) <= FEATURES_PER_SORT * features else order[:1], weight),
            (self.column, weight, weight * self.target),
            self.columns,
            depth or UNLIMITED,
            features,
            min_split,
            entropy,
            random_cuts,
            int(self.random.integers(1, _MODULUS)),
        )
        tree = {name: part[:used].copy() for name, part in zip(NODE_ARRAYS, nodes, strict=True)}
        return tree | {"roots": np.zeros(1, np.int64), "importance": gain / (gain.sum() or 1)}


def join(trees: list[Arrays]) -> Arrays:
    """Single trees as one set of arrays."""
    joined = {name: np.concatenate([tree[name] for tree in trees]) for name in NODE_ARRAYS}
    return joined | {"roots": np.cumsum([0] + [len(tree["feature"]) for tree in trees[:-1]])}


def total(trees: Arrays, x: np.ndarray, depth: int = UNLIMITED) -> np.ndarray:
    """The values that `x` (rows, features) reaches within `depth`, summed as (rows, classes)."""
    return _total(tuple(trees[name] for name in NODE_ARRAYS), trees["roots"], x, depth)


def average(trees: Arrays, x: np.ndarray) -> np.ndarray:
    """The mean over trees, (rows, classes), of the leaves that `x` (rows, features) reaches."""
    return total(trees, x) / len(trees["roots"])


@njit(cache=True)
def _total(nodes: tuple, roots: np.ndarray, x: np.ndarray, depth: int) -> np.ndarray:
    feature, threshold, children, value = nodes
    sums = np.zeros((len(x), value.shape[1]))
    for root in roots:
        for row in range(len(x)):
            node, level = root, 0
            while feature[node] >= 0 and level < depth:
                node = root + children[node, int(x[row, feature[node]] > threshold[node])]
                level += 1
            for column in range(value.shape[1]):
                sums[row, column] += value[node, column]
    return sums


@njit(cache=True)
def _keep(order: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """`order` without the rows of zero weight."""
    count = 0
    for amount in weight:
        count += amount > 0
    kept = np.empty(len(order) * count + 1, np.uint32)
    end = 0
    for row in order.ravel():
        kept[end] = row
        end += weight[row] > 0
    return kept[:-1].reshape(len(order), count)


@njit(cache=True, error_model="numpy")
def _grow(
    by_feature: np.ndarray,
    all_orders: np.ndarray,
    order: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    columns: int,
    depth: int,
    features: int,
    min_split: int,
    entropy: bool,
    random_cuts: bool,
    state: int,
) -> tuple[tuple[np.ndarray, ...], int, np.ndarray]:
    """Grow breadth first. A node's rows are a span of `order`.

    That has a sorted row for every feature, or else one row, and a node sorts what it tries.
    """
    column, weight, amount = rows
    width, count = len(by_feature), order.shape[1]
    most = 2 * min(count, 2 ** min(depth, 30))
    feature, threshold = np.full(most, -1, np.int32), np.zeros(most)
    children, value = np.zeros((most, 2), np.int32), np.zeros((most, columns))
    spans = np.empty((most, 3), np.int64)
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, count, 0
    gain, shuffled, left = np.zeros(width), np.arange(width), np.zeros(columns)
    goes_left, spare = np.zeros(len(weight), np.uint8), np.empty(count + 1, np.uint32)
    node_of = np.full(len(weight), -1, np.int32)
    node, nodes = 0, 1
    while node < nodes:
        start, end, level = spans[node, 0], spans[node, 1], spans[node, 2]
        sums, mass, mixed, first = value[node], 0.0, False, order[0, start]
        for row in order[0, start:end]:
            sums[column[row]] += amount[row]
            mass += weight[row]
            node_of[row] = node
            mixed |= column[row] != column[first]
            mixed |= amount[row] * weight[first] != amount[first] * weight[row]

        totals = Node(column, amount, weight, sums, mass, left, entropy)
        best, tried = -np.inf, 0
        for draw in range(width if mixed and level < depth and end - start >= min_split else 0):
            state = state * _MULTIPLIER % _MODULUS
            pick = draw + state % (width - draw)
            shuffled[draw], shuffled[pick] = shuffled[pick], shuffled[draw]
            drawn, following = shuffled[draw], state * _MULTIPLIER % _MODULUS
            x, span = by_feature[drawn], order[drawn if len(order) == width else 0, start:end]
            if random_cuts:
                purity, cut = random_cut(x, span, totals, following / _MODULUS)
            else:
                if len(order) < width:
                    span = _sorted(span, x, all_orders[drawn], node_of, spare)
                purity, cut = best_cut(x, span, totals)
            if purity > best:
                best, feature[node], threshold[node] = purity, drawn, cut
            if purity > -np.inf:  # a constant feature is not counted
                state, tried = following, tried + 1
            if tried == features:
                break

        if feature[node] >= 0:
            gain[feature[node]] += best - purity_of(sums, mass, sums, mass, entropy)
            middle = start
            for row in order[0, start:end]:
                goes_left[row] = by_feature[feature[node], row] <= threshold[node]
                middle += goes_left[row]
            # Leaves need only their sums, which are taken in the first feature's order.
            for other in range(len(order) if level + 1 < depth else 1):
                _partition(order[other, start:end], goes_left, spare)
            for side in range(2):
                children[node, side] = nodes
                spans[nodes, 0], spans[nodes, 1] = (middle, end) if side else (start, middle)
                spans[nodes, 2] = level + 1
                nodes += 1
        sums /= mass
        node += 1
    return (feature, threshold, children, value), nodes, gain


@njit(cache=True)
def _sorted(
    span: np.ndarray, x: np.ndarray, everyone: np.ndarray, node_of: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """A node's rows in order of `x`: by insertion if few, else picked from all rows in order."""
    if len(span) ** 2 < 2 * len(everyone):
        for size, row in enumerate(span):
            place = size
            while place > 0 and x[row] < x[out[place - 1]]:
                out[place] = out[place - 1]
                place -= 1
            out[place] = row
    else:
        node, size = node_of[span[0]], 0
        for row in everyone:
            out[size] = row
            size += node_of[row] == node
    return out[: len(span)]


@njit(cache=True)
def _partition(span: np.ndarray, goes_left: np.ndarray, spare: np.ndarray) -> None:
    """Move the left rows to the front, in order. It has no branch, which would be mispredicted."""
    left = right = np.uint64(0)
    for row in span:
        span[left] = spare[right] = row
        left += np.uint64(goes_left[row])
        right += np.uint64(1 - goes_left[row])
    for place in range(right):
        span[left + np.uint64(place)] = spare[place]
