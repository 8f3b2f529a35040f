"""Shortest paths from the left edge of a cost image to its right edge, one row per column."""

import numpy as np
from numba import njit

from retinaflow.measure.oct.filters import edges, shift_columns, smooth

FILTER_MARGIN = 4  # rows that the edge filter needs on each side
ABOVE_AND_BELOW = np.array([[-1], [0], [1]])


def shortest_path(
    cost: np.ndarray,
    stiffness: float,
    margin: int = 0,
    reach: int = 3,
) -> np.ndarray:
    """Find the cheapest path across a cost image, by dynamic programming.

    Parameters
    ----------
    cost : (rows, columns) ndarray
        The cost of passing through each pixel.
    stiffness : float
        A step of d rows costs `stiffness` × d².
    margin : int
        So many rows at the top and at the bottom are not allowed.
    reach : int
        The greatest d.

    Returns
    -------
    (columns,) ndarray of int
        The path's row in each column.
    """
    columns = np.ascontiguousarray(cost[margin : len(cost) - margin].T, dtype=np.float32)
    return margin + _cheapest_rows(columns, np.float32(stiffness), reach)


@njit(cache=True, nogil=True)
def _cheapest_rows(cost: np.ndarray, stiffness: np.float32, reach: int) -> np.ndarray:
    width, height = cost.shape
    total = np.zeros_like(cost)
    for x in range(width):
        if x:
            for y in range(height):
                total[x, y] = total[x - 1, y]
            for d in range(1, min(reach, height - 1) + 1):
                toll = np.float32(stiffness * d * d)
                for here, before in ((total[x, d:], total[x - 1]), (total[x], total[x - 1, d:])):
                    for y in range(height - d):
                        here[y] = min(here[y], before[y] + toll)
        least = np.float32(np.inf)
        for y in range(height):
            total[x, y] += cost[x, y]
            least = min(least, total[x, y])
        for y in range(height):
            total[x, y] -= least  # keeps the sums small, and so exact

    rows = np.empty(width, np.int64)
    for x in range(width - 1, -1, -1):
        best = np.inf
        for y in range(height):
            d = rows[x + 1] - y if x < width - 1 else 0
            if abs(d) <= reach and total[x, y] + stiffness * d * d < best:
                best, rows[x] = total[x, y] + stiffness * d * d, y
    return rows


def refine(
    image: np.ndarray,
    line: np.ndarray,
    sign: int,
    span: int,
    stiffness: float,
    across: float = 1.0,
    down: float = 1.0,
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
    across, down : float
        The standard deviations of the blur along the line, in columns, and across it, in rows.

    Returns
    -------
    (columns,) ndarray
        The edge's fractional rows.
    """
    margin = span + FILTER_MARGIN
    cost = -sign * edges(shift_columns(image, line - margin, 2 * margin + 1), across, down)
    rows = shortest_path(cost, stiffness, FILTER_MARGIN)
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
    up, here, down = cost[np.clip(rows + ABOVE_AND_BELOW, 0, len(cost) - 1), columns]
    return rows + np.clip((up - down) / np.maximum(2 * (up + down - 2 * here), 1e-6), -0.5, 0.5)
