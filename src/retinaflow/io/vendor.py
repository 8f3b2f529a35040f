"""Heidelberg and Topcon files. All but Heidelberg's XML export need the `vendor` extra."""

import mmap
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, TypeVar
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np

from retinaflow.errors import InputError, Problem
from retinaflow.io.images import MAX_VOXELS, read_grey
from retinaflow.measure.oct.spacing import PLAUSIBLE_UM, UNKNOWN, Spacing

SUFFIXES = (".vol", ".e2e", ".xml", ".fda", ".fds")
MM_PER_DEGREE = 0.2896  # in an eye of average length

T = TypeVar("T")


class Volume(NamedTuple):
    bscans: np.ndarray  # (B-scan, row, column), in the file's order
    spacing: Spacing = UNKNOWN
    eye: str = ""  # OD, OS, or empty
    superior_first: bool | None = None  # the order of the B-scans, if the format settles it
    is_raster: bool = True  # not so for a star, a circle, or upright B-scans


def read(paths: list[Path], number: int | None) -> Volume:
    """Volume `number` of one vendor file, or of the XML files of one export."""
    path, suffix = paths[0], paths[0].suffix.lower()
    try:
        if suffix == ".xml":
            return _read_xml(paths, number)
        if suffix == ".e2e":
            return _read_e2e(path, number)
        return (_read_vol if suffix == ".vol" else _read_topcon)(choose(path, [path], number))
    except (InputError, MemoryError):
        raise
    except ImportError:
        remedy = "In retinaflow's folder, run: pip install '.[vendor]'"
        raise InputError(Problem(str(path), "needs the vendor extra", remedy)) from None
    except Exception as error:  # parsers meet damage with errors of every type
        what = f"is missing, cut short, damaged or of an unknown version ({type(error).__name__})"
        raise InputError(Problem(str(path), what, "Copy or export it again")) from error


def choose(path: Path, volumes: Sequence[T], number: int | None, about: Sequence[str] = ()) -> T:
    """One of a file's volumes, never by guessing."""
    if not volumes:
        raise InputError(Problem(str(path), "holds no B-scans", "Export the OCT scan again"))
    if (number is None and len(volumes) == 1) or (number and 1 <= number <= len(volumes)):
        return volumes[(number or 1) - 1]
    listing = "".join(f"; {i} is {text}" for i, text in enumerate(about, 1))
    what = f"holds {len(volumes)} volume{'s' * (len(volumes) > 1)}{listing}"
    remedy = f"Say which in the sheet's column 'volume', from 1 to {len(volumes)}"
    raise InputError(Problem(str(path), what, remedy))


def stack(files: list[Path]) -> np.ndarray:
    """Pictures of one size as (B-scan, row, column)."""
    first = read_grey(files[0])
    if first.size * len(files) > MAX_VOXELS:
        what = f"holds more than {MAX_VOXELS:,} pixels"
        raise InputError(
            Problem(str(files[0].parent), what, "Give each volume a folder of its own")
        )
    bscans = np.empty((len(files), *first.shape), first.dtype)
    for i, file in enumerate(files):
        bscan = read_grey(file) if i else first
        if (bscan.shape, bscan.dtype) != (first.shape, first.dtype):
            what = f"differs from {files[0].name} in size or bit depth"
            raise InputError(Problem(str(file), what, "Keep only one volume's B-scans in a folder"))
        bscans[i] = bscan
    return bscans


def micrometres(*millimetres: float) -> Spacing:
    """A header's spacing. Zeros, and placeholders such as 1 mm a pixel, count as unknown."""
    values = [round(1000 * abs(float(value)), 4) for value in millimetres]
    known = [
        v if low <= v <= high else None for v, (low, high) in zip(values, PLAUSIBLE_UM, strict=True)
    ]
    return Spacing(*known) if known[0] else UNKNOWN


def eye_of(side: object) -> str:
    return {"R": "OD", "OD": "OD", "L": "OS", "OS": "OS"}.get(str(side), "")


def is_heidelberg_xml(path: Path) -> bool:
    if path.suffix.lower() != ".xml":
        return False
    with path.open("rb") as file:
        return b"<HEDX" in file.read(1000)


def _heidelberg(
    bscans: np.ndarray, axial: float, lateral: float, ends: Any, side: object
) -> Volume:
    """`ends` holds x and y of each B-scan's start and end, in mm, with y growing downwards."""
    _, start, _, end = np.reshape(np.array(ends, float), (-1, 4)).T
    steps = np.diff(start)
    # Stars, circles and upright rasters have no map whose rows are B-scans.
    x0, y0, x1, y1 = ends[0]
    parallel = len(steps) and np.allclose([steps, np.diff(end)], steps.mean(), atol=0.01)
    if not (parallel and abs(y1 - y0) < abs(x1 - x0)):
        return Volume(bscans, micrometres(axial, lateral, 0), eye_of(side), is_raster=False)
    between = steps.mean() * abs(x1 - x0) / np.hypot(x1 - x0, y1 - y0)
    return Volume(bscans, micrometres(axial, lateral, between), eye_of(side), bool(steps[0] > 0))


