"""Masks as people draw them, laid on the pixels of the picture that they were drawn on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from retinaflow.errors import InputError, Problem
from retinaflow.io.images import exif_orientation, image_format, read_image

# What turns stored pixels upright, by EXIF orientation: transpose, then step along each axis.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_AS_STORED = (False, 1, 1)


def read_mask(path: str | Path, picture: str | Path, shape: tuple[int, ...]) -> np.ndarray:
    """Where the mask marks `picture`, whose pixels were read with `shape`: (H, W) of bool."""
    return read_labels(path, picture, [shape[:2]], exif_orientation(picture)) > 0


def read_labels(
    path: str | Path, picture: str | Path, shapes: Sequence[tuple[int, ...]], orientation: int = 1
) -> np.ndarray:
    """A mask as integers: 0 for the background, and another for each label or colour.

    It must have one of `shapes`, once it is turned to fit the stored pixels of a picture with the
    EXIF `orientation`.
    """
    labels = _labels(path)
    own_orientation = exif_orientation(path)
    if own_orientation in _UPRIGHT:
        labels = _stored(_upright(labels, own_orientation), orientation)
    elif orientation in _UPRIGHT:
        turned = _stored(labels, orientation)
        if turned.shape in shapes and labels.shape in shapes:
            what = (
                f"may have been drawn on {picture} before or after its EXIF rotation "
                f"({orientation}), and fits both ways"
            )
            remedy = "Save the picture without that tag, the way up that the mask was drawn on"
            raise InputError(Problem(str(path), what, remedy))
        if turned.shape in shapes:
            labels = turned
    if labels.shape not in shapes:
        wanted = " or ".join(map(_size, shapes))
        what = f"is {_size(labels.shape)} pixels, but {picture} is {wanted}"
        raise InputError(Problem(str(path), what, "Draw the mask on that picture, at its own size"))
    return np.ascontiguousarray(labels)


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}×{shape[0]}"


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    transpose, down, across = _UPRIGHT[orientation]
    return (pixels.T if transpose else pixels)[::down, ::across]


def _stored(pixels: np.ndarray, orientation: int) -> np.ndarray:
    transpose, down, across = _UPRIGHT.get(orientation, _AS_STORED)
    pixels = pixels[::down, ::across]
    return pixels.T if transpose else pixels


def _labels(path: str | Path) -> np.ndarray:
    pixels = read_image(path)
    channels = list(np.moveaxis(np.atleast_3d(pixels), 2, 0))
    strength = np.maximum.reduce(channels)
    if not strength.min() >= 0:
        what = "holds negative or missing values"
        raise InputError(Problem(str(path), what, "Save it with 0 for the background"))

    fractional = strength.dtype.kind == "f" and (strength % 1).any()
    if fractional or image_format(path) == "JPEG" or _has_soft_edges(strength):
        labels = (strength > strength.max() / 2).astype(np.uint8)
    elif pixels.ndim == 3:
        labels = np.zeros(strength.shape, np.int64)
        labels[strength > 0] = pixels[strength > 0] @ np.array([1 << 32, 1 << 16, 1])
    else:
        labels = pixels.astype(np.int32) if pixels.dtype.kind == "f" else pixels

    border = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    if np.mean(border > 0) > 0.9:
        what = "has a background that is not black"
        raise InputError(Problem(str(path), what, "Save it as white or coloured regions on black"))
    return labels


def _has_soft_edges(strength: np.ndarray) -> bool:
    """Whether its lesser values are the slopes of a smoothed outline, rather than labels."""
    peak = strength.max()
    lesser = (strength > 0) & (strength < peak)
    if peak < 128 or not lesser.any():
        return False
    from scipy.ndimage import maximum_filter

    return bool(np.mean(maximum_filter(strength, 3)[lesser] > strength[lesser]) > 0.8)
