"""What two pictures of one retina share whatever their contrast: the direction of their edges.

Squaring the gradient, as a complex number, doubles its angle. A vessel then looks the same whether
it is dark or bright, and the two walls of a vessel add up instead of cancelling.
"""

from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.fa.quadratic import WorkingGrid, jacobians, lattice, resample

SIDES = (80, 256, 512)  # of a square with as many cells as the coarse, middle and fine level


class Level(NamedTuple):
    """Doubled edge directions as (rows, columns, 2) float32, zero outside the field."""

    edges: np.ndarray
    grid: WorkingGrid

    def seen_from(self, transform: np.ndarray, target: WorkingGrid) -> "Level":
        """This level of the moving image, on the fixed image's grid and turned with it."""
        (a, b), (c, d) = jacobians(transform, lattice(target.native, 3)).mean(axis=0)
        turn = np.complex64(np.exp(-2j * np.arctan2(c - b, a + d)))
        edges = resample(self.edges, self.grid, transform, target, outside=0)
        return Level((edges.view(np.complex64) * turn).view(np.float32), target)


class Structure(NamedTuple):
    """An image made ready for registration. `clarity` ranks images by how well vessels show."""

    coarse: Level
    middle: Level
    fine: Level
    clarity: float

    def seen_from(self, transform: np.ndarray, fixed: "Structure") -> "Structure":
        """This image as if it had been taken from where `fixed` was."""
        return Structure(
            self.coarse.seen_from(transform, fixed.coarse.grid),
            self.middle.seen_from(transform, fixed.middle.grid),
            self.fine.seen_from(transform, fixed.fine.grid),
            self.clarity,
        )


def aperture(image: np.ndarray) -> np.ndarray:
    """Where an image shows the eye: the convex hull of what differs from its surround.

    Captions that stand apart from the field are left out, and dark retina inside it is kept.

    Parameters
    ----------
    image : array (H, W)
        In any units. The surround may be of any shade, or absent.

    Returns
    -------
    field : bool array (H, W)
    """
    smooth = cv2.medianBlur(image.astype(np.float32), 5)
    side = max(2, min(image.shape) // 25)
    ends = (slice(None, side), slice(-side, None))
    corner = min((smooth[rows, columns] for rows in ends for columns in ends), key=np.median)
    difference = np.abs(smooth - np.median(corner))
    contrast = np.percentile(difference[::4, ::4], 75)
    cliff = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    cliff[[0, -1]] = cliff[:, [0, -1]] = 0
    # Too low a threshold takes in glare and too high a one loses shade. The true rim is steepest.
    fields = [_hull(difference > share * contrast) for share in (0.04, 0.1, 0.25)]
    return max(fields, key=lambda f: np.median(cliff[f & ~inset(f, 1)]) if f.any() else -1)


def _hull(mask: np.ndarray) -> np.ndarray:
    solid = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = np.zeros(mask.shape, np.uint8)
    if outlines:
        cv2.fillConvexPoly(hull, cv2.convexHull(max(outlines, key=cv2.contourArea)), 1)
    return hull.astype(bool)


def without_missing(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An (H, W) image with NaN made as dark as its darkest pixel, and a mask of where that was."""
    missing = np.isnan(image)
    if not missing.any():
        return image, missing
    darkest = np.nan_to_num(np.fmin.reduce(image, axis=None))
    return np.where(missing, darkest, image), missing


def inset(field: np.ndarray, margin: int) -> np.ndarray:
    """A mask less a margin in pixels, which is also taken from the image's border."""
    kernel = np.ones((2 * margin + 1,) * 2, np.uint8)
    return cv2.erode(field.astype(np.uint8), kernel, borderValue=0).astype(bool)


def structure(image: np.ndarray) -> Structure:
    """Prepare an image for `register`.

    Parameters
    ----------
    image : array (H, W)
        Of any size and range. NaN where a pixel is missing, as under a clock.

    Returns
    -------
    Structure
        Its doubled edge directions at the three sizes of `SIDES`.
    """
    side = np.sqrt(image.size)
    coarse, middle = (WorkingGrid.over(image.shape, cells / side) for cells in SIDES[:2])
    fine = WorkingGrid.over(image.shape, np.clip(side, *SIDES[1:]) / side)
    image, missing = without_missing(image)
    sharp = fine.shrink(image)
    soft = middle.shrink(sharp)
    field = aperture(soft)
    if missing.any():
        field &= middle.shrink(missing) == 0
    edges = _edges(soft, inset(field, 4), blur=0.8)
    pooled = coarse.shrink(cv2.GaussianBlur(edges, (0, 0), 1.5))
    return Structure(
        Level(pooled - cv2.blur(pooled, (9, 9)), coarse),
        Level(edges, middle),
        Level(_edges(sharp, fine.shrink(inset(field, 4)) > 0.5, blur=1.1), fine),
        clarity=float(np.square(pooled).sum()),  # the directions of noise cancel when pooled
    )


def _edges(image: np.ndarray, field: np.ndarray, blur: float) -> np.ndarray:
    smooth = cv2.GaussianBlur(image, (0, 0), blur)
    inside = field.astype(np.float32)
    dx, dy = (cv2.Sobel(smooth, cv2.CV_32F, *order) * inside for order in ((1, 0), (0, 1)))
    dx, dy = ((d - cv2.blur(d, (11, 11))) * inside for d in (dx, dy))  # less the slope of the light
    energy = dx * dx + dy * dy
    # Faint vessels in a dim corner count as much as bright ones, and no edge counts more than 1.
    scale = energy + cv2.blur(energy, (31, 31)) + (0.01 * energy.mean() + np.float32(1e-20))
    doubled = cv2.merge([(dx * dx - dy * dy) / scale, 2 * dx * dy / scale])
    return cv2.GaussianBlur(doubled, (0, 0), 0.8)
