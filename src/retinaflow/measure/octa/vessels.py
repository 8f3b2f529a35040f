"""The vessels of an en-face angiogram, its fovea, and the avascular zone around that.

Everything here takes an image that `resample` has brought to pixels of `PIXEL_MM`, so that one set
of sizes serves every device. Points are (x, y), with the first pixel's middle at (0, 0).
"""

from typing import NamedTuple

import cv2
import numpy as np

PIXEL_MM = 0.01

# Sizes in those pixels
CAPILLARY = 0.9  # the blur that keeps a capillary and calms speckle
SURROUND = 4.0  # the blur that a vessel must stand out from
MAD_TO_SD = 1.4826  # for normal noise
SPECK = 30  # an island with less signal than this many pixels at the threshold is noise
DISCS = (4.5, 6, 9, 13)  # radii: half the widest break in the capillaries that closes the zone
FOVEA = 14.0  # the blur at which the fovea is the emptiest place
QUIET = 12  # the radius round the fovea in which noise is measured


class Zone(NamedTuple):
    """The foveal avascular zone, in pixels. `outline` is (points, 2)."""

    outline: np.ndarray
    area: float
    circularity: float  # 4π area / perimeter², which is 1 for a disc
    centre: tuple[float, float]


class Network(NamedTuple):
    vessels: np.ndarray  # a mask
    zone: Zone | None
    fovea: tuple[float, float]  # the zone's centre, or without one the emptiest point


def trace(image: np.ndarray, start: tuple[int, int] | None = None) -> Network:
    """Find the vessels, the avascular zone and the fovea.

    Parameters
    ----------
    image : float32 array (H, W)
        From `resample`, with bright vessels.
    start : (x, y), optional
        A pixel near the fovea. By default, the `emptiest_point`.

    Returns
    -------
    Network
        In the image's pixels.
    """
    start = start or emptiest_point(image)
    vessels = find_vessels(image, start)
    zone = avascular_zone(vessels, start)
    return Network(vessels, zone, zone.centre if zone else start)


def resample(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The image at another (height, width), such as (300, 300) for a field of 3 mm."""
    height, width = shape
    how = cv2.INTER_AREA if width < image.shape[1] / 1.5 else cv2.INTER_CUBIC
    return cv2.resize(image.astype(np.float32), (width, height), interpolation=how)


def emptiest_point(image: np.ndarray) -> tuple[int, int]:
    """Where a dark patch without vessels is most clearly enclosed by vessels: near the fovea."""
    flow = _unit(_blur(image, CAPILLARY)) + _unit(np.abs(_ridges(image)))
    # Against its surroundings and away from the edges, so that a dim side or corner does not win.
    fullness = _wide_blur(flow, FOVEA) - _wide_blur(flow, 4 * FOVEA) / 2
    down, across = (np.linspace(-1, 1, size) ** 4 for size in image.shape)
    y, x = np.unravel_index(np.argmin(fullness + down[:, None] + across), image.shape)
    return int(x), int(y)


def find_vessels(image: np.ndarray, fovea: tuple[int, int]) -> np.ndarray:
    """A mask of what stands out from its surroundings by more than the noise at the fovea."""
    ridges, smooth = _ridges(image), _blur(image, CAPILLARY)
    x, y = fovea
    quiet = ridges[max(y - QUIET, 0) : y + QUIET, max(x - QUIET, 0) : x + QUIET]
    noise = MAD_TO_SD * np.median(np.abs(quiet - np.median(quiet)))
    least = np.clip(2 * noise, 0.2 * ridges.std(), 0.6 * ridges.std())
    # The middle of a wide vessel is flat, but bright.
    mask = (ridges > least) | (smooth > smooth.mean() + 2 * smooth.std())
    _, island = cv2.connectedComponents(mask.astype(np.uint8))
    return mask & (np.bincount(island.ravel(), ridges.ravel()) >= SPECK * least)[island]


def centre_lines(vessels: np.ndarray) -> np.ndarray:
    """The length of vessel that runs through each pixel, in pixels; mostly zero.

    Parameters
    ----------
    vessels : bool array (H, W)

    Returns
    -------
    length : float32 array (H, W)
        Its mean over a region, divided by `PIXEL_MM`, is the skeleton density in mm per mm².
    """
    from skimage.morphology import skeletonize

    line = skeletonize(vessels).astype(np.float32)
    # Half of each step to a neighbour, so that a diagonal vessel is not counted short.
    steps = np.hypot(*np.mgrid[-1:2, -1:2]).astype(np.float32) / 2
    return line * cv2.filter2D(line, -1, steps, borderType=cv2.BORDER_CONSTANT)


def avascular_zone(vessels: np.ndarray, fovea: tuple[int, int]) -> Zone | None:
    """What a disc can reach from the fovea without touching a vessel.

    It is the smallest disc that cannot escape to the image's edge. Without one there is no zone.
    """
    clearance = _distance_to(vessels)
    down, across = np.ogrid[: vessels.shape[0], : vessels.shape[1]]
    nearby = clearance * ((across - fovea[0]) ** 2 + (down - fovea[1]) ** 2 <= FOVEA**2)
    for radius in DISCS:
        _, spaces = cv2.connectedComponents((clearance > radius).astype(np.uint8))
        space = spaces == spaces.flat[nearby.argmax()]
        x, y, width, height = cv2.boundingRect(space.astype(np.uint8))
        enclosed = 0 < x < space.shape[1] - width and 0 < y < space.shape[0] - height
        if enclosed and nearby.max() > radius:
            margin = int(radius) + 1
            reached = _distance_to(np.pad(space[y : y + height, x : x + width], margin)) <= radius
            return _describe(reached.astype(np.uint8), x - margin, y - margin)
    return None


def _describe(reached: np.ndarray, left: int, top: int) -> Zone:
    """From the zone's mask in a box with that corner."""
    down, across = np.indices(reached.shape)
    contours, _ = cv2.findContours(reached, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=len)
    # A staircase of pixels is longer than the edge that it follows.
    outline = np.mean([np.roll(contour[:, 0], shift, axis=0) for shift in range(-2, 3)], axis=0)
    outline = outline.astype(np.float32)
    perimeter, enclosed = cv2.arcLength(outline, closed=True), cv2.contourArea(outline)
    # Open space counts for more than the narrow bays that dropout adds to the zone.
    weight = _distance_to(cv2.fillPoly(reached, [contour], (1,)) == 0).astype(float) ** 4
    return Zone(
        outline + np.array([left, top], np.float32),
        area=enclosed + perimeter / 2,  # the outline runs through the middles of the edge's pixels
        circularity=4 * np.pi * enclosed / perimeter**2,
        centre=(np.average(left + across, weights=weight), np.average(top + down, weights=weight)),
    )


def _distance_to(mask: np.ndarray) -> np.ndarray:
    distance = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.sqrt(np.rint(distance**2))  # OpenCV's last bit varies from call to call


def _ridges(image: np.ndarray) -> np.ndarray:
    return _blur(image, CAPILLARY) - _blur(image, SURROUND)


def _unit(values: np.ndarray) -> np.ndarray:
    lifted = values - np.percentile(values[::4, ::4], 0.5)
    return np.maximum(lifted, 0) / (lifted.mean() or 1)


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _wide_blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """At a quarter of the size, since the cost of a blur grows with its width."""
    small = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return cv2.resize(_blur(small, sigma / 4), image.shape[::-1])
