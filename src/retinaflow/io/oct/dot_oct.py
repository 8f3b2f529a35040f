"""Optovue's and Bioptigen's formats, which both end in `.oct`, as OCT-Converter describes them."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from retinaflow.io.decoders.page import check_size, refusal
from retinaflow.io.oct.positions import REPEATED, SCATTERED, STAR, Layout
from retinaflow.io.oct.volume import Volume, choose, eye_of, micrometres

_BIOPTIGEN_START = 6  # bytes before its first key
_BIOPTIGEN_PATTERNS = {0: REPEATED, 1: "", 3: STAR}
_GROUPS = (b"FRAMEHEADER", b"FRAMEDATA")  # keys whose values are further keys


def read_oct(path: Path, number: int | None) -> Volume:
    with path.open("rb") as file:
        head = file.read(32)
    if _GROUPS[0] in head.upper():
        return _read_bioptigen(path, number)
    if head.startswith(b"PK"):
        raise refusal(path, "is a Thorlabs OCT file, which is not read", "Export it as TIFF")
    description = next(filter(Path.is_file, map(path.with_suffix, (".txt", ".TXT"))), None)
    if not description:
        what = f"has no {path.stem}.txt beside it, which describes an Optovue scan"
        raise refusal(path, what, "Put both files of the export in one folder")
    return _read_optovue(path, description.read_text("latin-1"), number)


def _read_optovue(path: Path, description: str, number: int | None) -> Volume:
    """Floats, A-scan by A-scan from the bottom, for each step of the protocol in turn."""

    def values(key: str) -> list[float]:
        return [float(text) for text in re.findall(rf"{key}\s*=\s*([\d.]+)", description)]

    height = int(values("Window Height")[0])
    sizes = re.findall(r"Scan Length\s*=\s*(\d+)\s+.*Scan Usage\s*=\s*(\d+)", description)
    lengths_mm = values("Scan Size1")
    steps, offset = [], 0
    for i, (width, count) in enumerate(np.array(sizes, int).tolist()):
        length_mm = lengths_mm[i] if len(lengths_mm) == len(sizes) else 0
        end = offset + 4 * count * width * height
        if offset < end <= path.stat().st_size:  # a protocol also lists steps that it did not run
            steps.append((offset, count, width, length_mm))
        elif not steps and count:
            raise OSError("its B-scans end early")
        offset = end
    about = [f"{count} B-scans of {width} columns" for _, count, width, _ in steps]
    offset, count, width, length_mm = choose(path, steps, number, about)
    check_size(path, count, height, width)
    pixels = np.fromfile(path, "<f4", count * width * height, offset=offset)
    bscans = np.rot90(pixels.reshape(count, width, height), axes=(1, 2))
    depth_mm = next(iter(values("Scan Depth")), 0)
    eye = re.search(r"Eye Scanned\s*=\s*(O[DS])", description)
    spacing = micrometres(depth_mm / height, length_mm / width)
    return Volume(np.ascontiguousarray(bscans), spacing, eye_of(eye and eye[1]))


def _read_bioptigen(path: Path, number: int | None) -> Volume:
    """A header and frames of keys and values. A frame holds 16 bits a pixel, A-scan by A-scan."""
    header: dict[bytes, memoryview] = {}
    frames = []
    for key, value in _fields(np.memmap(path, np.uint8, "r").data):
        if key == b"FRAMESAMPLES":
            frames.append(np.frombuffer(value, "<u2"))
        else:
            header.setdefault(key, value)

    def whole(key: bytes) -> int:
        return int.from_bytes(header[key], "little")

    def real(key: bytes) -> float:
        return float(struct.unpack("<d", header[key])[0])

    if len(frames) != whole(b"FRAMECOUNT"):
        raise OSError("its B-scans end early")
    pattern = _BIOPTIGEN_PATTERNS.get(whole(b"SCANTYPE"), SCATTERED)
    if not pattern and real(b"SCANANGLE"):  # which way it is turned is not described
        pattern = SCATTERED
    count = len(frames) if pattern == REPEATED else whole(b"SCANS")
    first = choose(path, range(0, len(frames), count), number)
    height = whole(b"LINELENGTH")
    width = len(frames[0]) // height
    check_size(path, count, height, width)
    bscans = np.stack([frame.reshape(width, height).T for frame in frames[first : first + count]])
    between = 0 if pattern else real(b"ELSCANLENGTH") / count
    spacing = micrometres(real(b"SCANDEPTH") / height, real(b"SCANLENGTH") / width, between)
    return Volume(bscans, spacing, layout=Layout(pattern))


def _fields(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    at = _BIOPTIGEN_START
    while at < len(data):
        (key_bytes,) = struct.unpack_from("<I", data, at)
        at += 4
        if key_bytes:  # an empty key closes a group
            key, size = struct.unpack_from(f"<{key_bytes}sI", data, at)
            at += key_bytes + 4
            if key.upper() not in _GROUPS:
                yield key.upper(), data[at : at + size]
                at += size
