"""Pictures as the network takes them: RGB from 0 to 1, a whole number of patches each way."""

from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.embedding.transformer import PATCH
from retinaflow.measure.oct.grid import (
    ROW_UM,
    USUAL_COLUMNS,
    resample,
    working_image,
    working_shape,
)
from retinaflow.measure.oct.network import ROWS_PER_CELL, label_tissues
from retinaflow.measure.oct.quality import NARROWEST, has_retina
from retinaflow.measure.oct.tissues import Tissue

BSCAN_ROWS, BSCAN_COLUMNS = 12 * PATCH, 32 * PATCH
FLAT_ROW_UM = 5.2
BM_ROW = 132  # which leaves 690 µm above BM for a swollen retina, and 190 µm of choroid
BSCAN_GREYS = (-0.1, 1.2)  # of the standard grey scale, which become black and white
INNER_PATCH_ROWS = 8  # the outer retina is what lies below them: up to 100 µm above BM
LEAST_RETINA = 0.1  # the share of a patch that must be retina for it to be pooled
REFITS = 5
OUTLIER_ROWS = 4.0  # a column whose BM is this far off the parabola counts half

PATCHES = 22 * 22  # about so many cover any other picture
PHOTOGRAPH_PATCHES = 32 * 32  # their lesions are small
STRETCH_PERCENTILES = (0.5, 99.5)
FIELD_BRIGHTNESS = 0.1  # of a photograph's bright parts: anything darker is its surround
LEAST_FIELD_SHARE = 0.05  # of a row or column; less is a caption or a speck


class Prepared(NamedTuple):
    """A picture for the network.

    Attributes
    ----------
    pixels : (rows, columns, 3) ndarray of float32
    zones : (zones, rows / PATCH, columns / PATCH) ndarray of bool
        The patches that are pooled together.
    """

    pixels: np.ndarray
    zones: np.ndarray

    @classmethod
    def in_one_zone(cls, pixels: np.ndarray) -> "Prepared":
        return cls(pixels, np.ones((1, *pixels[::PATCH, ::PATCH].shape[:2]), bool))


def flattened_bscan(bscan: np.ndarray, axial_um: float) -> Prepared | None:
    """Flatten a B-scan on a parabola through BM, and bring it to one scale and one grey scale.

    A parabola takes out the tilt and the curve of the globe, and leaves every lesion its shape.
    The zones are the inner and the outer retina, since a dark or bright spot means one thing in
    the first and another in the second. The vitreous, the choroid and the disc are in neither.

    Parameters
    ----------
    bscan : (rows, columns) ndarray
        In any grey scale, with the vitreous at the top.
    axial_um : float
        Micrometres between its rows.

    Returns
    -------
    Prepared or None
        None if it shows no retina.
    """
    rows, _ = working_shape((bscan.shape[0], bscan.shape[1]), axial_um)
    seen = label_tissues(working_image(bscan, (rows, USUAL_COLUMNS)))
    retina = has_retina(seen)
    if retina.sum() < NARROWEST:
        return None
    bm = seen.top + ROWS_PER_CELL * (1 - seen.tissue[Tissue.CHOROID]).sum(axis=0)
    depths = (np.arange(BSCAN_ROWS)[:, None] - BM_ROW) * FLAT_ROW_UM / ROW_UM
    y = _robust_parabola(bm, retina) + depths
    flat = _at_rows(working_image(bscan, (rows, BSCAN_COLUMNS)), resample(y, BSCAN_COLUMNS))

    tissue = seen.tissue[Tissue.RNFL : Tissue.CHOROID].sum(axis=0) * retina
    tissue = _at_rows(tissue, (y - seen.top) / ROWS_PER_CELL)
    grid = BSCAN_COLUMNS // PATCH, BSCAN_ROWS // PATCH
    in_retina = cv2.resize(tissue, grid, interpolation=cv2.INTER_AREA) > LEAST_RETINA
    is_inner = np.arange(len(in_retina))[:, None] < INNER_PATCH_ROWS
    zones = np.array([in_retina & is_inner, in_retina & ~is_inner])
    return Prepared(_between(flat, *BSCAN_GREYS), zones)


def whole_picture(picture: np.ndarray, patches: int = PATCHES) -> Prepared:
    """Resize a picture, keeping its shape, and stretch its levels.

    Parameters
    ----------
    picture : (rows, columns) or (rows, columns, 3) ndarray
        In any grey scale. The channels are stretched alike, so colours keep their hue.
    patches : int
        About how many patches are to cover it.

    Returns
    -------
    Prepared
    """
    height, width = picture.shape[:2]
    rows = int(np.clip(round((patches * height / width) ** 0.5), 1, patches))
    size = PATCH * round(patches / rows), PATCH * rows
    interpolation = cv2.INTER_AREA if size[0] < width else cv2.INTER_CUBIC
    small = cv2.resize(np.nan_to_num(picture.astype(np.float32)), size, interpolation=interpolation)
    return Prepared.in_one_zone(_between(small, *np.percentile(small, STRETCH_PERCENTILES)))


def photograph_field(photograph: np.ndarray) -> Prepared:
    """Cut a fundus photograph to its lit field, and prepare that as `whole_picture` does.

    Parameters
    ----------
    photograph : (rows, columns) or (rows, columns, 3) ndarray

    Returns
    -------
    Prepared
    """
    brightness = np.atleast_3d(photograph)[..., 0]  # a fundus is brightest in red
    lit = brightness > FIELD_BRIGHTNESS * np.percentile(brightness[::4, ::4], 99)
    rows, columns = (np.flatnonzero(lit.mean(axis) > LEAST_FIELD_SHARE) for axis in (1, 0))
    if len(rows) and len(columns):
        photograph = photograph[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return whole_picture(photograph, PHOTOGRAPH_PATCHES)


def _robust_parabola(y: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Fitted with Cauchy's weights, and held level beyond the first and last known column."""
    x = np.flatnonzero(known)
    weights = np.ones(len(x))
    for _ in range(REFITS):
        parabola = np.polynomial.Polynomial.fit(x, y[x], 2, w=np.sqrt(weights))
        weights = 1 / (1 + ((y[x] - parabola(x)) / OUTLIER_ROWS) ** 2)
    return parabola(np.arange(len(y)).clip(x[0], x[-1]))


def _at_rows(image: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each column at its own rows `y` (rows, columns), and 0 beyond the image."""
    x = np.broadcast_to(np.arange(y.shape[1]), y.shape)
    return cv2.remap(image, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)


def _between(picture: np.ndarray, black: float, white: float) -> np.ndarray:
    levels = np.clip((picture - black) / (white - black or 1), 0, 1).astype(np.float32)
    return levels if levels.ndim == 3 else np.dstack([levels] * 3)
