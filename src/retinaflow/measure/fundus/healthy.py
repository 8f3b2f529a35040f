"""Healthy tissue in a fundus picture, and a matched control region in it for each lesion."""

from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from retinaflow.measure.fundus.regions import Regions

_WORKING_SIZE = 1024  # pixels along the longer side
_TRIES = 4000  # random places for each control region
_LIT = 0.12  # the share of the range of brightness above which a pixel is in the field

# Lengths, as shares of the diameter of the field.
_RIM = 0.02
_VESSEL_WINDOW = 0.04
_DISC_RADIUS = 0.11
_LESION_MARGIN = 0.005
_FIRST_REACH = 0.05

# How far a pixel lies from the tissue round it, in standard deviations of that tissue
_VESSEL_DEPTH = 1.5
_SPOT_DEPTH = 3.0
_LEAST_DEPTH = 0.01  # as a share of the tissue's brightness, for pictures without noise


class Anatomy(NamedTuple):
    """Masks of one size, each with a margin of safety."""

    field: np.ndarray
    vessels: np.ndarray
    disc: np.ndarray
    lesions: np.ndarray
    spots: np.ndarray  # what looks like the lesions, but is not in their mask

    def healthy(self, shape: tuple[int, ...]) -> np.ndarray:
        """What is left of the field, at the picture's own (H, W)."""
        free = (self.field & ~(self.vessels | self.disc | self.lesions | self.spots)).view(np.uint8)
        return cv2.resize(free, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def find_anatomy(cube: np.ndarray, lesions: np.ndarray) -> Anatomy:
    """Find what healthy regions must avoid.

    Parameters
    ----------
    cube : array (H, W, bands)
        In any units. Three bands are taken for red, green and blue. NaN is missing.
    lesions : bool array (H, W)

    Returns
    -------
    Anatomy
        Masks of at most 1024 pixels along the longer side.
    """
    scale = min(1, _WORKING_SIZE / max(lesions.shape))
    size = [max(1, round(side * scale)) for side in lesions.shape[::-1]]

    def shrunk(band: np.ndarray) -> np.ndarray:
        band = np.nan_to_num(band.astype(np.float32), copy=False, posinf=0, neginf=0)
        return cv2.resize(band, size, interpolation=cv2.INTER_AREA)

    bands = cube.shape[2]
    brightness = reduce(np.add, (shrunk(cube[..., band]) for band in range(bands)))
    contrast = shrunk(cube[..., 1]) if bands == 3 else brightness  # blood is darkest in green
    drawn = shrunk(lesions) > 0
    field = _field(brightness)
    diameter = 2 * np.sqrt(field.sum() / np.pi)
    margin = max(2, _LESION_MARGIN * diameter)
    marked = _dilated(drawn, margin)
    inner = ~_dilated(~field, _RIM * diameter)
    if cube.dtype.kind == "f":
        inner &= shrunk(np.isnan(cube).any(axis=2)) == 0
    tissue = inner & ~marked
    if not tissue.any():
        return Anatomy(inner, tissue, tissue, marked, tissue)
    depth, noise = _depth(contrast, tissue, diameter)
    vessels = _vessels(tissue & (depth > max(_VESSEL_DEPTH * noise, _LEAST_DEPTH)), diameter)
    spots = tissue & _like_lesions(depth, noise, drawn & inner)
    disc = _disc(brightness, tissue, vessels, diameter)
    return Anatomy(inner, _dilated(vessels, 1.5), disc, marked, _dilated(spots, margin))


def place_controls(lesions: Regions, healthy: np.ndarray, seed: int) -> tuple[Regions, np.ndarray]:
    """Give each lesion a matched control region: its own shape, moved onto healthy tissue.

    Each is sought at random, near its lesion first, so that the two are lit alike and their place
    in the picture says little about their class.

    Parameters
    ----------
    lesions : Regions
    healthy : bool array (H, W)
        Where a control region may lie.
    seed : int

    Returns
    -------
    controls : Regions
        Wholly in `healthy`, not overlapping, and in the order of their lesions.
    placed : bool array (lesions,)
        Which lesions have one.
    """
    reaches = np.geomspace(_FIRST_REACH * np.sqrt(healthy.sum()) + 1, max(healthy.shape), _TRIES)
    rng, free = np.random.default_rng(seed), healthy.copy()
    distances = reaches * np.sqrt(rng.random(_TRIES))
    offsets = distances * np.exp(2j * np.pi * rng.random(_TRIES))
    shifts = np.zeros((len(lesions), 2), int)
    for region in np.argsort(-lesions.areas, kind="stable"):
        pixels = slice(*lesions.bounds[region : region + 2])
        turned = offsets * np.exp(2j * np.pi * rng.random())
        shifts[region] = _occupy(free, lesions.rows[pixels], lesions.columns[pixels], turned)
    placed = np.count_nonzero(shifts, axis=1) > 0
    return lesions.moved(shifts).select(placed), placed


@njit(cache=True)
def _occupy(
    free: np.ndarray, rows: np.ndarray, columns: np.ndarray, offsets: np.ndarray
) -> tuple[int, int]:
    """Take the first of `offsets` that moves every pixel to a free one. (0, 0) if none does."""
    height, width = free.shape
    for offset in offsets:
        down, across = round(offset.imag), round(offset.real)
        for pixel in range(len(rows)):
            row, column = rows[pixel] + down, columns[pixel] + across
            if not (0 <= row < height and 0 <= column < width and free[row, column]):
                break
        else:
            for pixel in range(len(rows)):
                free[rows[pixel] + down, columns[pixel] + across] = False
            return down, across
    return 0, 0


def _dilated(mask: np.ndarray, radius: float) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5) <= radius


