"""How coarsely a picture was compressed as JPEG, read from its pixels, whatever holds them now.

JPEG rounds the cosine transform of each 8×8 block to multiples of a step. The step is estimated
rather than the visible blockiness, because blockiness also depends on the retina, and so on the
disease. After Fan and de Queiroz, IEEE Trans. Image Process. 12:230 (2003).
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from retinaflow.io.images import LUMINANCE

BLOCK = 8
GRID_WINDOW_PX, STEP_WINDOW_PX = 72, 256  # how much is read to find the grid; to find the step
STEPS = np.arange(2, 65, dtype=np.float32)
# (down, across) of the lowest frequencies, which are the last to be rounded to nothing.
FREQUENCIES = ((0, 1), (1, 0), (1, 1), (0, 2), (2, 0))
LEAST_EVIDENCE = 4.0  # standard deviations above coefficients that were never rounded

_COSINES = cv2.dct(np.eye(BLOCK, dtype=np.float32), flags=cv2.DCT_ROWS).T


def jpeg_step(picture: np.ndarray) -> float:
    """The median rounding step of the lowest frequencies of an (H, W) or (H, W, 3) picture.

    It is about 20 at quality 30, 10 at 60 and 2 at 90, and 1 where no rounding shows. A crop keeps
    it; resizing or a change of grey levels erases it.
    """
    if picture.dtype != np.uint8 or min(picture.shape[:2]) < 3 * BLOCK:
        return 1.0
    window = _middle(picture, STEP_WINDOW_PX).astype(np.float32)
    grey = window @ LUMINANCE if window.ndim == 3 else window
    top, left = _grid_origin(grey)
    blocks = sliding_window_view(grey, (BLOCK, BLOCK))[top::BLOCK, left::BLOCK]
    coefficients = _COSINES @ blocks @ _COSINES.T
    return float(np.median([_step(coefficients[..., *at].ravel()) for at in FREQUENCIES]))


def _middle(picture: np.ndarray, size: int) -> np.ndarray:
    """A window whose corner lies a whole number of blocks from the picture's."""
    top, left = (max(side - size, 0) // (2 * BLOCK) * BLOCK for side in picture.shape[:2])
    return picture[top : top + size, left : left + size]


def _grid_origin(grey: np.ndarray) -> tuple[int, int]:
    """Where the blocks start: there, the most coefficients are near zero."""
    blocks = sliding_window_view(_middle(grey, GRID_WINDOW_PX), (BLOCK, BLOCK))
    # Without AVX-512, np.log1p takes several times as long.
    sizes = np.log(1 + np.abs(_COSINES @ blocks @ _COSINES.T)).sum(axis=(2, 3))
    down, across = (side // BLOCK for side in sizes.shape)
    by_origin = sizes[: down * BLOCK, : across * BLOCK].reshape(down, BLOCK, across, BLOCK)
    return divmod(int(by_origin.sum(axis=(0, 2)).argmin()), BLOCK)


def _step(coefficients: np.ndarray) -> float:
    """The step whose multiples the coefficients lie closest to, if they do beyond chance."""
    multiples = np.abs(coefficients) / STEPS[:, None]
    counted = multiples > 0.5  # zero is a multiple of every step
    closeness = (np.cos(2 * np.pi * multiples) * counted).sum(axis=1)
    evidence = closeness / np.sqrt(counted.sum(axis=1).clip(min=1) / 2)
    return float(STEPS[evidence.argmax()]) if evidence.max() > LEAST_EVIDENCE else 1.0
