"""Curves and masks from a person's points: (x, y), from 0 at the middle of the top left pixel."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

SHORTEST_STRETCH = 5  # neighbouring columns; fewer are clicks that fell close together


def curve_through(points: ArrayLike, width: int) -> np.ndarray:
    """Join points by a smooth curve that overshoots none of them.

    Parameters
    ----------
    points : (N, 2) array_like
        In any order. Of several in one column, the last counts.
    width : int
        Columns of the picture.

    Returns
    -------
    (width,) ndarray
        The curve's row in each column between the outermost points, and NaN beyond them.

    References
    ----------
    Fritsch and Butland (1984), A method for constructing local monotone piecewise
    cubic interpolants.
    """
    from scipy.interpolate import PchipInterpolator

    x, y = np.asarray(points, float)[::-1].T
    x, latest = np.unique(np.rint(x), return_index=True)
    columns = np.arange(width)
    if len(x) == 1:
        return np.where(columns == x, y[latest], np.nan)
    return PchipInterpolator(x, y[latest], extrapolate=False)(columns)


def join_points(line: np.ndarray) -> np.ndarray:
    """Fill the gaps beside the lone points of a boundary that is given in some columns.

    Parameters
    ----------
    line : (width,) ndarray
        Rows, with NaN where none is given and infinity where there is no retina.

    Returns
    -------
    (width,) ndarray
        The same, with `curve_through` in each gap that has a lone point at either end. A gap
        between two whole stretches stays, and so does one beside a column without retina.
    """
    given = np.flatnonzero(~np.isnan(line))
    runs = np.split(given, np.flatnonzero(np.diff(given) > 1) + 1)
    gaps = [
        slice(left[-1] + 1, right[0])
        for left, right in pairwise(runs)
        if min(len(left), len(right)) < SHORTEST_STRETCH
        and np.isfinite(line[[left[-1], right[0]]]).all()
    ]
    if not gaps:
        return line
    known = np.flatnonzero(np.isfinite(line))
    curve, joined = curve_through(np.column_stack([known, line[known]]), len(line)), line.copy()
    for gap in gaps:
        joined[gap] = curve[gap]
    return joined


def move_boundary(lines: np.ndarray, number: int, curve: np.ndarray) -> None:
    """Lay one boundary on a curve, in place, and push the others aside so that none crosses it.

    Parameters
    ----------
    lines : (boundaries, width) ndarray
        Rows, from the top boundary down. NaN where none is given, and infinity without a retina.
    number : int
        The boundary to move.
    curve : (width,) ndarray
        Its new rows, with NaN where it stays.
    """
    moved = np.isfinite(curve)
    part = np.where(np.isinf(lines[:, moved]), np.nan, lines[:, moved])
    part[:number] = np.minimum(part[:number], curve[moved])
    part[number] = curve[moved]
    part[number + 1 :] = np.maximum(part[number + 1 :], curve[moved])
    lines[:, moved] = part


def brush_stroke(
    points: ArrayLike, radius: tuple[float, float], shape: tuple[int, ...]
) -> np.ndarray:
    """Find the pixels that an elliptic brush covers on its way through the points.

    Parameters
    ----------
    points : (N, 2) array_like
        The brush's path.
    radius : (float, float)
        Its half-width and half-height in pixels, which differ where pixels are not square.
    shape : (int, int)
        Rows and columns of the picture.

    Returns
    -------
    (rows, columns) ndarray of bool
    """
    covered = np.zeros(shape[:2], bool)
    path, reach = np.asarray(points, float), np.array(radius)
    for start, end in zip(path, [*path[1:], path[-1]], strict=True):
        left, top = np.floor(np.minimum(start, end) - reach).clip(0).astype(int)
        right, bottom = (
            np.ceil(np.maximum(start, end) + reach + 1).clip(0, shape[1::-1]).astype(int)
        )
        # In units of the radius, a pixel is covered if it lies within 1 of the segment.
        x, y = (
            (np.arange(left, right) - start[0]) / reach[0],
            (np.arange(top, bottom)[:, None] - start[1]) / reach[1],
        )
        dx, dy = (end - start) / reach
        along = np.clip((x * dx + y * dy) / max(dx**2 + dy**2, 1e-12), 0, 1)
        covered[top:bottom, left:right] |= (x - along * dx) ** 2 + (y - along * dy) ** 2 <= 1
    return covered


def enclosed(points: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Find the pixels whose middles lie inside a polygon.

    Parameters
    ----------
    points : (N, 2) array_like
        Its corners. The last is joined to the first.
    shape : (int, int)
        Rows and columns of the picture.

    Returns
    -------
    (rows, columns) ndarray of bool
    """
    from skimage.draw import polygon2mask

    return polygon2mask(shape[:2], np.asarray(points, float)[:, ::-1])


def mask_from_runs(runs: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Find the pixels that vertical runs cover.

    Parameters
    ----------
    runs : (N, 3) array_like
        Each run's column, its first row, and the row under its last. They may reach outside.
    shape : (int, int)
        Rows and columns of the picture.

    Returns
    -------
    (rows, columns) ndarray of bool
    """
    covered = np.zeros(shape[:2], bool)
    for x, top, bottom in np.reshape(runs, (-1, 3)).tolist():
        covered[top:bottom, x : x + 1] = True
    return covered
