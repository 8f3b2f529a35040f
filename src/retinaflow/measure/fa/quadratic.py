"""Quadratic transforms between images, and resampling through them.

A transform is a (2, 6) array: the coefficients of x and of y on 1, x, y, x², xy, y². It takes a
point of the fixed image to the moving one. Pixel centres lie on whole numbers, counted from 0.
"""

from typing import NamedTuple

import cv2
import numpy as np

IDENTITY = np.array([[0.0, 1, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0]])


class WorkingGrid(NamedTuple):
    """A coarser raster laid over an image.

    Attributes
    ----------
    shape : (rows, columns)
        Of the raster's cells.
    native : (H, W)
        Of the image's own pixels.
    """

    shape: tuple[int, ...]
    native: tuple[int, ...]

    @classmethod
    def over(cls, native: tuple[int, ...], zoom: float) -> "WorkingGrid":
        """The grid with `zoom` cells to each pixel of an image of shape `native`."""
        return cls(tuple(max(1, round(side * zoom)) for side in native), native)

    @property
    def step(self) -> np.ndarray:
        """The (x, y) size of one cell, in the image's pixels."""
        return np.divide(self.native, self.shape)[::-1]

    def to_native(self, points: np.ndarray) -> np.ndarray:
        """(N, 2) points, given as x and y in cells, in the image's pixels."""
        return (points + 0.5) * self.step - 0.5

    def from_native(self, points: np.ndarray) -> np.ndarray:
        """(N, 2) points, given as x and y in the image's pixels, in cells."""
        return (points + 0.5) / self.step - 0.5

    def shrink(self, image: np.ndarray) -> np.ndarray:
        """The float32 mean of each cell, from an image of any size that covers the same view."""
        return cv2.resize(image.astype(np.float32), self.shape[::-1], interpolation=cv2.INTER_AREA)


def monomials(points: np.ndarray) -> np.ndarray:
    """The six monomials of (N, 2) points given as x, y."""
    x, y = points.T
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)


def move(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where a (2, 6) transform takes (N, 2) points, given as x, y."""
    return monomials(points) @ transform.T


def fit_quadratic(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The (2, 6) least-squares transform that takes (N, 2) `points` to (N, 2) `targets`."""
    design = monomials(points)
    size = np.abs(design).max(axis=0)
    return np.linalg.lstsq(design / size, targets)[0].T / size


def lattice(shape: tuple[int, ...], count: int = 9) -> np.ndarray:
    """(count², 2) points that span an image from corner to corner."""
    x, y = np.meshgrid(np.linspace(0, shape[1] - 1, count), np.linspace(0, shape[0] - 1, count))
    return np.column_stack([x.ravel(), y.ravel()])


def jacobians(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N, 2, 2) derivatives of the moved x and y. Central differences are exact on a quadratic."""
    slopes = [move(transform, points + d) - move(transform, points - d) for d in np.eye(2) / 2]
    return np.stack(slopes, axis=2)


def resample(
    image: np.ndarray,
    source: WorkingGrid,
    transform: np.ndarray,
    target: WorkingGrid,
    outside: float = np.nan,
) -> np.ndarray:
    """Draw the moving image on the fixed image's grid, by bilinear interpolation.

    Parameters
    ----------
    image : float32 array (rows, columns) or (rows, columns, channels)
        The moving image, on `source`.
    source, target : WorkingGrid
        The grids of the moving and of the fixed image.
    transform : array (2, 6)
        From the fixed image's own pixels to the moving one's.
    outside : float
        The value where the moving image has none.

    Returns
    -------
    float32 array of the shape of `target`, with the image's channels.
    """
    cells = lattice(target.shape, 3)
    between = fit_quadratic(cells, source.from_native(move(transform, target.to_native(cells))))
    y, x = (axis.astype(np.float32) for axis in np.ogrid[: target.shape[0], : target.shape[1]])
    map_x, map_y = (
        (c[0] + (c[1] + c[3] * x) * x) + (c[2] + c[5] * y + c[4] * x) * y
        for c in between.astype(np.float32)
    )
    return cv2.remap(image, map_x, map_y, cv2.INTER_LINEAR, borderValue=(outside,) * 4)
