"""Where to cut a node of a decision tree on one feature.

A node's purity is minus its weighted impurity, but for a constant that no cut changes.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

# For code that makes no array. Counting references to those that it reads would only slow it.
compiled_in_place = njit(cache=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]


class Node(NamedTuple):
    """A row adds its whole `amount` to one `column` of its node's `sums`."""

    column: np.ndarray  # (rows,)
    amount: np.ndarray  # (rows,)
    sums: np.ndarray  # (columns,)
    left: np.ndarray  # (columns,): room for the sums of a cut's left side
    n_log_n: np.ndarray  # of each count of rows, if impurity is entropy; empty if it is Gini's


@compiled_in_place
def best_cut(x: np.ndarray, span: np.ndarray, node: Node) -> tuple[float, float]:
    """Try every cut between two values, as CART does (Breiman et al. 1984).

    Parameters
    ----------
    x : (rows,) array
        The feature.
    span : int array
        The node's rows, in ascending order of `x`.
    node : Node

    Returns
    -------
    purity : float
        Of both sides together, or -inf if the feature is constant.
    threshold : float
    """
    column, amount, _, left, _ = node
    left.fill(0)
    best, size = -np.inf, 1
    for place in range(1, len(span) if x[span[0]] < x[span[-1]] else 0):
        row = span[place - 1]
        left[column[row]] += amount[row]
        if x[span[place]] > x[row]:
            purity = purity_of(node, place, len(span) - place)
            if purity > best:
                best, size = purity, place
    return best, halfway(x[span[size - 1]], x[span[size]])


@compiled_in_place
def random_cut(x: np.ndarray, span: np.ndarray, node: Node, share: float) -> tuple[float, float]:
    """As `best_cut`, for the one cut at a `share` of the range. `span` may be in any order."""
    column, amount, _, left, _ = node
    low, high = np.inf, -np.inf
    for row in span:
        low, high = min(low, x[row]), max(high, x[row])
    cut = low + (high - low) * share
    cut = cut if cut < high else low
    left.fill(0)
    size = 0
    for row in span:
        left[column[row]] += amount[row] * (x[row] <= cut)
        size += x[row] <= cut
    return purity_of(node, size, len(span) - size) if low < high else -np.inf, cut


@njit(inline="always", error_model="numpy")
def purity_of(node: Node, left_rows: int, right_rows: int) -> float:
    """Of both sides of the cut that `node.left` holds. The right side may be empty."""
    _, _, sums, left, n_log_n = node
    on_left = on_right = 0.0
    if len(n_log_n):
        for index in range(len(sums)):
            on_left += n_log_n[left[index]]
            on_right += n_log_n[np.uint32(sums[index] - left[index])]
        return on_left - n_log_n[np.uint32(left_rows)] + (on_right - n_log_n[np.uint32(right_rows)])
    for index in range(len(sums)):
        on_left += np.float64(left[index]) ** 2
        on_right += np.float64(sums[index] - left[index]) ** 2
    return on_left / left_rows + on_right / max(right_rows, 1)


@compiled_in_place
def halfway(below: float, above: float) -> float:
    """The threshold between two values. It is under `above` even where no float lies between."""
    middle = (below + above) / 2
    return middle if middle < above else below


@njit(inline="always")
def first_greatest(values: np.ndarray) -> int:
    """`argmax`, without a branch to mispredict."""
    first, greatest = 0, values[0]
    for place in range(1, len(values)):
        first += (place - first) * (values[place] > greatest)
        greatest = max(greatest, values[place])
    return first
