"""The shape of a vessel network, and the spaces in it. Sizes are in pixels of `PIXEL_MM`.

`read` is everywhere the (H, W) mask of the pixels that show the retina. The others count neither
as vessel nor as space.
"""

import cv2
import numpy as np

from retinaflow.measure.octa.filters import disc, distance_to, without_specks
from retinaflow.measure.octa.rings import MOST_MISSING
from retinaflow.measure.octa.skeleton import Skeleton

BOXES = np.array([3, 5, 9, 17, 33, 65])  # their sides: 30 to 650 µm
TWIG = 10  # a dead end of no more steps is a capillary that leaves a large vessel
SHORTEST_SEGMENT = 3  # between its ends; nearer ones belong to a fork, or to a loop round speckle
BEYOND_WALLS = 0.5  # distances run to the middles of the pixels outside, from a line off the axis
BAND = 30  # the width of FD-300's ring
SPACE = 4.2  # the radius of a disc that has no room between healthy capillaries
SMALLEST_PATCH = 100  # 0.01 mm²


def read_mean(values: np.ndarray, read: np.ndarray) -> float:
    """The mean of the values that are read, or NaN if over a third are not."""
    enough = np.count_nonzero(read) > (1 - MOST_MISSING) * read.size
    return float(values[read].mean(dtype=float)) if enough else np.nan


def fractal_dimension(lines: np.ndarray, read: np.ndarray) -> float:
    """The box-counting dimension of (H, W) centre lines: 1 for a line, and 2 for a filled plane.

    A box is laid on every pixel that is read, which averages over all the places of a grid.
    """
    if not lines[read].any():
        return np.nan
    nearest = cv2.distanceTransform((~lines).view(np.uint8), cv2.DIST_C, 3)[read]
    occupied = [np.count_nonzero(nearest <= side // 2) for side in BOXES]
    return float(2 - np.polyfit(np.log(BOXES), np.log(occupied), 1)[0])


def tortuosity(skeleton: Skeleton) -> float:
    """The length of the segments over that of their chords: 1 if all are straight."""
    counted = skeleton.chords >= SHORTEST_SEGMENT
    return float(skeleton.arcs[counted].sum() / (skeleton.chords[counted].sum() or np.nan))


def calibre(vessels: np.ndarray, skeleton: Skeleton, read: np.ndarray) -> float:
    """The mean width of (H, W) vessels along their centre lines, where both walls are read.

    It is NaN if over a third of their length runs beside a gap, which may hide a part of them.
    """
    lines = skeleton.length > 0
    radii, lengths = distance_to(~vessels)[lines], skeleton.length[lines]
    whole = np.full(len(radii), True) if read.all() else distance_to(~read)[lines] > radii + 1
    if lengths[whole].sum() <= (1 - MOST_MISSING) * lengths.sum():
        return np.nan
    return float(2 * np.average(radii[whole], weights=lengths[whole]) - BEYOND_WALLS)


def foveal_density(vessels: np.ndarray, zone: np.ndarray, read: np.ndarray) -> float:
    """FD-300: the share that (H, W) vessels cover of a ring 300 µm wide round the (H, W) zone."""
    vessels, zone, read = (np.pad(mask, BAND) for mask in (vessels, zone, read))
    left, top, width, height = cv2.boundingRect(zone.view(np.uint8))
    box = np.s_[top - BAND : top + height + BAND, left - BAND : left + width + BAND]
    ring = (distance_to(zone[box]) <= BAND) & ~zone[box]
    return read_mean(vessels[box][ring], read[box][ring])


def non_perfused(vessels: np.ndarray, read: np.ndarray) -> np.ndarray:
    """Mark the spaces in which a disc of `SPACE` has room between the vessels.

    Parameters
    ----------
    vessels, read : bool arrays (H, W)

    Returns
    -------
    bool array (H, W)
        The disc must lie wholly on what is read, since a vessel may be hidden anywhere else.
    """
    empty = (read & ~vessels).view(np.uint8)
    middles = cv2.erode(empty, disc(SPACE), borderValue=(0,))
    spaces = cv2.dilate(middles, disc(SPACE))
    return without_specks(spaces.view(bool), SMALLEST_PATCH)
