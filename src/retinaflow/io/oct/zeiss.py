"""Zeiss's `.img` export: bytes with no header, which its name describes.

A name reads `P123_Macular Cube 512x128_1-31-2020_9-15-0_OD_sn456_cube_z.img`.
"""

import re
from pathlib import Path

import numpy as np

from retinaflow.io.decoders.page import check_size, refusal
from retinaflow.io.oct.positions import SCATTERED, STAR, Layout
from retinaflow.io.oct.volume import Volume, choose, micrometres

DEPTH = 1024  # rows
ROW_MM = 2 / DEPTH
CUBE_MM = 6.0
_CUBES = ((512, 128), (200, 200))  # columns and B-scans, known by their size if renamed
_ANGIOGRAMS = {3: 245, 6: 350, 8: 350}  # the side in mm, and in columns and B-scans


def read_img(path: Path, number: int | None) -> Volume:
    choose(path, [path], number)
    size, name = path.stat().st_size, path.stem.lower()
    width, count, side_mm, pattern = _protocol(name, size)
    if not count or size != width * count * DEPTH:
        what = f"holds {size:,} bytes, which is not the Zeiss scan that its name describes"
        remedy = "Give the whole `cube_z.img` or `cube_raw.img`, named as it was exported"
        raise refusal(path, what, remedy)
    check_size(path, count, DEPTH, width)

    pixels = np.fromfile(path, np.uint8).reshape(count, -1)
    if _runs_in_depth(pixels[count // 2], width):
        bscans = pixels.reshape(count, width, DEPTH).swapaxes(1, 2)
    else:  # the device stores each B-scan from its bottom right corner
        bscans = pixels.reshape(count, DEPTH, width)[:, ::-1, ::-1]
    spacing = micrometres(ROW_MM, side_mm / width, side_mm / count)
    eye = re.search(r"(?<![A-Za-z])O[DS](?![A-Za-z])", path.stem)
    return Volume(np.ascontiguousarray(bscans), spacing, eye[0] if eye else "", Layout(pattern))


def _protocol(name: str, size: int) -> tuple[int, int, float, str]:
    """Columns, B-scans, the field's side in mm or else 0, and the pattern."""
    if name.endswith("hidef"):  # one B-scan each way through a cube
        return size // (2 * DEPTH), 2, 0, STAR
    if re.search(r"hd[ _]?(\d+[ _]?line|radial|cross)", name):  # their length is the operator's
        width = 4096 if size == 5 * 4096 * DEPTH else 1024
        return width, size // (width * DEPTH), 0, SCATTERED
    if (field := re.search(r"angiography[ _]?(\d+)x", name)) and int(field[1]) in _ANGIOGRAMS:
        side_mm = int(field[1])
        return _ANGIOGRAMS[side_mm], _ANGIOGRAMS[side_mm], side_mm, ""
    if cube := re.search(r"cube[ _]?([1-9]\d*)x([1-9]\d*)", name):
        return int(cube[1]), int(cube[2]), CUBE_MM, ""
    for width, count in _CUBES:
        if size == width * count * DEPTH:
            return width, count, CUBE_MM, ""
    return 512, size // (512 * DEPTH), 0, ""


def _runs_in_depth(bscan: np.ndarray, width: int) -> bool:
    """Whether bytes follow the A-scans, as OCT-Converter expects, and not the rows.

    Nothing in the file says which, but neighbouring pixels are alike.
    """
    values = bscan.astype(np.int16)
    next_row, next_ascan = (np.abs(values[lag:] - values[:-lag]).mean() for lag in (width, DEPTH))
    return bool(next_ascan < next_row)
