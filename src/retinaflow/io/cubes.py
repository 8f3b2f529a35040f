"""Pictures of any number of bands: photographs, multi-band TIFF, ENVI cubes and mosaic frames."""

import re
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from retinaflow.grammar import counted
from retinaflow.io.decoders.page import MAX_VOXELS, refusal, refusing
from retinaflow.io.envi_files import envi_data, envi_header
from retinaflow.io.images import exif_orientation, image_format, read_image

Layout = Sequence[Sequence[float]]  # the band number or wavelength of each pixel of a mosaic's cell

_ENVI_AXES = {"bsq": "byx", "bil": "ybx", "bip": "yxb"}
_ENVI_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_ENVI_FIELD = re.compile(r"^\s*([^;=\n]+?)\s*=[ \t]*(\{[^}]*\}|.*)", re.MULTILINE)


class Cube(NamedTuple):
    pixels: np.ndarray  # (H, W, bands) as stored, or as floats with NaN where values are missing
    format: str
    bits: int  # of the type that the file stores
    wavelengths: tuple[float, ...] = ()
    orientation: int = 1  # EXIF's

    @property
    def picture(self) -> np.ndarray:
        """To look at: grey, colour, or its last, middle and first bands as colour."""
        bands = self.pixels.shape[2]
        if bands < 3:
            return self.pixels[..., 0]
        return self.pixels if bands == 3 else self.pixels[..., [-1, bands // 2, 0]]


def read_cube(path: str | Path, mosaic: Layout | None = None) -> Cube:
    """Any picture as a cube. With `mosaic`, the file is a raw frame of that layout."""
    path = Path(path)
    header = envi_header(path)
    with refusing(path):
        cube = _read_envi(header, path) if header else _read_picture(path)
    if mosaic is None:
        return cube

    height, width, bands = cube.pixels.shape
    down, across = np.shape(mosaic)
    if bands > 1 or height % down or width % across:
        what = (
            f"is {width}×{height} pixels in {counted(bands, 'band')}, "
            f"which is not one grey frame of whole {across}×{down} cells"
        )
        raise refusal(path, what, "Give the raw frame, or leave `mosaic` out")
    return cube._replace(pixels=decode_mosaic(cube.pixels[..., 0], mosaic))


def decode_mosaic(frame: np.ndarray, layout: Layout) -> np.ndarray:
    """A (H, W) frame of h×w cells as (H/h, W/w, h·w), in ascending order of `layout`'s entries."""
    down, across = np.shape(layout)
    places = [divmod(place, across) for place in np.argsort(layout, axis=None)]
    return np.dstack([frame[row::down, column::across] for row, column in places])


def _read_picture(path: Path) -> Cube:
    form = image_format(path)
    if form == "TIFF":
        from retinaflow.io.decoders.tiff import tiff_bands

        pixels = tiff_bands(path)
    else:
        pixels = np.atleast_3d(read_image(path))
    return Cube(pixels, form, 8 * pixels.itemsize, orientation=exif_orientation(path))


def _read_envi(header: Path, given: Path) -> Cube:
    try:
        fields = _envi_fields(header)
        sizes = {"y": int(fields["lines"]), "x": int(fields["samples"]), "b": int(fields["bands"])}
        axes = _ENVI_AXES[fields["interleave"].lower()]
        byte_order = {0: "<", 1: ">"}[int(fields.get("byte order", 0))]
        dtype = np.dtype(byte_order + _ENVI_TYPES[int(fields["data type"])])
        offset = int(fields.get("header offset", 0))
        wavelengths = tuple(map(float, fields.get("wavelength", "").replace(",", " ").split()))
        ignored = float(fields.get("data ignore value") or "nan")
    except (KeyError, ValueError) as error:
        what = f"is not a whole ENVI header ({type(error).__name__}: {error})"
        remedy = "It needs `samples`, `lines`, `bands`, `interleave` and a real `data type`"
        raise refusal(header, what, remedy) from error

    shape = [sizes[axis] for axis in axes]
    if not 0 < prod(shape) <= MAX_VOXELS:
        what = f"has {prod(shape):,} values, not 1 to {MAX_VOXELS:,}"
        raise refusal(header, what, "Crop it, or save fewer bands")
    data = envi_data(header) if given == header else given
    if data is None or not data.is_file():
        remedy = f"Put {header.stem}.raw, .img or .dat in the same folder"
        raise refusal(header, "has no file of pixels beside it", remedy)
    expected = offset + prod(shape) * dtype.itemsize
    if data.stat().st_size != expected:
        what = f"holds {data.stat().st_size:,} bytes, but {header} describes {expected:,}"
        raise refusal(data, what, "Copy or export the cube again")
    pixels = np.fromfile(data, dtype, offset=offset).astype(dtype.newbyteorder("="), copy=False)
    pixels = pixels.reshape(shape).transpose([axes.index(axis) for axis in "yxb"])
    if (missing := pixels == ignored).any():
        pixels = np.where(missing, np.float32("nan"), pixels)
    return Cube(pixels, "ENVI", 8 * dtype.itemsize, wavelengths)


def _envi_fields(header: Path) -> dict[str, str]:
    # Only descriptions go beyond ASCII, so any encoding will do. spectral refuses most of them.
    text = header.read_text("utf-8-sig", errors="replace")
    if not text.lstrip().startswith("ENVI"):
        raise ValueError("its first line is not ENVI")
    return {name.lower(): value.strip("{} \t\n") for name, value in _ENVI_FIELD.findall(text)}
