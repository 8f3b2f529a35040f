"""Shortest paths from the left edge of a cost image to its right edge, one row per column."""

import numpy as np
from numba import njit

from retinaflow.measure.oct.filters import edges, shift_columns, smooth

FORBIDDEN = 1e4  # the cost of a pixel or step that is not allowed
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
