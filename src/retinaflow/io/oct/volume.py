"""An OCT volume as every reader gives it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from retinaflow.grammar import counted
from retinaflow.io.decoders.page import MAX_VOXELS, refusal
from retinaflow.io.images import read_scaled, stack_pictures
from retinaflow.io.oct.positions import Layout
from retinaflow.measure.oct.spacing import PLAUSIBLE_UM, UNKNOWN, Spacing

T = TypeVar("T")


class Volume(NamedTuple):
    bscans: np.ndarray  # (B-scan, row, column), in the file's order
    spacing: Spacing = UNKNOWN
    eye: str = ""  # OD, OS, or empty
    layout: Layout = Layout()
    # The device's own boundaries by their place in BOUNDARIES: rows as (B-scan, column), or NaN.
    layers: Mapping[int, np.ndarray] = {}
    placeholder: Spacing = UNKNOWN  # what a converter wrote for want of the spacing
    colours: np.ndarray | None = None  # (B-scan, row, column, 3), if `bscans` is their luminance

    @property
    def pictures(self) -> np.ndarray:
        """The B-scans as they were saved."""
        return self.bscans if self.colours is None else self.colours


def choose(path: Path, volumes: Sequence[T], number: int | None, about: Sequence[str] = ()) -> T:
    """One of a file's volumes, never by guessing."""
    if not volumes:
        raise refusal(path, "holds no B-scans", "Export the OCT scan again")
    if (number is None and len(volumes) == 1) or (number and 1 <= number <= len(volumes)):
        return volumes[(number or 1) - 1]
    listing = "".join(f"; {i} is {text}" for i, text in enumerate(about, 1))
    what = f"holds {counted(len(volumes), 'volume')}{listing}"
    raise refusal(path, what, f"Say which in the sheet's column 'volume', from 1 to {len(volumes)}")


def stack(files: Sequence[Path]) -> np.ndarray:
    """Pictures of one size as (B-scan, row, column), with three channels if any is coloured."""
    bscans = [first := read_scaled(files[0])]
    if first.shape[0] * first.shape[1] * len(files) > MAX_VOXELS:
        what = f"holds more than {MAX_VOXELS:,} pixels"
        raise refusal(files[0].parent, what, "Give each volume a folder of its own")
    for file in files[1:]:
        bscans.append(bscan := read_scaled(file))
        if (bscan.shape[:2], bscan.dtype) != (first.shape[:2], first.dtype):
            what = f"differs from {files[0].name} in size or bit depth"
            raise refusal(file, what, "Keep only one volume's B-scans in a folder")
    return stack_pictures(bscans)


def micrometres(axial_mm: float, lateral_mm: float, bscan_mm: float = 0) -> Spacing:
    """A header's spacing. Zeros, and sizes that no OCT has, such as 1 mm a pixel, are unknown."""
    values = [round(1000 * abs(float(value)), 4) for value in (axial_mm, lateral_mm, bscan_mm)]
    known = [
        value if low <= value <= high else None
        for value, (low, high) in zip(values, PLAUSIBLE_UM, strict=True)
    ]
    return Spacing(*known) if known[0] else UNKNOWN


def eye_of(side: object) -> str:
    return {"R": "OD", "OD": "OD", "L": "OS", "OS": "OS"}.get(str(side), "")


def traced(layers: Mapping[int, np.ndarray], height: int) -> dict[int, np.ndarray]:
    """The layers that have points. Devices mark a missing point by a row outside the B-scan."""
    inside = {
        boundary: np.where((rows > 0) & (rows < height), rows, np.nan).astype(np.float32)
        for boundary, rows in layers.items()
    }
    return {boundary: rows for boundary, rows in inside.items() if np.isfinite(rows).any()}
