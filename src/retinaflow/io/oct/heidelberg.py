"""Heidelberg's `.vol`, `.e2e` and XML exports.

Only what is measured is parsed, so a name with an accent or a date that anonymising has blanked
does no harm. The layouts are those that eyepy and LibE2E describe.
"""

import mmap
import re
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import numpy as np

from retinaflow.io.decoders.page import check_size, refusal
from retinaflow.io.oct.positions import CIRCLE, STAR, Layout, find_layout
from retinaflow.io.oct.volume import Volume, choose, eye_of, micrometres, stack, traced
from retinaflow.measure.oct import boundaries

MM_PER_DEGREE = 0.2896  # in an eye of average length

# The device's lines, by name and number, that are also ours. Its ELM, PR1, PR2 and RPE run along
# the middle of bands, where ours run along their edges.
LAYERS = {
    "ILM": (0, boundaries.ILM),
    "BM": (1, boundaries.BM),
    "RNFL": (2, boundaries.RNFL_GCL),
    "GCL": (3, boundaries.GCL_IPL),
    "IPL": (4, boundaries.IPL_INL),
    "INL": (5, boundaries.INL_OPL),
    "OPL": (6, boundaries.OPL_ONL),
}
_BY_NUMBER = dict(LAYERS.values())
_PATTERNS = {2: CIRCLE, 5: STAR}

# Width, B-scans, height; mm a column and a row; the localizer's size; the side; the pattern.
_VOL_HEADER = struct.Struct("<12x3Id8xd2I28x4s8xi")
_VOL_HEADER_BYTES = 2048
_VOL_BSCAN = struct.Struct("<12xI4d2I")  # its header's size; its ends in mm; layers, their offset

_E2E_CHUNK = struct.Struct("<24xI4x3IiH2xI4x")  # size; patient, study, series; slice, kind, type
_E2E_PICTURE = struct.Struct("<12x2I")  # height, width
_E2E_BSCAN = struct.Struct("<12x4f8xf24xI4xI")  # ends in degrees; mm a row; B-scans; pattern
_E2E_LAYER = struct.Struct("<4xI4xI")  # number, width
_PICTURE, _BSCAN, _LAYER, _SIDE = 0x40000000, 10004, 10019, 11  # types of chunk


def displayed(linear: np.ndarray) -> np.ndarray:
    """Raw intensities on the logarithmic grey scale of the device's exported pictures."""
    valid = np.where((linear >= 0) & (linear <= 1), linear, 0)
    return np.rint(255 * np.clip((np.log(valid + 2.44e-4) + 8.3) / 8.285, 0, 1)).astype(np.uint8)


def read_vol(path: Path, number: int | None) -> Volume:
    choose(path, [path], number)
    data = np.memmap(path, np.uint8, "r").data
    width, count, height, lateral, axial, *localizer, side, pattern = _VOL_HEADER.unpack_from(data)
    at = _VOL_HEADER_BYTES + localizer[0] * localizer[1]
    if not count or at + 4 * count * height * width > len(data):
        raise OSError("its B-scans end early")
    check_size(path, count, height, width)

    bscans, ends = np.empty((count, height, width), np.uint8), np.empty((count, 4))
    layers: dict[int, np.ndarray] = defaultdict(lambda: np.full((count, width), np.nan))
    for i in range(count):
        header_bytes, *ends[i], lines, offset = _VOL_BSCAN.unpack_from(data, at)
        linear = np.frombuffer(data, "<f4", height * width, at + header_bytes)
        bscans[i] = displayed(linear).reshape(height, width)
        for line in _BY_NUMBER.keys() & range(lines):
            rows = np.frombuffer(data, "<f4", width, at + offset + 4 * width * line)
            layers[_BY_NUMBER[line]][i] = rows
        at += header_bytes + linear.nbytes
    eye = eye_of(side[:2].decode("latin-1"))
    return _volume(bscans, axial, lateral, ends, _PATTERNS.get(pattern, ""), eye, layers)


def is_xml_export(path: Path) -> bool:
    if path.suffix.lower() != ".xml":
        return False
    with path.open("rb") as file:
        return b"<HEDX" in file.read(1000)


def read_xml(paths: Sequence[Path], number: int | None) -> Volume:
    """Volume `number` among the XML files of one export."""
    found = [
        (series, images)
        for path in paths
        # Exports call themselves UTF-8 and write names in Windows's code page.
        for series in ElementTree.fromstring(path.read_text("utf-8-sig", "replace")).iter("Series")
        if (images := series.findall("Image/ImageType[Type='OCT']/.."))
    ]
    about = [
        f"{eye_of(series.findtext('Laterality'))} with {len(images)} B-scans"
        for series, images in found
    ]
    series, images = choose(paths[0], found, number, about)

    def value(image: ElementTree.Element, name: str) -> float:
        return float(image.findtext(f"OphthalmicAcquisitionContext/{name}") or 0)

    names = [PureWindowsPath(image.findtext("ImageData/ExamURL", "")).name for image in images]
    bscans = stack([paths[0].parent / name for name in names])
    layers: dict[int, np.ndarray] = defaultdict(lambda: np.full(bscans.shape[:3:2], np.nan))
    for i, image in enumerate(images):
        for line in image.iterfind("Segmentation/SegLine"):
            name, rows = line.findtext("Name", ""), line.findtext("Array", "").split()
            if name in LAYERS and len(rows) == bscans.shape[2]:
                layers[LAYERS[name][1]][i] = np.array(rows, float)
    corners = [f"{end}/Coord/{axis}" for end in ("Start", "End") for axis in "XY"]
    ends = np.array([[value(image, corner) for corner in corners] for image in images])
    is_circle = any(image.find("*/Center") is not None for image in images)
    axial, lateral = value(images[0], "ScaleY"), value(images[0], "ScaleX")
    eye = eye_of(series.findtext("Laterality"))
    return _volume(bscans, axial, lateral, ends, CIRCLE * is_circle, eye, layers)


