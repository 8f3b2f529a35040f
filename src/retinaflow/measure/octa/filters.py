"""The filters that vessels, zone and artefacts share. Sizes are in pixels of `PIXEL_MM`."""

from typing import NamedTuple

import cv2
import numpy as np

PIXEL_MM = 0.01

CAPILLARY = 0.6  # the blur that calms speckle, and keeps neighbouring capillaries apart
BETWEEN_CAPILLARIES = 2.0  # the blur that a capillary must stand out from
SPECKLE = 1.2  # the blur after which a pixel tells the level of flow


class Filtered(NamedTuple):
    """(H, W) float32 views of an angiogram, in its grey levels."""

    image: np.ndarray  # with its missing pixels filled
    flow: np.ndarray  # without its speckle
    ridges: np.ndarray  # how far a pixel stands above its surroundings, at a capillary's scale

    @classmethod
    def of(cls, image: np.ndarray, missing: np.ndarray) -> "Filtered":
        """From a float32 image with bright vessels, whose `missing` pixels have no say."""
        image = filled(image, missing)
        return cls(image, blur(image, SPECKLE), _ridges(image))


def crests(image: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Where a pixel outranks its surroundings, which no grey curve changes."""
    return _ridges(_ranks(image, missing)) > 0


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def wide_blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """At a quarter of the size, since the cost of a blur grows with its width."""
    return cv2.resize(blur(quarter(image), sigma / 4), image.shape[::-1])


def quarter(image: np.ndarray) -> np.ndarray:
    """The image at a quarter of its size. Its cells span it evenly, so a mirror changes nothing."""
    size = [max(1, round(side / 4)) for side in image.shape[::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def quantile(values: np.ndarray, share: float) -> float:
    """The value with that share of the others below it. Sorting is faster than numpy's own way."""
    return float(np.sort(values, axis=None)[int(share * values.size)]) if values.size else 0.0


def amplitude(values: np.ndarray) -> float:
    """The upper quartile of absolute values, which a few bright or empty patches hardly move."""
    return quantile(np.abs(values), 0.75)


def floor_level(image: np.ndarray) -> float:
    """The grey level of no flow, in an image that has an avascular zone."""
    return quantile(quarter(image), 0.01)


def filled(image: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """A float32 image whose missing pixels take the level round them, so that they make no edge."""
    if not missing.any():
        return image
    known, weight = np.where(missing, np.float32(0), image), (~missing).astype(np.float32)
    level = known.sum() / max(weight.sum(), 1)
    trust = 0.01  # in the wider estimate, which so rules only where no known pixel is near
    for smooth, sigma in ((wide_blur, 16), (blur, 2)):
        level = (smooth(known, sigma) + trust * level) / (smooth(weight, sigma) + trust)
    return np.where(missing, level, image)


def distance_to(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest true pixel."""
    distance = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.sqrt(np.rint(distance**2))  # OpenCV's last bit varies from call to call


def disc(radius: float) -> np.ndarray:
    """A structuring element."""
    down, across = np.ogrid[-int(radius) : int(radius) + 1, -int(radius) : int(radius) + 1]
    return (down**2 + across**2 <= radius**2).astype(np.uint8)


def square(side: int) -> np.ndarray:
    """A structuring element, whose cost hardly grows with its size."""
    return np.ones((side, side), np.uint8)


def without_specks(mask: np.ndarray, least: float, heights: np.ndarray | None = None) -> np.ndarray:
    """A mask without its islands of `least` pixels or fewer, each weighted by any `heights`."""
    pixels = np.flatnonzero(mask)
    islands = cv2.connectedComponents(mask.view(np.uint8))[1].take(pixels).astype(np.intp)
    sizes = np.bincount(islands, None if heights is None else heights.take(pixels))
    kept = np.zeros(mask.shape, bool)
    kept.ravel()[pixels] = (sizes > least).take(islands)
    return kept


def _ridges(image: np.ndarray) -> np.ndarray:
    return blur(image, CAPILLARY) - blur(image, BETWEEN_CAPILLARIES)


def _ranks(image: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each pixel's rank, in 256 steps over a range that leaves out the few most extreme ones."""
    ordered, spare = np.sort(image, axis=None), image.size // 1000
    low, high = ordered[spare], ordered[-1 - spare]
    levels = cv2.convertScaleAbs(np.maximum(image - low, 0), alpha=255 / float(high - low or 1))
    counts = cv2.calcHist([levels], [0], (~missing).view(np.uint8), [256], [0, 256])
    return cv2.LUT(levels, counts.cumsum() - counts.ravel() / 2)
