"""Regions of a picture, held as lists of pixels so that work on them follows their area."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np


@dataclass(frozen=True)
class Regions:
    """Region k has the pixels from `bounds[k]` up to `bounds[k + 1]`, in reading order."""

    rows: np.ndarray
    columns: np.ndarray
    bounds: np.ndarray

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def areas(self) -> np.ndarray:
        return np.diff(self.bounds)

    @property
    def owners(self) -> np.ndarray:
        """The region of each pixel."""
        return np.repeat(np.arange(len(self)), self.areas)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each region's mean of one value per pixel."""
        return np.add.reduceat(values, self.bounds[:-1], dtype=float) / self.areas

    def select(self, keep: np.ndarray) -> Self:
        """The regions for which `keep` is true."""
        pixels = np.repeat(keep, self.areas)
        bounds = np.append(0, np.cumsum(self.areas[keep]))
        return type(self)(self.rows[pixels], self.columns[pixels], bounds)

    def moved(self, shifts: np.ndarray) -> Self:
        """The same shapes, each moved by its (rows, columns) of `shifts`."""
        down, across = np.repeat(shifts, self.areas, axis=0).T
        return type(self)(self.rows + down, self.columns + across, self.bounds)

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """(H, W), true inside any region."""
        mask = np.zeros(shape[:2], bool)
        mask[self.rows, self.columns] = True
        return mask


def find_regions(labels: np.ndarray) -> Regions:
    """Split a mask into its regions.

    Parameters
    ----------
    labels : array (H, W)
        0 for the background. Parts with different values stay apart even where they touch.

    Returns
    -------
    Regions
        The 8-connected parts of each non-zero value, by value and then in reading order.
    """
    from scipy.sparse import csr_array

    marked = labels != 0
    pixels = np.flatnonzero(marked)
    if len(np.unique(labels.ravel()[pixels])) > 1:
        from skimage.measure import label

        numbered, count = label(labels, connectivity=2, return_num=True)
    else:  # OpenCV is several times as fast, but knows one value only. This way keeps reading order
        count, numbered = cv2.connectedComponentsWithAlgorithm(
            marked.view(np.uint8), 8, cv2.CV_32S, cv2.CCL_SAUF
        )
        count -= 1  # for the background
    parts = numbered.ravel()[pixels] - 1
    values = np.empty(count, labels.dtype)
    values[parts] = labels.ravel()[pixels]
    # A sparse matrix of parts against pixels sorts them in linear time.
    members = csr_array((np.ones(len(pixels), bool), (parts, pixels)), (count, labels.size))
    members = members[np.argsort(values, kind="stable")]
    rows, columns = np.divmod(members.indices, labels.shape[1])
    return Regions(rows.astype(int), columns.astype(int), members.indptr.astype(int))


def relabelled(labels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Fit labels to a mask that was painted on.

    Parameters
    ----------
    labels : array (H, W)
        0 for the background.
    mask : bool array (H, W)

    Returns
    -------
    int array (H, W)
        Non-zero in `mask` alone. New pixels join a region that they touch, if there is one.
    """
    from skimage.segmentation import watershed

    numbers = np.searchsorted(np.unique(labels[labels != 0]), labels) + 1
    markers = np.where(mask & (labels != 0), numbers, 0)
    grown = watershed(np.zeros(mask.shape), markers, connectivity=2, mask=mask)
    return np.where(mask & (grown == 0), grown.max() + 1, grown)
