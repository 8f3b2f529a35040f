"""One grower of decision trees, and one way to store and evaluate them.

Trees are arrays over their nodes: `feature` (-1 at a leaf), `threshold`, `children` (the first
takes values up to the threshold) and `value`. `roots` gives each tree's first node, from which
its children are counted.
"""

import numpy as np
from numba import njit

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers.rows import Rows

UNLIMITED = 2**31 - 1
NODE_ARRAYS = ("feature", "threshold", "children", "value")


class Grower:
    """Grows any number of trees on the same rows, whose features are sorted only once.

    Gini impurity is the variance of one-hot classes, so one criterion serves both uses: each row
    adds an amount to one column of its node's sums. With `regress` that is its class's number.
    """

    def __init__(self, rows: Rows, regress: bool = False) -> None:
        self.by_feature = np.ascontiguousarray(rows.x.T)
        self.order = np.argsort(self.by_feature, axis=1, kind="stable").astype(np.uint32)
        self.column = (np.zeros_like(rows.y) if regress else rows.y).astype(np.uint32)
        self.target = rows.y.astype(float) if regress else np.ones(len(rows.y))
        self.columns = 1 if regress else rows.classes
        self.random = np.random.default_rng(rows.seed)

    def grow(
        self,
        weight: np.ndarray | None = None,
        depth: int | None = None,
        features: int | None = None,
        min_split: int = 2,
        entropy: bool = False,
        random_cuts: bool = False,
    ) -> Arrays:
        """A tree on the rows of positive weight, trying `features` random features per split."""
        weight = np.ones(len(self.target)) if weight is None else weight
        *nodes, gain = _grow(
            self.by_feature,
            _keep(self.order, weight),
            (self.column, weight, weight * self.target),
            self.columns,
            depth or UNLIMITED,
            features or UNLIMITED,
            min_split,
            entropy,
            random_cuts,
            int(self.random.integers(1, UNLIMITED)),
        )
        tree = dict(zip(NODE_ARRAYS, nodes, strict=True))
        return tree | {"roots": np.zeros(1, np.int64), "importance": gain / (gain.sum() or 1)}


def join(trees: list[Arrays]) -> Arrays:
    """Single trees as one set of arrays."""
    joined = {name: np.concatenate([tree[name] for tree in trees]) for name in NODE_ARRAYS}
    return joined | {"roots": np.cumsum([0] + [len(tree["feature"]) for tree in trees[:-1]])}


def total(trees: Arrays, x: np.ndarray, depth: int = UNLIMITED) -> np.ndarray:
    """The sum over trees, cut off at `depth`, of the values that each row reaches."""
    feature, threshold, children, value = (trees[name] for name in NODE_ARRAYS)
    return _total(feature, threshold, children, value, trees["roots"], x, depth)


def average(trees: Arrays, x: np.ndarray) -> np.ndarray:
    return total(trees, x) / len(trees["roots"])


