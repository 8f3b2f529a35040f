"""A grower of single decision trees, and the one way to store and evaluate any trees.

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

_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407  # of Knuth's random numbers
_ONE_ROOT = np.zeros(1, np.int64)
_ABREAST = 16
_SHARES = 2**31  # the steps between 0 and 1 at which a random cut may fall


class Grower:
    """Grows any number of trees on the same rows, whose features are sorted only once.

    Gini impurity is the variance of one-hot classes, so one criterion serves both uses: each row
    adds an amount to one column of its node's sums. With `regress` that is its class's number.
    """

    def __init__(self, rows: Rows, regress: bool = False) -> None:
        self.by_feature = np.ascontiguousarray(rows.x.T)
        self.column = (np.zeros_like(rows.y) if regress else rows.y).astype(np.uint32)
        self.amount = (rows.y if regress else np.ones_like(rows.y)).astype(np.uint32)
        self.columns = 1 if regress else rows.classes
        self.random = np.random.default_rng(rows.seed)

    @cached_property
    def order(self) -> np.ndarray:
        """The row numbers (features, rows) in ascending order of each feature."""
        return np.argsort(self.by_feature, axis=1).astype(np.uint32)

    def grow(
        self,
        train: np.ndarray | None = None,
        depth: int | None = None,
        features: int | None = None,
        min_split: int = 2,
        entropy: bool = False,
        random_cuts: bool = False,
        trees: int = 1,
    ) -> list[Arrays]:
        """Grow trees (Breiman et al. 1984).

        Parameters
        ----------
        train : (rows,) bool array, optional
            The rows to grow them on. By default, all.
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
        trees : int
            How many. They differ only in what is drawn at random.

        Returns
        -------
        list of dicts of arrays
            Each tree, with `importance` (features,): each one's share of the fall in impurity.
        """
        train = np.ones(len(self.column), bool) if train is None else train
        order = np.arange(len(train), dtype=np.uint32)[None] if random_cuts else self.order
        counts = np.arange(len(train) + 1 if entropy else 0)
        grown = _grow_each(
            self.by_feature,
            _keep(order, train),
            Node(
                self.column,
                self.amount,
                np.zeros(self.columns, np.uint32),
                np.zeros(self.columns, np.uint32),
                counts * np.log(counts.clip(min=1)),
            ),
            depth or UNLIMITED,
            features or len(self.by_feature),
            min_split,
            random_cuts,
            self.random.integers(2**63, size=trees),
        )
        return [as_tree(*tree) for tree in grown]


def as_tree(nodes: tuple[np.ndarray, ...], importance: np.ndarray) -> Arrays:
    """One tree, from its `NODE_ARRAYS`."""
    return dict(zip(NODE_ARRAYS, nodes, strict=True), roots=_ONE_ROOT, importance=importance)


def join(trees: list[Arrays]) -> Arrays:
    """Single trees as one set of arrays."""
    joined = {name: np.concatenate([tree[name] for tree in trees]) for name in NODE_ARRAYS}
    return joined | {"roots": np.cumsum([0] + [len(tree["feature"]) for tree in trees[:-1]])}


def total(trees: Arrays, x: np.ndarray) -> np.ndarray:
    """The leaves that `x` (rows, features) reaches, summed as (rows, classes)."""
    sums = np.zeros((len(x), trees["value"].shape[1]))
    add_values(trees, x, np.arange(len(x), dtype=np.uint32), sums)
    return sums


def add_values(trees: Arrays, x: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    """Add the `total` of some `rows` of `x`, given as uint32, to those rows of `sums`."""
    _add_values(tuple([trees[name] for name in NODE_ARRAYS]), trees["roots"], x, rows, sums)


def average(trees: Arrays, x: np.ndarray) -> np.ndarray:
    """The mean over trees, (rows, classes), of the leaves that `x` (rows, features) reaches."""
    return total(trees, x) / len(trees["roots"])


@njit(inline="always")
def random_below(limit: int, state: int) -> tuple[int, int]:
    """A random whole number from 0 up to `limit`, and the generator's next state."""
    bits = np.uint64(state) * np.uint64(_MULTIPLIER) + np.uint64(_INCREMENT)
    drawn = (bits >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32)
    return int(np.int64(drawn)), int(np.int64(bits))


