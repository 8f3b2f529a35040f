"""The centre lines of a vessel map, as segments that meet at branch points. Sizes are in pixels."""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

SPUR = 4  # a dead end of no more steps is a bump in a vessel's wall
SMOOTHING = 4  # passes along a segment, which take the staircase out of its length


class Skeleton(NamedTuple):
    """What `skeleton_of` finds.

    Attributes
    ----------
    length : float32 array (H, W)
        The length of centre line that runs through each pixel; mostly zero. Its mean over a region,
        divided by the size of a pixel, is the skeleton density.
    branch_points : array (points, 2)
        As (x, y). Forks in neighbouring pixels are one.
    arcs, chords : arrays (segments,)
        Each segment's length, and the distance between its ends.
    """

    length: np.ndarray
    branch_points: np.ndarray
    arcs: np.ndarray
    chords: np.ndarray


def skeleton_of(vessels: np.ndarray, spur: int = SPUR) -> Skeleton:
    """Thin a vessel map to lines of one pixel, and follow them.

    scikit-image's `thin` does the first step alike, but takes longer than all else that is measured
    in an eye, and so does importing it.

    Parameters
    ----------
    vessels : bool array (H, W)
    spur : int
        Dead ends of no more steps are pruned.

    Returns
    -------
    Skeleton

    References
    ----------
    Guo and Hall, "Parallel thinning with two-subiteration algorithms", Comm. ACM (1989).
    """
    # Thinning has a handedness, so an eye and its mirror image are thinned from the same side.
    half = vessels.shape[1] // 2
    if np.count_nonzero(vessels[:, :half]) < np.count_nonzero(vessels[:, ::-1][:, :half]):
        length, points, arcs, chords = skeleton_of(vessels[:, ::-1], spur)
        return Skeleton(length[:, ::-1], abs(points - (vessels.shape[1] - 1, 0)), arcs, chords)
    line = np.pad(vessels, 1).view(np.uint8)
    flat, width = line.ravel(), line.shape[1]
    # From the east, against the clock
    steps = np.array([1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1])
    _thin(flat, steps, _REMOVABLE)
    pixels, bounds = _segments(flat, _neighbours(line).ravel(), steps)
    _prune(flat, _neighbours(line).ravel(), pixels, bounds, spur)
    _thin(flat, steps, _REMOVABLE)
    neighbours = _neighbours(line)
    pixels, bounds = _segments(flat, neighbours.ravel(), steps)
    length = np.zeros(line.shape, np.float32)
    arcs, chords = _lengths(pixels, bounds, length)
    forks = np.flatnonzero(neighbours > 2)
    firsts = forks[(neighbours.take(forks + steps[1:5, None]) <= 2).all(axis=0)]
    points = np.column_stack([firsts % width, firsts // width]) - 1
    return Skeleton(length[1:-1, 1:-1], points, arcs, chords)


def _removable() -> np.ndarray:
    """(3, 256): whether a pixel may go, by the bits of its neighbours.

    The rows are for Guo and Hall's two passes, and for the corners that those leave.
    """
    bits = (np.arange(256) >> np.arange(8)[:, None]) % 2 == 1
    sides, corners = bits[0::2], bits[1::2]
    next_sides = np.roll(sides, -1, axis=0)
    keeps_connections = (~sides & (corners | next_sides)).sum(axis=0) == 1
    around = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    spare = keeps_connections & (around >= 2) & (around <= 3)
    first = ~((bits[1] | bits[2] | ~bits[7]) & bits[0])
    second = ~((bits[5] | bits[6] | ~bits[3]) & bits[4])
    return np.array([spare & first, spare & second, spare])


_REMOVABLE = _removable()


def _neighbours(line: np.ndarray) -> np.ndarray:
    """How many each pixel of a line has: 1 at an end, and 3 or more at a fork."""
    return line * (cv2.boxFilter(line, -1, (3, 3), normalize=False) - line)


@njit(cache=True)
def _thin(line: np.ndarray, steps: np.ndarray, removable: np.ndarray) -> None:
    def pattern(pixel: int) -> int:
        bits = 0
        for bit in range(8):
            bits |= line[pixel + steps[bit]] << bit
        return bits

    pixels = np.flatnonzero(line)
    going = np.empty_like(pixels)
    count, turn, idle = len(pixels), 0, 0
    while idle < 2:
        kept = gone = 0
        for pixel in pixels[:count]:
            goes = removable[turn % 2, pattern(pixel)]
            going[gone] = pixels[kept] = pixel
            gone, kept = gone + goes, kept + 1 - goes
        line[going[:gone]] = 0
        count, turn, idle = kept, turn + 1, 0 if gone else idle + 1
    for pixel in pixels[:count]:
        if removable[2, pattern(pixel)]:
            line[pixel] = 0


@njit(cache=True)
def _segments(
    line: np.ndarray, neighbours: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pixels of all segments, each from end to end, and the bounds of each among them."""
    starts = np.flatnonzero(line)
    pixels, bounds = np.empty(8 * len(starts), np.int64), np.zeros(4 * len(starts) + 1, np.int64)
    walked, filled, count = np.zeros(len(line), np.bool_), 0, 0
    for on_loops in (False, True):  # a loop without a fork has no end to start from
        for start in starts:
            if walked[start] or (neighbours[start] == 2) != on_loops:
                continue
            walked[start] = True
            for first in steps:
                before, here = start, start + first
                if not line[here] or walked[here]:
                    continue
                pixels[filled], pixels[filled + 1] = before, here
                filled += 2
                while neighbours[here] == 2 and not walked[here]:
                    walked[here] = True
                    for step in steps:
                        if line[here + step] and here + step != before:
                            before, here = here, here + step
                            break
                    pixels[filled] = here
                    filled += 1
                count += 1
                bounds[count] = filled
    return pixels[:filled], bounds[: count + 1]


@njit(cache=True)
def _prune(
    line: np.ndarray, neighbours: np.ndarray, pixels: np.ndarray, bounds: np.ndarray, spur: int
) -> None:
    for number in range(len(bounds) - 1):
        segment = pixels[bounds[number] : bounds[number + 1]]
        if len(segment) <= spur + 1 and min(neighbours[segment[0]], neighbours[segment[-1]]) == 1:
            for pixel in segment:
                line[pixel] = neighbours[pixel] > 2


@njit(cache=True)
def _lengths(
    pixels: np.ndarray, bounds: np.ndarray, length: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's arc and chord. Half of each step is added to `length` at either end."""
    points = pixels % length.shape[1] + 1j * (pixels // length.shape[1])
    arcs, chords, flat = np.zeros(len(bounds) - 1), np.zeros(len(bounds) - 1), length.ravel()
    for number in range(len(bounds) - 1):
        first, last = bounds[number], bounds[number + 1] - 1
        for _ in range(SMOOTHING):
            before = points[first]
            for k in range(first + 1, last):
                before, points[k] = points[k], (before + 2 * points[k] + points[k + 1]) / 4
        for k in range(first, last):
            step = abs(points[k + 1] - points[k])
            arcs[number] += step
            flat[pixels[k]] += step / 2
            flat[pixels[k + 1]] += step / 2
        chords[number] = abs(points[last] - points[first])
    return arcs, chords
