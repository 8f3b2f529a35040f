"""The pattern, order and distance of B-scans, from where they lie on the fundus."""

from typing import NamedTuple

import numpy as np

from retinaflow.measure.oct.raster import Raster

# Patterns that are no raster, worded to follow "The B-scans".
STAR = "form a star or a cross"
CIRCLE = "are circles"
REPEATED = "lie on one line"
UNEVEN = "are not evenly spaced"
SCATTERED = "do not form a raster"

# As shares of a B-scan's length:
_MOST_SKEW = 0.03  # by how much the course of two B-scans may differ
_MOST_STAGGER = 0.1  # how far one may be moved along the other
_JITTER = 0.01  # how far one may lie from its place in an even raster, or else a quarter of a step


class Layout(NamedTuple):
    """What a file says of how its B-scans lie. By default, nothing."""

    pattern: str = ""  # one of the patterns above, if they are known to be no raster
    raster: Raster | None = None  # its directions, with the B-scans in `order`
    order: tuple[int, ...] = ()  # the B-scans from one side to the other, if the file shuffles them


def find_layout(ends: np.ndarray) -> tuple[Layout, float]:
    """The layout of straight B-scans, and the distance between them: 0 unless they are a raster.

    `ends` is (B-scan, 4): x and y of the first column and of the last, in any one unit, with x to
    the right and y downwards on a fundus photograph.
    """
    starts, stops = ends[:, :2], ends[:, 2:]
    courses, middles = stops - starts, (starts + stops) / 2
    length = np.hypot(*courses[0])
    if len(ends) < 2 or not np.isfinite(ends).all() or length == 0:
        return Layout(), 0.0
    if np.abs(courses - courses[0]).max() > _MOST_SKEW * length:
        is_star = np.ptp(middles, axis=0).max() < _MOST_STAGGER * length
        return Layout(STAR if is_star else SCATTERED), 0.0

    along = courses.mean(axis=0) / np.hypot(*courses.mean(axis=0))
    across = np.array([-along[1], along[0]])
    if (middles[-1] - middles[0]) @ across < 0:
        across = -across
    places = middles @ across
    if np.ptp(places) < _JITTER * length:
        return Layout(REPEATED), 0.0
    if np.ptp(middles @ along) > _MOST_STAGGER * length:
        return Layout(SCATTERED), 0.0

    order = np.argsort(places, kind="stable")
    step = np.ptp(places) / (len(places) - 1)
    even = places.min() + step * np.arange(len(places))
    if np.abs(places[order] - even).max() > max(step / 4, _JITTER * length):
        return Layout(UNEVEN), 0.0
    raster = Raster(tuple(along.tolist()), tuple(across.tolist()))
    is_shuffled = (np.diff(order) != 1).any()
    return Layout(raster=raster, order=tuple(order.tolist()) if is_shuffled else ()), float(step)