@dataclass
class _Series:
    """Where the parts of one series of an E2E file start, by slice."""

    eye: str = ""
    pictures: dict[int, int] = field(default_factory=dict)
    headers: dict[int, int] = field(default_factory=dict)
    layers: list[tuple[int, int, int]] = field(default_factory=list)  # slice, start, size


def read_e2e(path: Path, number: int | None) -> Volume:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = _e2e_series(data)
        about = [f"{series.eye} with {len(series.pictures)} B-scans" for series in found]
        series = choose(path, found, number, about)
        bscans = _e2e_bscans(path, data, series)
        layers = _e2e_layers(data, series, bscans.shape[2])
        headers = [_E2E_BSCAN.unpack_from(data, at) for _, at in sorted(series.headers.items())]
    if not headers:
        return Volume(bscans, eye=series.eye, layers=traced(layers, bscans.shape[1]))

    *_, axial, count, pattern = headers[0]
    if len(bscans) < max(len(headers), count):
        what = f"holds {len(bscans)} of its {max(len(headers), count)} B-scans"
        raise refusal(path, what, "Copy or export it again")
    ends = MM_PER_DEGREE * np.array(headers)[:, :4]
    if len(headers) < len(bscans):  # then positions cannot be matched with B-scans
        ends = ends[:1]
    is_circle = _PATTERNS.get(pattern) == CIRCLE
    lateral = 0 if is_circle else np.hypot(*(ends[0, 2:] - ends[0, :2])) / bscans.shape[2]
    return _volume(bscans, axial, lateral, ends, CIRCLE * is_circle, series.eye, layers)


def _e2e_series(data: mmap.mmap) -> list[_Series]:
    """The series with B-scans. Chunks are found by their mark: anonymising strips the directory."""
    found: dict[tuple[int, ...], _Series] = defaultdict(_Series)
    for at in [match.start() for match in re.finditer(b"MDbData\0", data)]:
        size, *key, slice_id, kind, chunk_type = _E2E_CHUNK.unpack_from(data, at)
        series, body = found[tuple(key)], at + _E2E_CHUNK.size
        if chunk_type == _PICTURE and kind == 1:  # 0 is the localizer
            series.pictures[slice_id] = body
        elif chunk_type == _BSCAN:
            series.headers[slice_id] = body
        elif chunk_type == _LAYER:
            series.layers.append((slice_id, body, size))
        elif chunk_type == _SIDE:
            series.eye = eye_of(chr(data[body + 14]))
    return [found[key] for key in sorted(found) if found[key].pictures]


def _e2e_bscans(path: Path, data: mmap.mmap, series: _Series) -> np.ndarray:
    codes = np.arange(2**16)  # unsigned floats: six bits of exponent, ten of mantissa
    grey = displayed((1 + codes % 1024 / 1024) * 2.0 ** (codes // 1024 - 63))
    bscans = []
    for _, at in sorted(series.pictures.items()):
        height, width = _E2E_PICTURE.unpack_from(data, at)
        check_size(path, len(series.pictures), height, width)
        start = at + _E2E_PICTURE.size
        pixels = np.frombuffer(data[start : start + 2 * height * width], "<u2")
        bscans.append(grey[pixels].reshape(height, width))
    return np.stack(bscans)


def _e2e_layers(data: mmap.mmap, series: _Series, width: int) -> dict[int, np.ndarray]:
    slices = sorted(series.pictures)
    layers: dict[int, np.ndarray] = defaultdict(lambda: np.full((len(slices), width), np.nan))
    for slice_id, at, size in series.layers:
        line, columns = _E2E_LAYER.unpack_from(data, at)
        if line in _BY_NUMBER and columns == width and slice_id in slices:
            # The padding before the rows differs between versions.
            rows = np.frombuffer(data[at + size - 4 * width : at + size], "<f4")
            layers[_BY_NUMBER[line]][slices.index(slice_id)] = rows
    return layers


def _volume(
    bscans: np.ndarray,
    axial_mm: float,
    lateral_mm: float,
    ends_mm: np.ndarray,
    pattern: str,
    eye: str,
    layers: Mapping[int, np.ndarray],
) -> Volume:
    layout, between = (Layout(pattern), 0.0) if pattern else find_layout(ends_mm)
    spacing = micrometres(axial_mm, lateral_mm, between)
    return Volume(bscans, spacing, eye, layout, traced(layers, bscans.shape[1]))
