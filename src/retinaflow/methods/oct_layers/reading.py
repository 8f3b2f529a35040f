"""A row of the sheet as a volume, its stated spacing and any boundaries that come with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.framework.extractor import Finding
from retinaflow.io.bundle import read_parquet
from retinaflow.io.tables import read_table, same_text
from retinaflow.io.vendor import Volume
from retinaflow.io.volumes import read_volume
from retinaflow.measure.oct.boundaries import BOUNDARIES
from retinaflow.measure.oct.spacing import PLAUSIBLE_UM, Spacing
from retinaflow.methods.oct_layers.extractors import LayerFeatures
from retinaflow.study.quality import Preview
from retinaflow.study.samples import Sample, Scan
from retinaflow.study.sheet_cells import is_unknown, number

COLUMNS = ["bscan", "boundary", "x", "y"]
MOST_POINTS = 2_000_000  # in a CSV file or a workbook


class OpenScan(NamedTuple):
    """A sample as it is measured, with what its file, its row and its study say of it."""

    bscans: np.ndarray  # (B-scan, row, column)
    spacing: Spacing
    eye: str
    superior_first: bool
    boundaries: np.ndarray | None  # those that were supplied, as `segment` takes them
    flags: list[Finding]


def open_scan(sample: Sample, settings: LayerFeatures) -> OpenScan:
    scan = sample.scans[0]
    volume = open_volume(scan)
    of_study = Spacing(settings.axial_um, settings.lateral_um, settings.bscan_um)
    stated = _filled(stated_spacing(scan, volume.bscans.shape[2]), of_study)
    spacing = _filled(volume.spacing, stated)
    if not volume.is_raster:
        spacing = spacing._replace(bscan_um=None)
    superior_first = volume.superior_first
    if superior_first is None:
        superior_first = settings.first_bscan == "superior"
    flags, given = list(_header_flags(volume, stated, spacing, sample.eye)), None
    if path := scan.values.get("boundaries"):
        given = read_boundaries(path, sample.id, volume.bscans.shape)
        flags.append(Finding("boundaries", "note", "Boundaries were supplied, and replace ours"))
    return OpenScan(volume.bscans, spacing, volume.eye or sample.eye, superior_first, given, flags)


def _filled(preferred: Spacing, others: Spacing) -> Spacing:
    return Spacing(*(value or other for value, other in zip(preferred, others, strict=True)))


def _header_flags(volume: Volume, stated: Spacing, used: Spacing, eye: str) -> Iterator[Finding]:
    for name, theirs, ours in zip(Spacing._fields, volume.spacing, stated, strict=True):
        if theirs and ours and abs(ours / theirs - 1) > 0.02:
            message = f"{name} is {theirs:g} in the file but was given as {ours:g}"
            yield Finding("spacing_conflict", "warning", f"{message}; the file's is used")
    if {volume.eye, eye} == {"OD", "OS"}:
        message = f"The eye is {volume.eye} in the file but {eye} in the sheet"
        yield Finding(
            "eye_conflict", "warning", f"{message}; the file's is used for nasal and temporal"
        )
    if not used.axial_um:
        yield Finding("no_spacing", "note", "axial_um is unknown, so sizes are in pixels")
    elif not used.lateral_um:
        yield Finding("no_spacing", "note", "lateral_um is unknown, so lesions are in pixels")


def preview(scan: Scan) -> Preview:
    bscans = open_volume(scan).bscans
    stated_spacing(scan, bscans.shape[2])
    if "boundaries" in scan.values:
        _boundary_table(scan.values["boundaries"])
    kind = "folder" if Path(scan.path).is_dir() else Path(scan.path).suffix[1:].upper()
    return Preview(bscans[len(bscans) // 2], kind.replace("JPG", "JPEG"), bscans)


def open_volume(scan: Scan) -> Volume:
    wanted = scan.values.get("volume")
    if wanted and not wanted.isdecimal():
        raise InputError(Problem(scan.path, f"has no volume {wanted}", "Count volumes from 1"))
    return read_volume(scan.path, int(wanted) if wanted else None)


def stated_spacing(scan: Scan, width: int) -> Spacing:
    """The spacing in the sheet. A field of view stands in for `lateral_um`."""
    values = {name: float(scan.values[name]) for name in Spacing._fields if name in scan.values}
    if "fov_mm" in scan.values:
        values.setdefault("lateral_um", 1000 * float(scan.values["fov_mm"]) / width)
    for name, (low, high) in zip(Spacing._fields, PLAUSIBLE_UM, strict=True):
        if not low <= values.get(name, low) <= high:
            remedy = f"Give it in micrometres, from {low:g} to {high:g}"
            raise InputError(Problem(scan.path, f"has {name} {values[name]:g}", remedy))
    return Spacing(**values)


def read_boundaries(path: str, sample: str, shape: tuple[int, ...]) -> np.ndarray:
    """A sample's rows of a boundary file, as `segment` takes them."""
    count, height, width = shape
    table = _boundary_table(path)
    if "sample" in table:
        table = table[table["sample"].astype(str) == sample]
    if table.empty:
        raise _refusal(path, "has no rows of this sample", "Correct its column 'sample'")
    for name, size in (("bscan", count), ("x", width)):
        if not table[name].isin(range(size)).all():
            raise _refusal(path, f"has a {name} outside the scan", f"Count it from 0 to {size - 1}")
    if (table["y"] < -0.5).any() or (table["y"] > height).any():
        raise _refusal(
            path, "has a y outside the scan", f"Give it in pixels, from 0 to {height - 1}"
        )
    if table.duplicated(["bscan", "boundary", "x"]).any():
        raise _refusal(path, "gives one point twice", "Keep one row per bscan, boundary and x")
    given = np.full((count, len(BOUNDARIES), width), np.nan, np.float32)
    boundary = pd.Index(BOUNDARIES).get_indexer(table["boundary"])
    given[table["bscan"].astype(int), boundary, table["x"].astype(int)] = table["y"].fillna(np.inf)
    outline = given[:, [0, -1]]
    if (np.isfinite(outline[:, 0]) & (outline[:, 0] > outline[:, 1])).any():
        raise _refusal(path, "has its ILM below its BM", "Count y downwards from the top row")
    return given