@njit(cache=True)
def _total(
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
    roots: np.ndarray,
    x: np.ndarray,
    depth: int,
) -> np.ndarray:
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
    order: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    columns: int,
    depth: int,
    features: int,
    min_split: int,
    entropy: bool,
    random_cuts: bool,
    state: int,
) -> tuple[np.ndarray, ...]:
    """Grow breadth first. A node's rows are a span of `order`, sorted for every feature."""
    column, weight, amount = rows
    width, count = order.shape
    most = 2 * min(count, 2 ** min(depth, 30))
    feature, threshold = np.full(most, -1, np.int32), np.zeros(most)
    children, value = np.zeros((most, 2), np.int32), np.zeros((most, columns))
    spans = np.empty((most, 3), np.int64)
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, count, 0
    gain, shuffled, left = np.zeros(width), np.arange(width), np.zeros(columns)
    goes_left, spare = np.zeros(len(weight), np.uint8), np.empty(count, np.uint32)
    node, nodes = 0, 1
    while node < nodes:
        start, end, level = spans[node, 0], spans[node, 1], spans[node, 2]
        sums, mass, mixed, first = value[node], 0.0, False, order[0, start]
        for row in order[0, start:end]:
            sums[column[row]] += amount[row]
            mass += weight[row]
            mixed |= column[row] != column[first]
            mixed |= amount[row] * weight[first] != amount[first] * weight[row]

        best, middle, tried = -np.inf, 0, 0
        for draw in range(width if mixed and level < depth and end - start >= min_split else 0):
            state = state * 48271 % UNLIMITED  # Park and Miller's generator
            pick = draw + state % (width - draw)
            shuffled[draw], shuffled[pick] = shuffled[pick], shuffled[draw]
            x, span = by_feature[shuffled[draw]], order[shuffled[draw], start:end]
            low, high = x[span[0]], x[span[-1]]
            if low == high:
                continue
            state = state * 48271 % UNLIMITED
            cut = low + (high - low) * state / UNLIMITED if random_cuts else np.nan
            purity, size, cut = _best_cut(x, span, rows, sums, mass, left, entropy, cut)
            if purity > best:
                best, middle = purity, start + size
                feature[node], threshold[node] = shuffled[draw], cut
            tried += 1
            if tried == features:
                break

        if feature[node] >= 0:
            gain[feature[node]] += best - _purity(sums, mass, entropy)
            for place in range(start, end):
                goes_left[order[feature[node], place]] = place < middle
            # Leaves need only their sums, which are taken in the first feature's order.
            for other in range(width if level + 1 < depth else 1):
                _partition(order[other, start:end], goes_left, spare)
            for side in range(2):
                children[node, side] = nodes
                spans[nodes, 0], spans[nodes, 1] = (middle, end) if side else (start, middle)
                spans[nodes, 2] = level + 1
                nodes += 1
        for index in range(columns):
            sums[index] /= mass
        node += 1
    return (
        feature[:nodes].copy(),
        threshold[:nodes].copy(),
        children[:nodes].copy(),
        value[:nodes].copy(),
        gain,
    )


@njit(cache=True, error_model="numpy")
def _best_cut(
    x: np.ndarray,
    span: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    sums: np.ndarray,
    mass: float,
    left: np.ndarray,
    entropy: bool,
    cut: float,
) -> tuple[float, int, float]:
    """The purity, rows to the left and threshold of the best cut, or of `cut` unless it is NaN."""
    column, weight, amount = rows
    left[:] = 0
    best, size, left_mass = -np.inf, 1, 0.0
    for place in range(1, len(span)):
        row = span[place - 1]
        left[column[row]] += amount[row]
        left_mass += weight[row]
        if x[span[place]] == x[row] or x[span[place]] <= cut:
            continue
        right_mass = max(mass - left_mass, 1e-12 * mass)
        on_left = on_right = 0.0
        for index in range(len(sums)):
            on_left += _term(left[index], left_mass, entropy)
            on_right += _term(sums[index] - left[index], right_mass, entropy)
        purity = on_left / left_mass + on_right / right_mass
        if not np.isnan(cut):
            return purity, place, cut
        if purity > best:
            best, size = purity, place
    below, above = x[span[size - 1]], x[span[size]]
    halfway = (below + above) / 2
    return best, size, halfway if halfway < above else below


@njit(cache=True, error_model="numpy")
def _term(amount: float, mass: float, entropy: bool) -> float:
    if not entropy:
        return amount * amount
    return mass * amount * np.log(amount / mass) if amount > 0 else 0.0


@njit(cache=True, error_model="numpy")
def _purity(sums: np.ndarray, mass: float, entropy: bool) -> float:
    """Minus a node's weighted impurity, but for a constant that no split changes."""
    terms = 0.0
    for amount in sums:
        terms += _term(amount, mass, entropy)
    return terms / mass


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