@njit(cache=True)
def _add_values(
    nodes: tuple, roots: np.ndarray, x: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    """`_ABREAST` rows go down together, since one alone would wait for each step to end."""
    feature, threshold, children, value = nodes
    reached = np.empty(_ABREAST, np.uint32)
    for tree, root in enumerate(roots):
        # A leaf leads to itself, so that no step has a branch to mispredict.
        end = roots[tree + 1] if tree + 1 < len(roots) else len(feature)
        read, following = np.empty(end - root, np.uint32), np.empty((end - root, 2), np.uint32)
        for node in range(end - root):
            leaf = feature[root + node] < 0
            read[node] = feature[root + node] + leaf
            for side in range(2):
                following[node, side] = children[root + node, side] * (1 - leaf) + node * leaf
        cuts, leaves = threshold[root:end], value[root:end]
        for first in range(0, len(rows), _ABREAST):
            block, moved = rows[first : first + _ABREAST], 1
            reached[:] = 0
            while moved:
                moved = 0
                for place in range(len(block)):
                    here = reached[place]
                    way = np.uint32(x[block[place], read[here]] > cuts[here])
                    reached[place] = following[here, way]
                    moved |= reached[place] ^ here
            for column in range(value.shape[1]):
                for place in range(len(block)):
                    sums[block[place], column] += leaves[reached[place], column]


@njit(cache=True)
def _keep(order: np.ndarray, train: np.ndarray) -> np.ndarray:
    """`order` with the rows in `train` alone."""
    count = train.sum()
    kept = np.empty(len(order) * count + 1, np.uint32)
    end = 0
    for row in order.ravel():
        kept[end] = row
        end += train[row]
    return kept[:-1].reshape(len(order), count)


@njit(cache=True)
def _grow_each(
    by_feature: np.ndarray,
    order: np.ndarray,
    totals: Node,
    depth: int,
    features: int,
    min_split: int,
    random_cuts: bool,
    seeds: np.ndarray,
) -> list[tuple[tuple[np.ndarray, ...], np.ndarray]]:
    """In one call, since handing over the arguments takes as long as growing a small tree."""
    return [
        _grow(by_feature, order.copy(), totals, depth, features, min_split, random_cuts, seed)
        for seed in seeds
    ]


@njit(error_model="numpy")
def _grow(
    by_feature: np.ndarray,
    order: np.ndarray,
    totals: Node,
    depth: int,
    features: int,
    min_split: int,
    random_cuts: bool,
    state: int,
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """Grow breadth first. A node's rows are a span of `order`.

    That has a sorted row for every feature, or for random cuts one row in any order.
    """
    column, amount, sums = totals.column, totals.amount, totals.sums
    width, count = len(by_feature), order.shape[1]
    most = 2 * min(count, 2 ** min(depth, 30))
    feature, threshold = np.full(most, -1, np.int32), np.zeros(most)
    children, value = np.zeros((most, 2), np.int32), np.zeros((most, len(sums)))
    spans = np.empty((most, 3), np.int64)
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, count, 0
    gain, shuffled = np.zeros(width), np.arange(width)
    goes_left, spare = np.zeros(len(column), np.uint8), np.empty(count + 1, np.uint32)
    node, nodes = 0, 1
    while node < nodes:
        start, end, level = spans[node, 0], spans[node, 1], spans[node, 2]
        sums[:], mixed, first = 0, False, order[0, start]
        for row in order[0, start:end]:
            sums[column[row]] += amount[row]
            mixed |= (column[row] != column[first]) | (amount[row] != amount[first])
        for index in range(len(sums)):
            value[node, index] = sums[index] / (end - start)

        best, tried = -np.inf, 0
        for draw in range(width if mixed and level < depth and end - start >= min_split else 0):
            pick, state = random_below(width - draw, state)
            shuffled[draw], shuffled[draw + pick] = shuffled[draw + pick], shuffled[draw]
            drawn = shuffled[draw]
            if random_cuts:
                step, state = random_below(_SHARES, state)
                span = order[0, start:end]
                purity, cut = random_cut(by_feature[drawn], span, totals, step / _SHARES)
            else:
                purity, cut = best_cut(by_feature[drawn], order[drawn, start:end], totals)
            if purity > best:
                best, feature[node], threshold[node] = purity, drawn, cut
            tried += purity > -np.inf  # a constant feature is not counted
            if tried == features:
                break

        if feature[node] >= 0:
            totals.left[:] = sums
            gain[feature[node]] += best - purity_of(totals, end - start, 0)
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
        node += 1
    tree = feature[:nodes].copy(), threshold[:nodes].copy(), children[:nodes].copy()
    return (*tree, value[:nodes].copy()), gain / (gain.sum() or 1)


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
