"""Arrays that are given in place of files. They are saved, so that both take the same path."""

from pathlib import Path

import numpy as np

from retinaflow.errors import InputError, Problem

COLOUR_CHANNELS = (3, 4)


def save_array(array: np.ndarray, folder: Path, name: str) -> Path:
    """As a TIFF. It is (H, W), (H, W, 3) in colour, or (N, H, W) of B-scans or bands."""
    from tifffile import imwrite

    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3, 4) or not array.size:
        what = f"is an array of {array.dtype} with the shape {array.shape}"
        raise InputError(Problem(name, what, "Give numbers as (H, W), (H, W, 3) or (N, H, W)"))
    if array.dtype.kind == "b":
        array = array.astype(np.uint8)
    elif array.dtype.kind == "i" and array.itemsize > 2 and array.min() >= 0:
        array = array.astype(np.min_scalar_type(array.max()))  # NumPy's default says no bit depth
    coloured = array.ndim > 2 and array.shape[-1] in COLOUR_CHANNELS
    imwrite(path := folder / f"{name}.tif", array, photometric="rgb" if coloured else "minisblack")
    return path
