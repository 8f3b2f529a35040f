"""Pictures of any number of bands: photographs, multi-band TIFF, ENVI cubes and mosaic frames."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from retinaflow.errors import InputError, Problem
from retinaflow.io.envi_files import envi_data, envi_header
from retinaflow.io.images import MAX_VOXELS, exif_orientation, image_format, read_image, read_pages

Layout = Sequence[Sequence[float]]  # the band number or wavelength of each pixel of a mosaic's cell

_ENVI_AXES = {"bsq": "byx", "bil": "ybx", "bip": "yxb"}
_ENVI_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}


class Cube(NamedTuple):
    """`pixels` is (H, W, bands) as stored, at the file's bit depth; `orientation` is EXIF's."""

    pixels: np.ndarray
    format: str
    wavelengths: tuple[float, ...] = ()
    orientation: int = 1


def read_cube(path: str | Path, mosaic: Layout | None = None) -> Cube:
    """Any picture as a cube. With `mosaic`, the file is a raw frame of that layout."""
    path = Path(path)
    if header := envi_header(path):
        cube = _read_envi(header, path)
    elif _is_tiff(path):
        cube = Cube(_read_tiff(path), "TIFF")
    else:
        pixels = np.atleast_3d(read_image(path))
        cube = Cube(pixels, image_format(path), orientation=exif_orientation(path))
    if mosaic is None:
        return cube

    height, width, bands = cube.pixels.shape
    down, across = np.shape(mosaic)
    if bands > 1 or height % down or width % across:
        what = (
            f"is {width}×{height} pixels in {bands} band(s), "
            f"which is not one grey frame of whole {across}×{down} cells"
        )
        raise InputError(Problem(str(path), what, "Give the raw frame, or leave `mosaic` out"))
    return cube._replace(pixels=decode_mosaic(cube.pixels[..., 0], mosaic))


def decode_mosaic(frame: np.ndarray, layout: Layout) -> np.ndarray:
    """A (H, W) frame of h×w cells as (H/h, W/w, h·w), in ascending order of `layout`'s entries."""
    down, across = np.shape(layout)
    places = [divmod(place, across) for place in np.argsort(layout, axis=None)]
    return np.dstack([frame[row::down, column::across] for row, column in places])


def _check_size(path: Path, shape: Sequence[int]) -> None:
    if not 0 < prod(shape) <= MAX_VOXELS:
        what = f"has {prod(shape):,} values, not 1 to {MAX_VOXELS:,}"
        raise InputError(Problem(str(path), what, "Crop it, or save fewer bands"))


def _read_envi(header: Path, given: Path) -> Cube:
    # spectral's own reader needs a byte order, which real headers omit, and takes "Bil" for BSQ.
    from spectral import SpyException
    from spectral.io.envi import read_envi_header

    try:
        with warnings.catch_warnings(action="ignore"):
            fields = read_envi_header(header)
        sizes = {"y": int(fields["lines"]), "x": int(fields["samples"]), "b": int(fields["bands"])}
        axes = _ENVI_AXES[fields["interleave"].lower()]
        byte_order = {0: "<", 1: ">"}[int(fields.get("byte order", 0))]
        dtype = np.dtype(byte_order + _ENVI_TYPES[int(fields["data type"])])
        offset = int(fields.get("header offset", 0))
        wavelengths = tuple(float(value) for value in fields.get("wavelength", ()) if value)
    except (SpyException, OSError, KeyError, ValueError, TypeError) as error:
        what = f"is not a whole ENVI header ({type(error).__name__}: {error})"
        remedy = "It needs `samples`, `lines`, `bands`, `interleave` and a real `data type`"
        raise InputError(Problem(str(header), what, remedy)) from error

    shape = [sizes[axis] for axis in axes]
    _check_size(header, shape)
    data = envi_data(header) if given == header else given
    if data is None or not data.is_file():
        remedy = f"Put {header.stem}.raw, .img or .dat in the same folder"
        raise InputError(Problem(str(header), "has no file of pixels beside it", remedy))
    expected = offset + prod(shape) * dtype.itemsize
    if data.stat().st_size != expected:
        what = f"holds {data.stat().st_size:,} bytes, but {header} describes {expected:,}"
        raise InputError(Problem(str(data), what, "Copy or export the cube again"))
    pixels = np.fromfile(data, dtype, offset=offset).astype(dtype.newbyteorder("="), copy=False)
    pixels = pixels.reshape(shape).transpose([axes.index(axis) for axis in "yxb"])
    return Cube(pixels, "ENVI", wavelengths)


def _is_tiff(path: Path) -> bool:
    """By its first bytes, since Pillow does not know a TIFF with many bands to a pixel."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
    return False  # read_image says why it cannot be opened


def _read_tiff(path: Path) -> np.ndarray:
    from tifffile import PHOTOMETRIC, TIFF, TiffFile

    try:
        with TiffFile(path) as file:
            first = file.pages.first
            if first.tags.valueof("Orientation", 1) != 1:
                what = "has a rotation tag, which only some of the programs that draw masks obey"
                remedy = "Save it without that tag, the way up that the mask was drawn on"
                raise InputError(Problem(str(path), what, remedy))
            pages = [number for number, page in enumerate(file.pages) if page.shape == first.shape]
            _check_size(path, [len(pages), *first.shape])
            plain = first.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
            if not plain or first.compression not in TIFF.DECOMPRESSORS:  # Pillow's part
                return np.atleast_3d(read_image(path)) if len(pages) == 1 else _stack(path)
            pixels = file.asarray(key=pages)
    except InputError:
        raise
    except Exception as error:  # decoders meet damage with errors of every type
        what = f"is cut short, damaged or packed in an unknown way ({error})"
        raise InputError(Problem(str(path), what, "Save it again, uncompressed")) from error

    if pixels.ndim > 3:
        what = "holds several pictures of several bands each"
        raise InputError(Problem(str(path), what, "Save each as a file of its own"))
    if "S" in first.axes:
        pixels = np.moveaxis(pixels, first.axes.index("S"), 2)
        has_alpha = first.extrasamples in ((1,), (2,)) and len(np.unique(pixels[..., -1])) <= 2
        return pixels[..., :-1] if has_alpha else pixels
    # tifffile saves an (H, W, bands) array as H narrow pages.
    if pixels.ndim == 2 or 2 * pixels.shape[2] < min(pixels.shape[:2]):
        return np.atleast_3d(pixels)
    return np.moveaxis(pixels, 0, 2)


def _stack(path: Path) -> np.ndarray:
    return np.moveaxis(read_pages(path), 0, 2)
