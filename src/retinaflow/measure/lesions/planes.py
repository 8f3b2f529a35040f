"""A picture on its working grid, with all that its modality knows of it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from retinaflow.measure.exports.choices import Box

OUTSIDE, SEEN, HIDDEN = range(3)
SHRUNK_SIGMA = 2.0  # a wider blur is done on a copy that is so small that this is its width


@dataclass(frozen=True)
class Planes:
    """What pixel features are computed from.

    Attributes
    ----------
    greys : (bands, rows, columns) ndarray of float32
        The picture, with its lighting taken out. The first band shows the most detail.
    context : (maps, ...) ndarray of float32
        Anatomy, such as the depth in the retina. It covers the same box, on a coarser grid.
    state : (rows, columns) ndarray of uint8
        `OUTSIDE` the field, `SEEN`, or `HIDDEN` under writing or a mark.
    box : Box
        The part of the picture that the grid covers.
    upright : bool
        Whether up and down mean something, as in a B-scan. Left and right never do.
    focus : (rows, columns) ndarray of float32, or 1
        How much each cell matters to learn from, from 0 to 1.
    """

    greys: np.ndarray
    context: np.ndarray
    state: np.ndarray
    box: Box
    upright: bool = False
    focus: np.ndarray | float = 1.0

    def coverage(self, mask: np.ndarray) -> np.ndarray:
        """The share of each cell of the grid that a mask (H, W) over the picture covers."""
        return resized(255 * self.box.of(mask).astype(np.uint8), self.state.shape) / np.float32(255)

    def hiding(self, hidden: np.ndarray) -> "Planes":
        """With the cells that a mask (H, W) over the picture touches as `HIDDEN`."""
        covered = (self.state == SEEN) & (self.coverage(hidden) > 0)
        return replace(self, state=np.where(covered, HIDDEN, self.state).astype(np.uint8))


def resized(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An image in `shape` rows and columns: averaged where it shrinks, and else interpolated."""
    # In one step, OpenCV would shift an image that shrinks one way and grows the other.
    rows, columns = shape[:2]
    shrunk = min(columns, image.shape[1]), min(rows, image.shape[0])
    if shrunk != image.shape[::-1]:
        image = cv2.resize(image, shrunk, interpolation=cv2.INTER_AREA)
    return image if shrunk == (columns, rows) else cv2.resize(image, (columns, rows))


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of an image (H, W) of float32, in a time that does not grow with `sigma`."""
    if sigma < 2 * SHRUNK_SIGMA:
        return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
    shape = tuple(max(1, round(side * SHRUNK_SIGMA / sigma)) for side in image.shape)
    return resized(blurred(resized(image, shape), SHRUNK_SIGMA), image.shape)