def _boundary_table(path: str) -> pd.DataFrame:
    try:
        is_parquet = path.lower().endswith(".parquet")
        table = read_parquet(path) if is_parquet else _typed_table(path)
        numbers = table[COLUMNS].drop(columns="boundary").astype(float)
    except (OSError, ValueError, KeyError):
        what = f"is not a table of {', '.join(COLUMNS)}"
        raise _refusal(path, what, "Save it as Parquet or CSV, like those in the results") from None
    ours = {same_text(name): name for name in BOUNDARIES}
    names = {name: ours.get(same_text(str(name))) for name in table["boundary"].unique()}
    if unknown := [str(name) for name, known in names.items() if not known]:
        raise _refusal(
            path, f"has an unknown boundary '{unknown[0]}'", suggest(unknown[0], BOUNDARIES)
        )
    return table.assign(**numbers, boundary=table["boundary"].map(names))


def _typed_table(path: str) -> pd.DataFrame:
    """As a spreadsheet saved it, in any language's way of writing numbers."""
    read = read_table(Path(path), COLUMNS, MOST_POINTS)
    table = pd.DataFrame(read.rows.values(), index=list(read.rows), columns=read.columns)
    for name in ("bscan", "x", "y"):
        cells = table[name].dropna()
        values = cells.map({text: number(text) for text in cells.unique()}).astype(float)
        for row, text in cells[values.isna()].items():
            if not is_unknown(text):
                raise _refusal(f"{path}, row {row}", f"{name} is '{text}'", "Write a number")
        table[name] = values
    return table


def _refusal(path: str, what: str, remedy: str) -> InputError:
    return InputError(Problem(path, what, remedy))
