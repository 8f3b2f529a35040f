"""Shortest paths from the left edge of a cost image to its right edge, one row per column."""

from typing import NamedTuple

import numpy as np
from numba import njit

from retinaflow.measure.oct.filters import edges, shift_columns, smooth

FORBIDDEN = 1e4  # the cost of a pixel or step that is not allowed
COST_CAP = 10  # keeps a column in which nothing is allowed from swamping the others
# The cost of each row by which a layer is thicker than usual: low enough for a swollen layer, and
# high enough not to skip a healthy one.
STRAIN = 0.004
FILTER_MARGIN = 4  # rows that the edge filter needs on each side


def shortest_path(
    cost: np.ndarray,
    stiffness: float,
    guide: np.ndarray | float = 0.0,
    top: np.ndarray | float = 0.0,
    bottom: np.ndarray | float = np.inf,
    reach: int = 3,
) -> np.ndarray:
    """Find the cheapest path across a cost image, by dynamic programming.

    Parameters
    ----------
    cost : (rows, columns) ndarray
        The cost of passing through each pixel.
    stiffness : float
        A step that differs by d rows from the guide's step costs `stiffness` × d².
    guide : (columns,) ndarray or float
        A line whose slope is free of cost.
    top, bottom : (columns,) ndarray or float
        The first and last row allowed. Where this band moves faster than `reach`, the path jumps
        with it.
    reach : int
        The greatest d.

    Returns
    -------
    (columns,) ndarray of int
        The path's row in each column.
    """
    height, width = cost.shape
    first = np.clip(np.ceil(np.full(width, top)), 0, height - 1).astype(np.int64)
    last = np.clip(np.floor(np.full(width, bottom)), first, height - 1).astype(np.int64)
    steps = np.diff(np.rint(np.full(width, guide))).astype(np.int64)
    columns = np.ascontiguousarray(cost.T, dtype=np.float32)
    return _cheapest_rows(columns, first, last, steps, np.float32(stiffness), reach)


@njit(cache=True)
def _cheapest_rows(
    cost: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    steps: np.ndarray,
    stiffness: np.float32,
    reach: int,
) -> np.ndarray:
    width = len(cost)
    total = np.empty_like(cost)
    for x in range(width):
        for y in range(first[x], last[x] + 1):
            total[x, y] = FORBIDDEN if x else 0
        for d in range(-reach, reach + 1 if x else -reach):
            shift, toll = steps[x - 1] + d, np.float32(stiffness * d * d)
            start = max(first[x], first[x - 1] + shift)
            count = max(min(last[x], last[x - 1] + shift) + 1 - start, 0)
            here, before = total[x, start:], total[x - 1, start - shift :]
            for i in range(count):
                here[i] = min(here[i], before[i] + toll)
        least = np.float32(np.inf)
        for y in range(first[x], last[x] + 1):
            total[x, y] += cost[x, y]
            least = min(least, total[x, y])
        for y in range(first[x], last[x] + 1):
            total[x, y] -= least

    rows = np.empty(width, np.int64)
    for x in range(width - 1, -1, -1):
        best = np.inf
        for y in range(first[x], last[x] + 1):
            d = rows[x + 1] - steps[x] - y if x < width - 1 else 0
            value = total[x, y] + (stiffness * d * d if abs(d) <= reach else FORBIDDEN)
            if value < best:
                best, rows[x] = value, y
    return rows


@njit(cache=True)
def _cost_from_above(cost: np.ndarray, least: np.ndarray, most: int) -> np.ndarray:
    """For each pixel, the cheapest place in its column for a boundary above it.

    The gap is at least `least` (columns,) rows, and each row past `most` costs `STRAIN`.
    """
    height, width = cost.shape
    result = np.full((height, width), FORBIDDEN, np.float32)
    strained = np.full(width, FORBIDDEN, np.float32)
    for y in range(height):
        here = result[y]
        if y >= most:
            for x in range(width):
                strained[x] = here[x] = min(strained[x] + np.float32(STRAIN), cost[y - most, x])
        for gap in range(min(most, y + 1)):
            above = cost[y - gap]
            for x in range(width):
                here[x] = min(here[x], above[x] if gap >= least[x] else np.float32(FORBIDDEN))
    return result