def _local_mean(image: np.ndarray, where: np.ndarray, width: float) -> np.ndarray:
    """A smooth mean of the pixels in `where` alone; it falls to 0 far from them."""
    window = (int(width) | 1,) * 2
    total, weight = (
        cv2.blur(cv2.blur(layer.astype(np.float32), window), window)
        for layer in (image * where, where)
    )
    return total / np.maximum(weight, 0.01)


def _field(brightness: np.ndarray) -> np.ndarray:
    """The largest lit part, with its holes filled."""
    smooth = cv2.medianBlur(brightness, 5)
    dark, bright = np.percentile(smooth, [1, 90])
    lit = (smooth >= dark + _LIT * (bright - dark)).view(np.uint8)
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(outlines, key=cv2.contourArea)
    return cv2.drawContours(np.zeros_like(lit), [largest], 0, (1,), cv2.FILLED).view(bool)


def _depth(image: np.ndarray, tissue: np.ndarray, diameter: float) -> tuple[np.ndarray, float]:
    """The share by which each pixel is darker than the tissue round it, and its robust SD."""
    background = _local_mean(image, tissue, max(9, _VESSEL_WINDOW * diameter))
    depth = 1 - cv2.GaussianBlur(image, (0, 0), 1) / np.maximum(background, 1e-12)
    return depth, 1.48 * np.median(np.abs(depth[tissue] - np.median(depth[tissue])))


def _like_lesions(depth: np.ndarray, noise: float, lesions: np.ndarray) -> np.ndarray:
    """What stands out far from the tissue, on the same side as the lesions.

    Nothing, unless the lesions stand out themselves: controls would else be picked for being plain,
    and differ from any regions at all.
    """
    typical = np.median(depth[lesions]) if lesions.any() else 0.0
    if abs(typical) < _VESSEL_DEPTH * noise:
        return np.zeros_like(lesions)
    return np.sign(typical) * depth > max(_SPOT_DEPTH * noise, _LEAST_DEPTH)


def _vessels(dark: np.ndarray, diameter: float) -> np.ndarray:
    """The long stretches of a mask of dark pixels, which takes in large haemorrhages too."""
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(dark.view(np.uint8))
    lengths = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT])
    return dark & (lengths > _VESSEL_WINDOW * diameter).take(np.asarray(parts, np.int32))


def _disc(
    brightness: np.ndarray, tissue: np.ndarray, vessels: np.ndarray, diameter: float
) -> np.ndarray:
    """A circle round the spot that most outshines its surroundings and is rich in vessels."""
    radius = _DISC_RADIUS * diameter
    clear = tissue & ~vessels
    glow = _local_mean(brightness, clear, 0.8 * radius) - _local_mean(brightness, clear, 3 * radius)
    score = glow * (0.1 + _local_mean(vessels, tissue, radius))
    centre = np.zeros_like(tissue)
    centre.flat[np.argmax(np.where(tissue, score, -np.inf))] = True
    return _dilated(centre, radius)
