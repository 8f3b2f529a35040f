"""Topcon's `.fda` and `.fds` files, which are lists of named chunks.

Only what is measured is parsed. The layouts are those that OCT-Converter and LibOctData describe.
"""

import struct
from collections import defaultdict
from pathlib import Path

import imagecodecs
import numpy as np

from retinaflow.io.decoders.page import check_size, refusal
from retinaflow.io.oct.positions import CIRCLE, SCATTERED, STAR, Layout
from retinaflow.io.oct.volume import Volume, choose, micrometres, traced
from retinaflow.measure.oct import boundaries
from retinaflow.measure.oct.spacing import UNKNOWN

_HEADER_BYTES = 15
_PACKED = struct.Struct("<B8x3I4x")  # scan mode, width, height, B-scans
_RAW = struct.Struct("<B2I4xI5x")  # likewise
_CONTOUR = struct.Struct("<20sH2I4x")  # name, type of number, width, B-scans
_SIZES_AT = {b"@PARAM_SCAN_04": 12, b"@PARAM_SCAN_02": 21}  # width and height in mm, µm a row
_PATTERNS = {0: "", 1: CIRCLE, 2: "", 3: STAR, 4: STAR}  # by scan mode
_CUBE = 2
_LAYERS = {
    b"RETINA_1": boundaries.ILM,
    b"RETINA_2": boundaries.MZ_EZ,
    b"RETINA_3": boundaries.IZ_RPE,
    b"RETINA_4": boundaries.BM,
    b"MULTILAYERS_1": boundaries.ILM,
    b"MULTILAYERS_2": boundaries.RNFL_GCL,
    b"MULTILAYERS_3": boundaries.GCL_IPL,
    b"MULTILAYERS_4": boundaries.IPL_INL,
    b"MULTILAYERS_5": boundaries.MZ_EZ,
    b"MULTILAYERS_6": boundaries.IZ_RPE,
    b"MULTILAYERS_7": boundaries.BM,
    b"MULTILAYERS_8": boundaries.INL_OPL,
}

Chunks = dict[bytes, list[memoryview]]


def read_topcon(path: Path, number: int | None) -> Volume:
    choose(path, [path], number)
    chunks = _chunks(np.memmap(path, np.uint8, "r").data)
    mode, bscans = _bscans(path, chunks)
    count, height, width = bscans.shape
    layout = Layout(_PATTERNS.get(mode, SCATTERED))

    spacing = UNKNOWN
    if name := next(filter(chunks.get, _SIZES_AT), None):
        width_mm, height_mm, axial_um = struct.unpack_from("<3d", chunks[name][0], _SIZES_AT[name])
        length_mm = np.pi * width_mm if layout.pattern == CIRCLE else width_mm
        between = height_mm / count if mode == _CUBE and count > 1 else 0
        spacing = micrometres(axial_um / 1000, length_mm / width, between)
    capture = chunks[b"@CAPTURE_INFO_02"] or chunks[b"@CAPTURE_INFO"]
    eye = {0: "OD", 1: "OS"}.get(capture[0][0], "") if capture else ""
    return Volume(bscans, spacing, eye, layout, traced(_layers(chunks, bscans), height))


def _chunks(data: memoryview) -> Chunks:
    if data[:4] != b"FOCT":
        raise ValueError("it does not start as a Topcon file does")
    chunks: Chunks = defaultdict(list)
    at = _HEADER_BYTES
    while name_bytes := data[at]:
        name, size = struct.unpack_from(f"<{name_bytes}sI", data, at + 1)
        at += 1 + name_bytes + 4 + size
        chunks[name].append(data[at - size : at])
    return chunks


def _bscans(path: Path, chunks: Chunks) -> tuple[int, np.ndarray]:
    """The scan mode, and the B-scans."""
    if packed := chunks[b"@IMG_JPEG"]:
        mode, width, height, count = _PACKED.unpack_from(packed[0])
        check_size(path, count, height, width)
        bscans, at = [], _PACKED.size
        for _ in range(count):
            (size,) = struct.unpack_from("<I", packed[0], at)
            at += 4 + size
            codestream = bytes(packed[0][at - size : at])
            bscans.append(imagecodecs.imread(codestream, codec=["jpeg2k", "jpeg8"]))
        return mode, np.stack(bscans)
    if raw := chunks[b"@IMG_SCAN_03"] or chunks[b"@IMG_MOT_COMP_03"]:
        mode, width, height, count = _RAW.unpack_from(raw[0])
        check_size(path, count, height, width)
        pixels = np.frombuffer(raw[0], "<u2", count * height * width, _RAW.size)
        return mode, pixels.reshape(count, height, width).copy()
    what = "is a Topcon file without B-scans, or of a version that is not read"
    raise refusal(path, what, "Export the OCT scan as DICOM")


def _layers(chunks: Chunks, bscans: np.ndarray) -> dict[int, np.ndarray]:
    layers = {}
    for chunk in chunks[b"@CONTOUR_INFO"]:
        name, number_type, width, count = _CONTOUR.unpack_from(chunk)
        boundary = _LAYERS.get(name.split(b"\0")[0])
        if boundary is not None and (count, width) == bscans.shape[::2]:
            dtype = "<f8" if number_type else "<u2"
            heights = np.frombuffer(chunk, dtype, count * width, _CONTOUR.size)
            layers[boundary] = bscans.shape[1] - heights.reshape(count, width).astype(float)
    # OCT-Converter and LibOctData take them to start at the last B-scan. Topcon does not say, and
    # the wrong order would give plausible numbers, so the pictures may overrule it.
    ilm = layers.get(boundaries.ILM)
    clearly = bscans[len(bscans) // 2].std() / 4
    if ilm is not None and _rise(bscans, ilm) > _rise(bscans, ilm[::-1]) + clearly:
        return layers
    return {boundary: rows[::-1] for boundary, rows in layers.items()}


def _rise(bscans: np.ndarray, line: np.ndarray) -> float:
    """How much brighter the B-scans are just under a (B-scan, column) line than just above it."""
    rows = np.nan_to_num(line)[:, None] + np.array([-3, 3])[:, None]
    levels = np.take_along_axis(bscans, rows.clip(0, bscans.shape[1] - 1).astype(int), axis=1)
    above, under = levels.mean(axis=(0, 2))
    return float(under - above)
