"""Concentric rings around a point, and the statistics of an image inside each."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

PERCENTILES = tuple(range(10, 100, 10))
MOST_MISSING = 1 / 3  # of a ring: with more missing, the rest no longer speaks for it


def ring_map(shape: tuple[int, ...], centre: tuple[float, float], edges: ArrayLike) -> np.ndarray:
    """Number each pixel by the ring that holds its middle.

    Parameters
    ----------
    shape : (H, W)
    centre : (x, y)
        In pixels, with the first pixel's middle at (0, 0).
    edges : array (rings + 1,)
        Ascending radii in pixels, from 0. Ring k includes `edges[k]` but not `edges[k + 1]`.

    Returns
    -------
    rings : uint8 array (H, W)
        Each pixel's ring, from 0, or the number of rings for a pixel outside them all.
    """
    edges = np.asarray(edges, float)
    if len(edges) > 256:
        raise ValueError("rings are numbered in a byte, so there are at most 255")
    if edges[0] != 0 or not np.isfinite(centre).all():
        raise ValueError("rings start from radius 0 at a finite centre")
    across = (np.arange(shape[1], dtype=float) - centre[0]) ** 2
    down = (np.arange(shape[0], dtype=float) - centre[1]) ** 2
    return _ring_map(across, down, np.append(edges**2, np.inf))


def without_missing(rings: np.ndarray, count: int, missing: np.ndarray) -> np.ndarray:
    """Take missing pixels out of their rings, and empty each ring that has too few left.

    Parameters
    ----------
    rings : uint8 array (H, W)
        From `ring_map`.
    count : int
        The number of rings.
    missing : bool array (H, W)

    Returns
    -------
    rings : uint8 array (H, W)
        For `ring_percentiles` and `ring_means`, which give NaN for an empty ring.
    """
    if not missing.any():
        return rings
    spoilt = np.append(ring_means(missing, rings, count) > MOST_MISSING, True)
    return np.where(missing | spoilt[rings], np.uint8(count), rings)


def ring_percentiles(image: np.ndarray, rings: np.ndarray, count: int) -> np.ndarray:
    """The `PERCENTILES` of an image in each ring, as `numpy.percentile` defines them.

    Parameters
    ----------
    image : array (H, W)
    rings : uint8 array (H, W)
        From `ring_map`.
    count : int
        The number of rings.

    Returns
    -------
    percentiles : array (count, 9)
        In the image's grey levels. NaN for an empty ring.

    References
    ----------
    "Interpretable Machine Learning-Based Concentric Regional Analysis of OCTA Images for Enhanced
    Diabetic Retinopathy Detection".
    """
    found = np.full((count, len(PERCENTILES)), np.nan)
    if image.dtype not in (np.uint8, np.uint16):
        for ring in range(count):
            if (values := image[rings == ring]).size:
                found[ring] = np.percentile(values, PERCENTILES)
        return found
    for ring, below in enumerate(_histograms(image, rings, count).cumsum(axis=1)):
        if below[-1]:
            rank = (below[-1] - 1) * np.array(PERCENTILES) / 100
            low, high = np.searchsorted(below, [np.floor(rank), np.ceil(rank)], side="right")
            found[ring] = low + (high - low) * (rank % 1)
    return found


def ring_means(values: np.ndarray, rings: np.ndarray, count: int) -> np.ndarray:
    """The mean of (H, W) `values` in each of `count` `rings`, as (count,). NaN for an empty one."""
    sizes = np.bincount(rings.ravel(), minlength=count)[:count]
    totals = np.bincount(rings.ravel(), values.ravel(), minlength=count)[:count]
    return totals / np.where(sizes, sizes, np.nan)


def _histograms(image: np.ndarray, rings: np.ndarray, count: int) -> np.ndarray:
    if image.shape != rings.shape:
        raise ValueError("the image and its rings differ in shape")
    counts = np.zeros((max(count, int(rings.max())) + 1, int(image.max()) + 1), np.int64)
    _count(image.ravel(), rings.ravel(), counts)
    return counts[:count]


@njit(cache=True)
def _count(levels: np.ndarray, rings: np.ndarray, counts: np.ndarray) -> None:
    for pixel in range(len(levels)):
        counts[rings[pixel], levels[pixel]] += 1


@njit(cache=True)
def _ring_map(across: np.ndarray, down: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """From squared distances. Neighbours mostly share a ring, so start from the last one."""
    rings = np.empty((len(down), len(across)), np.uint8)
    ring, inner, outer = 0, limits[0], limits[1]
    for y in range(len(down)):
        for x in range(len(across)):
            distance = down[y] + across[x]
            while not inner <= distance < outer:
                ring += 1 if distance >= outer else -1
                inner, outer = limits[ring], limits[ring + 1]
            rings[y, x] = ring
    return rings
