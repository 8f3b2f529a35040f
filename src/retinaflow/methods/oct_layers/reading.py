"""A row of the sheet as a volume, its stated spacing and any boundaries that come with it."""

from pathlib import Path

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.io.bundle import parquet_table
from retinaflow.io.tables import read_table, same_text
from retinaflow.io.vendor import Volume
from retinaflow.io.volumes import read_volume
from retinaflow.measure.oct.boundaries import BOUNDARIES
from retinaflow.measure.oct.spacing import PLAUSIBLE_UM, Spacing
from retinaflow.study.quality import Preview
from retinaflow.study.samples import Scan
from retinaflow.study.sheet_cells import is_unknown, number

COLUMNS = ["bscan", "boundary", "x", "y"]
MOST_POINTS = 2_000_000  # in a CSV file or a workbook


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
        table = parquet_table(Path(path).read_bytes()) if is_parquet else _typed_table(path)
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
