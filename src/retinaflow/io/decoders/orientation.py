"""The eight orientations of EXIF and TIFF."""

import numpy as np

# What turns stored pixels upright: transpose, then step along each axis.
_STEPS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_AS_STORED = (False, 1, 1)


def is_turned(orientation: int) -> bool:
    return orientation in _STEPS


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Stored pixels as a viewer shows them."""
    transpose, down, across = _STEPS.get(orientation, _AS_STORED)
    return (pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::across]


def as_stored(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `upright`."""
    transpose, down, across = _STEPS.get(orientation, _AS_STORED)
    pixels = pixels[::down, ::across]
    return pixels.swapaxes(0, 1) if transpose else pixels
