"""Quadratic transforms between images, and resampling through them.

A transform is a (2, 6) array: the coefficients of x and of y on 1, x, y, x², xy, y². It takes a
point of the fixed image to the moving one. Pixel centres lie on whole numbers, counted from 0.
"""

from typing import NamedTuple

import cv2
import numpy as np

IDENTITY = np.array([[0.0, 1, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0]])


class Grid(NamedTuple):
    """A coarser raster laid over an image: its (rows, columns), and the image's own."""

    shape: tuple[int, ...]
    native: tuple[int, ...]

    @classmethod
    def over(cls, native: tuple[int, ...], zoom: float) -> "Grid":
        return cls(tuple(max(1, round(side * zoom)) for side in native), native)

    @property
    def step(self) -> np.ndarray:
        """The (x, y) size of one cell, in the image's pixels."""
        return np.divide(self.native, self.shape)[::-1]

    def to_native(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * self.step - 0.5

    def from_native(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) / self.step - 0.5

    def shrink(self, image: np.ndarray) -> np.ndarray:
        """The float32 mean of each cell, from an image of any size that covers the same view."""
        return cv2.resize(image.astype(np.float32), self.shape[::-1], interpolation=cv2.INTER_AREA)


def terms(points: np.ndarray) -> np.ndarray:
    """The six monomials of (N, 2) points given as x, y."""
    x, y = points.T
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)


def move(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    return terms(points) @ transform.T


def through(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The least-squares transform that takes `points` to `targets`."""
    design = terms(points)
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
    image: np.ndarray, source: Grid, transform: np.ndarray, target: Grid, outside: float = np.nan
) -> np.ndarray:
    """A float32 `image` on the moving image's grid `source`, seen on the fixed one's `target`."""
    cells = lattice(target.shape, 3)
    between = through(cells, source.from_native(move(transform, target.to_native(cells))))
    y, x = (axis.astype(np.float32) for axis in np.ogrid[: target.shape[0], : target.shape[1]])
    map_x, map_y = (
        (c[0] + (c[1] + c[3] * x) * x) + (c[2] + c[5] * y + c[4] * x) * y
        for c in between.astype(np.float32)
    )
    return cv2.remap(image, map_x, map_y, cv2.INTER_LINEAR, borderValue=(outside,) * 4)
