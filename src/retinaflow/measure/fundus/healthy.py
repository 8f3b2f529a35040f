"""The field, vessels and disc of a fundus picture, and what in it is healthy tissue."""

from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

_WORKING_SIZE = 1024  # pixels along the longer side
_LIT = 0.12  # the share of the range of brightness above which a pixel is in the field
_VESSEL_MARGIN = 1.5  # pixels at the working size

# Lengths, as shares of the diameter of the field.
_RIM = 0.02
_VESSEL_WINDOW = 0.04
_DISC_RADIUS, _NEAR_DISC = 0.07, 0.11
_LESION_MARGIN = 0.005

# How far a pixel lies from the tissue round it, in standard deviations of that tissue
_VESSEL_DEPTH = 1.5
_SPOT_DEPTH = 3.0
_LEAST_DEPTH = 0.01  # as a share of the tissue's brightness, for pictures without noise


class Terrain(IntEnum):
    """What changes a region's look, and is no property of a lesion. Each is the number of a bit."""

    VESSEL = 0
    NEAR_VESSEL = 1
    DISC = 2
    NEAR_DISC = 3
    OUTSIDE = 4
    NEAR_OUTSIDE = 5


class Anatomy(NamedTuple):
    """Masks of one size, each with a margin of safety, and the `terrain`."""

    field: np.ndarray
    vessels: np.ndarray
    disc: np.ndarray
    lesions: np.ndarray
    spots: np.ndarray  # what looks like the lesions, but is not in their mask
    terrain: np.ndarray  # uint8, with a bit for each `Terrain` that a pixel has, in lesions too

    def healthy(self, shape: tuple[int, ...]) -> np.ndarray:
        """What is neither a lesion nor like one, at the picture's own (H, W)."""
        return _enlarged(~(self.lesions | self.spots), shape)

    def terrain_at(self, shape: tuple[int, ...]) -> np.ndarray:
        """`terrain` at the picture's own (H, W)."""
        return _enlarged(self.terrain, shape)


def find_anatomy(cube: np.ndarray, lesions: np.ndarray) -> Anatomy:
    """Find what control regions must avoid, and what they must share with their lesions.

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
    bands = [resized(cube[..., band], size) for band in range(cube.shape[2])]
    brightness = np.sum(bands, axis=0)
    contrast = bands[1] if len(bands) == 3 else brightness  # blood is darkest in green
    drawn = resized(lesions, size) > 0
    field = lit_field(brightness)
    diameter = 2 * np.sqrt(field.sum() / np.pi)
    margin = max(2, _LESION_MARGIN * diameter)
    marked = _dilated(drawn, margin)
    inner = ~_dilated(~field, _RIM * diameter)
    if cube.dtype.kind == "f":
        inner &= resized(np.isnan(cube).any(axis=2), size) == 0
    edges = {Terrain.OUTSIDE: ~field, Terrain.NEAR_OUTSIDE: ~inner}
    tissue = inner & ~marked
    if not tissue.any():
        return Anatomy(inner, tissue, tissue, marked, tissue, _as_bits(edges))

    depth, noise = _depth(contrast, tissue, diameter)
    typical = np.median(depth[drawn & inner]) if (drawn & inner).any() else 0.0
    # 1 if the lesions stand out as dark, -1 as bright, and 0 if they do not stand out.
    side = np.sign(typical) if abs(typical) >= _VESSEL_DEPTH * noise else 0
    # Were there spots without such lesions, controls would be picked for being plain.
    spots = tissue & (side * depth > max(_SPOT_DEPTH * noise, _LEAST_DEPTH))
    if not side and drawn.any():  # they are tissue too, and must be judged as their controls are
        tissue = inner
        depth, noise = _depth(contrast, tissue, diameter)
    dark = depth > max(_VESSEL_DEPTH * noise, _LEAST_DEPTH)
    # A dark lesion must not pass for a vessel itself.
    vessels = _vessels(dark & (tissue if side > 0 else inner), diameter)
    centre = _disc_centre(brightness, tissue, vessels, diameter)
    masks = edges | {
        Terrain.VESSEL: vessels,
        Terrain.NEAR_VESSEL: _dilated(vessels, _VESSEL_MARGIN),
        Terrain.DISC: _dilated(centre, _DISC_RADIUS * diameter),
        Terrain.NEAR_DISC: _dilated(centre, _NEAR_DISC * diameter),
    }
    near = masks[Terrain.NEAR_VESSEL], masks[Terrain.NEAR_DISC]
    return Anatomy(inner, *near, marked, _dilated(spots, margin), _as_bits(masks))


def resized(image: np.ndarray, size: list[int]) -> np.ndarray:
    """An (H, W) image at [width, height], in float32, by area. What is not finite counts as 0."""
    if image.dtype.kind == "f":
        image = np.where(np.isfinite(image), image, 0)
    return cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def _as_bits(masks: dict[Terrain, np.ndarray]) -> np.ndarray:
    return np.bitwise_or.reduce([mask.view(np.uint8) << int(bit) for bit, mask in masks.items()])


def _enlarged(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    large = cv2.resize(image.view(np.uint8), shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return large.view(image.dtype)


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


def lit_field(brightness: np.ndarray) -> np.ndarray:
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


def _vessels(dark: np.ndarray, diameter: float) -> np.ndarray:
    """The long stretches of a mask of dark pixels, which takes in large haemorrhages too."""
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(dark.view(np.uint8))
    lengths = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT])
    return dark & (lengths > _VESSEL_WINDOW * diameter).take(np.asarray(parts, np.int32))


def _disc_centre(
    brightness: np.ndarray, tissue: np.ndarray, vessels: np.ndarray, diameter: float
) -> np.ndarray:
    """A mask of the one pixel that most outshines its surroundings and is rich in vessels."""
    radius = _NEAR_DISC * diameter
    clear = tissue & ~vessels
    glow = _local_mean(brightness, clear, 0.8 * radius) - _local_mean(brightness, clear, 3 * radius)
    score = glow * (0.1 + _local_mean(vessels, tissue, radius))
    centre = np.zeros_like(tissue)
    centre.flat[np.argmax(np.where(tissue, score, -np.inf))] = True
    return centre