def _cost_from_below(cost: np.ndarray, least: np.ndarray, most: int) -> np.ndarray:
    """As `_cost_from_above`, for a boundary below."""
    return _cost_from_above(np.ascontiguousarray(cost[::-1]), least, most)[::-1]


class Link(NamedTuple):
    """One boundary of a stack.

    Attributes
    ----------
    cost : (rows, columns) ndarray
        The cost of passing through each pixel.
    least : (columns,) ndarray or float
        The least gap to the boundary above, in rows.
    most : int
        The usual greatest gap. Each further row costs `STRAIN`.
    guide : (columns,) ndarray or float
        A line whose slope is free of cost.
    """

    cost: np.ndarray
    least: np.ndarray | float = 0.0
    most: int = 0
    guide: np.ndarray | float = 0.0


def trace_stack(stack: list[Link], order: list[int], stiffness: float) -> list[np.ndarray]:
    """Trace boundaries that lie one under another.

    Edges alone cannot tell one layer from the next. So a pixel's cost includes the best that its
    column can then do for all the other boundaries, given those that are already found.

    Parameters
    ----------
    stack : list of Link
        The boundaries from the top down, with costs of one shape.
    order : list of int
        Their indices, in the order in which to trace them.
    stiffness : float
        As in `shortest_path`.

    Returns
    -------
    list of (columns,) ndarray
        Each boundary's fractional rows, in the order of `stack`.
    """
    height, width = stack[0].cost.shape
    costs = [link.cost.astype(np.float32) for link in stack]
    gaps = [(np.full(width, np.rint(link.least), np.int32), link.most) for link in stack]
    found: dict[int, np.ndarray] = {}
    for k in order:
        start = max((j for j in found if j < k), default=0)
        stop = min((j for j in found if j > k), default=len(stack) - 1)
        above = below = np.zeros((height, width), np.float32)
        for j in range(start, k):
            above = _cost_from_above(costs[j] + above, *gaps[j + 1])
        for j in range(stop, k, -1):
            below = _cost_from_below(costs[j] + below, *gaps[j])
        total = costs[k] + above + below
        rows = shortest_path(
            np.minimum(total - total.min(axis=0), COST_CAP), stiffness, stack[k].guide
        )
        found[k] = between_rows(costs[k], rows)
        costs[k] = np.full((height, width), FORBIDDEN, np.float32)
        costs[k][rows, np.arange(width)] = 0
    return [found[k] for k in range(len(stack))]


def refine(
    image: np.ndarray, line: np.ndarray, sign: int, span: int, stiffness: float, across: float = 1.0
) -> np.ndarray:
    """Move a line onto the nearest edge of a picture.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The picture.
    line : (columns,) ndarray
        The line's rows.
    sign : int
        +1 for an edge that gets brighter downwards, -1 for one that gets darker.
    span : int
        The greatest move, in rows.
    stiffness : float
        As in `shortest_path`.
    across : float
        The standard deviation, in columns, of the blur along the line.

    Returns
    -------
    (columns,) ndarray
        The edge's fractional rows.
    """
    margin = span + FILTER_MARGIN
    cost = -sign * edges(shift_columns(image, line - margin, 2 * margin + 1), across)
    rows = shortest_path(cost, stiffness, top=FILTER_MARGIN, bottom=margin + span)
    return smooth(line - margin + between_rows(cost, rows), across)


def between_rows(cost: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Place a path between rows, at the lowest point of a parabola through its cost.

    Parameters
    ----------
    cost : (rows, columns) ndarray
        The cost image.
    rows : (columns,) ndarray of int
        The path.

    Returns
    -------
    (columns,) ndarray
        The path, moved by at most half a row.
    """
    columns = np.arange(len(rows))
    up, here, down = (cost[np.clip(rows + d, 0, len(cost) - 1), columns] for d in (-1, 0, 1))
    return rows + np.clip((up - down) / np.maximum(2 * (up + down - 2 * here), 1e-6), -0.5, 0.5)
