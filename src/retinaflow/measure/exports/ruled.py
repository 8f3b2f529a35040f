"""Thin circles and slanting lines on an OCTA picture or an angiogram, such as a sector grid's.

Once smoothed or grey they are no sharper than a capillary. But no vessel keeps to a ruler or a
compass for long. A line is taken as a very large circle.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.exports.appearance import quantile
from retinaflow.measure.exports.writing import square

PLAIN, FAINT = 80, 20  # levels above the ground: of a piece to start from, and of the rest
THIN_SHARE = 0.8  # of a line's length, along which it stands out; elsewhere it crosses vessels
SEED, SHORTEST = 24, 80  # pixels: the least length of such a piece, and of a line
MOST_SEEDS = 12
ASTRAY = 1.0  # pixels from the circle, beyond which a pixel is not on it
STRAIGHT = 1e-5  # the least curvature, per pixel


class Circle(NamedTuple):
    centre: complex
    radius: float

    @classmethod
    def through(cls, points: np.ndarray) -> "Circle":
        """Taubin's algebraic fit to (N,) of x + iy, which holds for short and straight arcs."""
        middle = points.mean()
        around = points - middle
        squares = np.abs(around) ** 2
        scale = 2 * np.sqrt(squares.mean())
        terms = np.stack([(squares - squares.mean()) / scale, around.real, around.imag])
        a, b, c = np.linalg.eigh(terms @ terms.T)[1][:, 0]
        a = np.copysign(max(abs(a) / scale, STRAIGHT / 2), a)
        centre = -complex(b, c) / (2 * a)
        return cls(middle + centre, float(np.sqrt(abs(centre) ** 2 + squares.mean())))

    def holds(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(np.abs(points - self.centre) - self.radius) <= ASTRAY)


def ruled_lines(grey: np.ndarray) -> np.ndarray:
    """(H, W) of bool: the thin, bright circles and lines in (H, W) of uint8."""
    height = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, square(3))
    plain = height >= max(PLAIN, quantile(height[::3, ::3], 0.93))  # lest capillaries join it
    rows, columns = np.divmod(np.flatnonzero(plain), grey.shape[1])
    bright = columns + 1j * rows
    pieces = cv2.connectedComponents(plain.view(np.uint8))[1][rows, columns]
    drawn, longest = np.zeros_like(grey), 0
    for seed in _seeds(bright, pieces):
        start = seed[len(seed) // 2]
        circle = Circle.through(seed)
        if drawn[int(start.imag), int(start.real)] or circle.holds(seed).mean() < 0.5:
            continue
        distance = np.abs(bright - start)
        for span in (1, 2, 4, 8):  # each fit is good a little way beyond the last
            near = bright[distance < span * _reach(seed)]
            if np.count_nonzero(held := circle.holds(near)) > 3:
                circle = Circle.through(near[held])
        path = _inked(grey, circle, start)
        # A line along a row or a column is the trace of an eye that moved, unless it is level.
        if len(path) >= SHORTEST and min(np.ptp(path.real), np.ptp(path.imag)) > 2:
            points = np.rint(16 * np.column_stack([path.real, path.imag])).astype(np.int32)
            cv2.polylines(drawn, [points], False, (1,), thickness=2, shift=4)
            longest = max(longest, len(path))
    # A vessel may be as true as a grid's spoke, but not for as long as its circle.
    return (drawn > 0) & (longest > min(grey.shape) / 3)


def _seeds(points: np.ndarray, pieces: np.ndarray) -> Iterator[np.ndarray]:
    """The points of the largest pieces, and parts of those in which several lines may meet."""
    sizes = np.bincount(pieces, minlength=1)
    for number in np.argsort(-sizes)[: min(MOST_SEEDS, np.count_nonzero(sizes >= SEED))]:
        piece = points[pieces == number]
        if (reach := _reach(piece)) >= SEED:
            yield piece
        if reach >= SHORTEST:
            for point in piece[SEED // 2 :: len(piece) // MOST_SEEDS]:
                if len(part := piece[np.abs(piece - point) < SEED * 2 / 3]) > SEED / 2:
                    yield part


def _reach(points: np.ndarray) -> float:
    return float(max(np.ptp(points.real), np.ptp(points.imag)) + 1)


def _inked(grey: np.ndarray, circle: Circle, start: complex) -> np.ndarray:
    """The points of a circle on both sides of `start`, for as far as a thin line follows it."""
    longest = min(np.pi * circle.radius + 1, np.hypot(*grey.shape))
    turns = np.angle(start - circle.centre) + np.arange(-longest, longest) / circle.radius
    points = circle.centre + np.outer(circle.radius + np.array([-2, 0, 2]), np.exp(1j * turns))
    x, y = points.real.astype(np.float32), points.imag.astype(np.float32)
    inner, on, outer = cv2.remap(grey, x, y, cv2.INTER_LINEAR).astype(np.float32)
    height = on - np.maximum(inner, outer)
    middle = len(on) // 2
    level = np.median(on[middle - SEED // 2 : middle + SEED // 2])
    gaps = np.flatnonzero(np.convolve(on < 0.65 * level, np.ones(5), "same") >= 2)
    first, last = gaps[gaps < middle].max(initial=0), gaps[gaps >= middle].min(initial=len(on))
    heights = height[first : last + 1]
    is_ruled = np.mean(heights > FAINT) > THIN_SHARE and np.median(heights) > 0.75 * PLAIN
    return points[1, first:last] if is_ruled else points[1, :0]
