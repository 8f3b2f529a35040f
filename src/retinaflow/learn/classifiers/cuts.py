"""Where to cut a node of a decision tree on one feature.

A node's purity is minus its weighted impurity, but for a constant that no cut changes.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

# A call would count references to each array, which costs more than a small node's cuts.
_inlined = njit(inline="always", error_model="numpy")

_LEAST_MASS = 1e-12  # of the node's, for a side whose own is lost in rounding


class Node(NamedTuple):
    """A row adds its `amount` to one `column` of its node's `sums`, and `weight` to `mass`."""

    column: np.ndarray  # (rows,)
    amount: np.ndarray  # (rows,)
    weight: np.ndarray  # (rows,)
    sums: np.ndarray  # (columns,)
    mass: float
    left: np.ndarray  # (columns,): room for the sums of a cut's left side
    entropy: bool  # whether impurity is entropy; if not, it is Gini's


@_inlined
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
    column, amount, weight, sums, mass, left, entropy = node
    left[:] = 0
    best, size, left_mass = -np.inf, 1, 0.0
    for place in range(1, len(span) if x[span[0]] < x[span[-1]] else 0):
        row = span[place - 1]
        left[column[row]] += amount[row]
        left_mass += weight[row]
        if x[span[place]] > x[row]:
            purity = purity_of(sums, mass, left, left_mass, entropy)
            if purity > best:
                best, size = purity, place
    below, above = x[span[size - 1]], x[span[size]]
    halfway = (below + above) / 2
    return best, halfway if halfway < above else below


@_inlined
def random_cut(x: np.ndarray, span: np.ndarray, node: Node, share: float) -> tuple[float, float]:
    """As `best_cut`, for the one cut at a `share` of the range. `span` may be in any order."""
    column, amount, weight, sums, mass, left, entropy = node
    low, high = np.inf, -np.inf
    for row in span:
        low, high = min(low, x[row]), max(high, x[row])
    cut = low + (high - low) * share
    cut = cut if cut < high else low
    left[:], left_mass = 0, 0.0
    for row in span:
        left[column[row]] += amount[row] * (x[row] <= cut)
        left_mass += weight[row] * (x[row] <= cut)
    return purity_of(sums, mass, left, left_mass, entropy) if low < high else -np.inf, cut


@_inlined
def purity_of(
    sums: np.ndarray, mass: float, left: np.ndarray, left_mass: float, entropy: bool
) -> float:
    """Of both sides of a cut, from the sums (columns,) and mass of the node and its left side."""
    right_mass = max(mass - left_mass, _LEAST_MASS * mass)
    on_left = on_right = 0.0
    for index in range(len(sums)):
        on_left += _term(left[index], left_mass, entropy)
        on_right += _term(sums[index] - left[index], right_mass, entropy)
    return on_left / left_mass + on_right / right_mass


@_inlined
def _term(amount: float, mass: float, entropy: bool) -> float:
    if not entropy:
        return amount * amount
    return mass * amount * np.log(amount / mass) if amount > 0 else 0.0