def _displayed(linear: np.ndarray) -> np.ndarray:
    """Heidelberg's raw intensities on the logarithmic grey scale of its exported pictures."""
    from eyepy.core.utils import from_vol_intensity

    return from_vol_intensity(np.where((linear >= 0) & (linear <= 1), linear, 0))


def _read_vol(path: Path) -> Volume:
    from eyepy.io.he import HeVolReader

    file = HeVolReader(path).parsed_file  # its `volume` refuses circles and stars
    bscans = np.stack([_displayed(bscan.data) for bscan in file.bscans])
    ends = [(bscan.start_x, bscan.start_y, bscan.end_x, bscan.end_y) for bscan in file.bscans]
    return _heidelberg(bscans, file.scale_y, file.scale_x, ends, file.scan_position)


def _read_xml(paths: list[Path], number: int | None) -> Volume:
    # eyepy runs the series of an export together.
    found = [
        (series.findtext("Laterality"), images)
        for path in paths
        for series in ElementTree.parse(path).iter("Series")
        if (images := series.findall("Image/ImageType[Type='OCT']/.."))
    ]
    about = [f"{eye_of(side)} with {len(images)} B-scans" for side, images in found]
    side, images = choose(paths[0], found, number, about)

    def value(image: ElementTree.Element, name: str) -> float:
        return float(image.findtext(f"OphthalmicAcquisitionContext/{name}") or 0)

    names = [PureWindowsPath(image.findtext("ImageData/ExamURL", "")).name for image in images]
    corners = [f"{end}/Coord/{axis}" for end in ("Start", "End") for axis in "XY"]
    return _heidelberg(
        stack([paths[0].parent / name for name in names]),
        value(images[0], "ScaleY"),
        value(images[0], "ScaleX"),
        [[value(image, corner) for corner in corners] for image in images],
        side,
    )


def _read_e2e(path: Path, number: int | None) -> Volume:
    # Only the chosen series is decoded. OCT-Converter's own reader decodes all, and makes up
    # the spacing; neither library opens a file whose directory was stripped by anonymising.
    from oct_converter.readers.binary_structs import e2e_binary as layout

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        pictures: dict[tuple, dict[int, int]] = defaultdict(dict)
        headers: dict[tuple, dict[int, Any]] = defaultdict(dict)
        sides = {}
        for at in [match.start() for match in re.finditer(b"MDbData\0", data)]:
            chunk, body = layout.chunk_structure.parse(data[at : at + 60]), at + 60
            key = (chunk.patient_db_id, chunk.study_id, chunk.series_id)
            if chunk.type == 0x40000000 and chunk.ind == 1:
                pictures[key][chunk.slice_id] = body
            elif chunk.type == 10004:
                headers[key][chunk.slice_id] = layout.bscan_metadata.parse(data[body : body + 104])
            elif chunk.type == 11:
                sides[key] = chr(data[body + 14])
        keys = sorted(pictures)
        about = [f"{eye_of(sides.get(key))} with {len(pictures[key])} B-scans" for key in keys]
        key = choose(path, keys, number, about)
        codes = np.arange(2**16)  # unsigned floats: six bits of exponent, ten of mantissa
        grey = _displayed((1 + codes % 1024 / 1024) * 2.0 ** (codes // 1024 - 63))
        bscans = []
        for _, at in sorted(pictures[key].items()):
            size = layout.image_structure.parse(data[at : at + 20])
            pixels = np.frombuffer(data[at + 20 : at + 20 + 2 * size.height * size.width], "<u2")
            bscans.append(grey[pixels].reshape(size.height, size.width))

    scans = [header for _, header in sorted(headers[key].items())]
    if not scans:
        return Volume(np.stack(bscans), eye=eye_of(sides.get(key)), superior_first=False)
    if len(bscans) < max(len(scans), scans[0].numImages):
        what = f"holds {len(bscans)} of its {max(len(scans), scans[0].numImages)} B-scans"
        raise InputError(Problem(str(path), what, "Copy or export it again"))
    ends = MM_PER_DEGREE * np.array([(s.posX1, s.posY1, s.posX2, s.posY2) for s in scans])
    is_circle = scans[0].scanType == 2
    lateral = 0 if is_circle else np.hypot(*(ends[0, 2:] - ends[0, :2])) / bscans[0].shape[1]
    volume = _heidelberg(np.stack(bscans), scans[0].scaley, lateral, ends, sides.get(key))
    return volume._replace(superior_first=False)


def _read_topcon(path: Path) -> Volume:
    from oct_converter.readers import FDA, FDS

    # OCT-Converter 0.7 calls a function that NumPy 2.3 has removed.
    with patch.object(np, "fromstring", np.frombuffer):
        scan = (FDA if path.suffix.lower() == ".fda" else FDS)(path).read_oct_volume()
    lateral, between, axial = scan.pixel_spacing or (0, 0, 0)
    is_raster = scan.oct_header["scan_mode"] == 2 and len(scan.volume) > 1
    spacing = micrometres(axial, lateral, between * is_raster)
    return Volume(np.stack(scan.volume), spacing, eye_of(scan.laterality))
