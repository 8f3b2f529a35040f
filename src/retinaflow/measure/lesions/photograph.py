"""Photographs, cubes and plain pictures on a working grid, as contrast against their own light."""

import cv2
import numpy as np

from retinaflow.measure.exports.choices import Box
from retinaflow.measure.fundus.healthy import find_anatomy, lit_field
from retinaflow.measure.lesions.planes import SEEN, Planes, blurred, resized

MOST_BANDS = 16  # of more, neighbours are averaged
USUAL_FIELD_MM = 13.5  # across a photograph of 45°
WIDEST = 2  # times the usual field's cells
GLANCE = 512  # pixels along the longer side, on which the field is found
SHADOW = 0.15  # of the usual brightness: added before the logarithm, to keep noise there small
CONTEXT_STEP = 4  # cells of the grid to one of the context, each way

# Lengths, as shares of the longer side of the grid.
RIM, NEAR_RIM = 0.005, 0.06
FILLING = 0.025
LIGHT_STEP, LIGHT_WINDOW = 1 / 128, 45  # a third of the field, which outspans the largest plaque
VESSEL_SIGMAS = (0.003, 0.025)
SHADE_WINDOW, SHADE_SIGMAS = 0.03, (0.012, 0.04)


def photograph_planes(cube: np.ndarray, cells: int, pixel_mm: float | None) -> Planes | None:
    """Bring a fundus picture to the working grid, take out uneven light, and find its anatomy.

    Parameters
    ----------
    cube : (H, W, bands) ndarray
        In any units of light. Three bands are red, green and blue. NaN is missing.
    cells : int
        How many span `USUAL_FIELD_MM`, or without `pixel_mm` the lit field.
    pixel_mm : float or None
        The size of its pixels.

    Returns
    -------
    Planes or None
        Of the lit field. Its context is the light, the distance from the rim, the disc, how many
        vessels are near, and the picture's contrast. None if nothing is lit.
    """
    glance = _bands(cube, _fitted(cube.shape, GLANCE)).mean(axis=0)
    if not np.ptp(glance):
        return None
    lit = resized(255 * lit_field(glance).view(np.uint8), cube.shape)
    left, top, width, height = cv2.boundingRect(lit)
    box, longer = Box(left, top, left + width, top + height), max(width, height)
    side = min(cells * longer * pixel_mm / USUAL_FIELD_MM, WIDEST * cells) if pixel_mm else cells
    shape = _fitted(box.shape, side)
    bands = _bands(box.of(cube), shape)
    to_rim = cv2.distanceTransform((resized(box.of(lit), shape) > 127).view(np.uint8), 2, 3) / side
    field = (to_rim > RIM) & _complete(box.of(cube), shape)
    if not field.any():
        return None
    logs = np.stack([_filled(band, field, FILLING * side) for band in _logs(bands, field)])
    light = np.stack([_light(band, side) for band in logs])
    greys = (logs - light) * field

    anatomy = find_anatomy(np.moveaxis(bands, 0, 2), np.zeros(shape, bool))
    disc, vessels = (resized(m.astype(np.float32), shape) for m in (anatomy.disc, anatomy.vessels))
    window = np.ones((round(SHADE_WINDOW * side) | 1,) * 2, np.uint8)
    shade = cv2.morphologyEx(blurred(greys[0], 0.7), cv2.MORPH_BLACKHAT, window)
    context = [
        light[0] - np.median(light[0][field]),
        np.minimum(to_rim, NEAR_RIM) / NEAR_RIM,
        cv2.distanceTransform((disc > 0.5).view(np.uint8), 2, 3).clip(max=side) / (0.1 * side),
        *(blurred(vessels, sigma * side) for sigma in VESSEL_SIGMAS),
        *(10 * np.sqrt(blurred(shade**2, sigma * side)) for sigma in SHADE_SIGMAS),
        _contrast(greys[0], field),
    ]
    return Planes(greys, _coarse(context), SEEN * field.astype(np.uint8), box)


def plain_planes(cube: np.ndarray, cells: int) -> Planes | None:
    """Bring a picture of which nothing is known to the working grid.

    Parameters
    ----------
    cube : (H, W, bands) ndarray
        In any units of light. NaN is missing.
    cells : int
        The most along the longer side. A smaller picture keeps its pixels.

    Returns
    -------
    Planes or None
        Against the picture's median. Its context is its contrast. None if it is blank.
    """
    height, width, _ = cube.shape
    shape = _fitted(cube.shape, min(cells, max(height, width)))
    bands, field = _bands(cube, shape), _complete(cube, shape)
    if not field.any() or not np.ptp(bands.mean(axis=0)[field]):
        return None
    logs = _logs(bands, field)
    greys = (logs - np.median(logs[:, field], axis=1)[:, None, None]) * field
    context = _coarse([_contrast(greys[0], field)])
    return Planes(greys, context, SEEN * field.astype(np.uint8), Box(0, 0, width, height))


def _fitted(shape: tuple[int, ...], side: float) -> tuple[int, int]:
    scale = side / max(shape[:2])
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def _bands(cube: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(bands, rows, columns), with no value missing or negative."""

    def band(number: int) -> np.ndarray:
        pixels = np.ascontiguousarray(cube[..., number])
        if pixels.dtype != np.uint8:
            pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0).clip(min=0)
        return resized(pixels, shape)

    groups = np.array_split(np.arange(cube.shape[2]), min(cube.shape[2], MOST_BANDS))
    return np.stack([np.mean([*map(band, group)], axis=0, dtype=np.float32) for group in groups])


def _complete(cube: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The cells in which the middle band has a value. A whole band may be missing elsewhere."""
    if cube.dtype.kind != "f":
        return np.ones(shape, bool)
    return resized(np.isnan(cube[..., cube.shape[2] // 2]).astype(np.float32), shape) == 0


def _logs(bands: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Logarithms, so that a brighter flash only adds to them. The most detailed band is first."""
    mean = bands.mean(axis=0)
    if len(bands) == 3:
        bands = bands[[1, 0, 2]]  # blood and exudates stand out most in green
    elif len(bands) > 1:
        bands = np.concatenate([mean[None], bands])
    return np.log(bands / (mean[field].mean() or 1) + SHADOW)


def _filled(image: np.ndarray, field: np.ndarray, sigma: float) -> np.ndarray:
    """Continued beyond the field, whose rim would else be the strongest edge."""
    faint, usual = 1e-3, np.median(image[::4, ::4][field[::4, ::4]])
    weight = blurred(field.astype(np.float32), sigma) + faint
    return np.where(field, image, usual + blurred((image - usual) * field, sigma) / weight)


def _light(image: np.ndarray, side: float) -> np.ndarray:
    """A wide median, which a lesion does not lift. OpenCV takes one only in 8 bits."""
    small = resized(image, _fitted(image.shape, 1 / LIGHT_STEP))
    low, step = small.min(), (np.ptp(small) or 1) / 255
    median = cv2.medianBlur(np.rint((small - low) / step).astype(np.uint8), LIGHT_WINDOW)
    return resized(blurred(low + step * median.astype(np.float32), 3), image.shape)


def _contrast(grey: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Of the usual detail, in per cent. Haze lowers it, and a lesion's with it."""
    detail = np.abs(blurred(grey, 1.5) - blurred(grey, 3))[field]
    return np.full(grey.shape, 100 * np.median(detail), np.float32)


def _coarse(maps: list[np.ndarray]) -> np.ndarray:
    shape = tuple(-(-side // CONTEXT_STEP) for side in maps[0].shape)
    return np.stack([resized(each.astype(np.float32), shape) for each in maps])
