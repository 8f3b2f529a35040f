"""Boundaries that come with a scan: a table of the user's, or the device's own layers."""

from pathlib import Path

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.io.bundle import read_parquet
from retinaflow.io.oct.volume import Volume
from retinaflow.io.tables import read_table, same_text
from retinaflow.measure.drawing import join_points
from retinaflow.measure.exports.correction import NO_CORRECTION, Correction
from retinaflow.measure.oct.boundaries import BOUNDARIES
from retinaflow.study.sheet_cells import is_unknown, number

COLUMNS = ["bscan", "boundary", "x", "y"]
MOST_POINTS = 2_000_000  # in a CSV file or a workbook


def device_boundaries(path: str, volume: Volume, correction: Correction) -> np.ndarray:
    """The layers that the file at `path` holds, as `segment` takes them."""
    if not volume.layers:
        remedy = "Leave its cell `boundaries` empty, or export the scan with its segmentation"
        raise _refusal(path, "holds no layers of the device's for its B-scans", remedy)
    count, _, width = volume.bscans.shape
    given = np.full((count, len(BOUNDARIES), width), np.nan, np.float32)
    for boundary, rows in volume.layers.items():
        given[:, boundary] = rows
    if correction.moves_pixels:
        bscan, boundaries, x = np.nonzero(np.isfinite(given))
        points = np.column_stack([x, given[bscan, boundaries, x]])
        given = _as_lines(bscan, boundaries, points, volume.bscans.shape, correction)
    return _uncrossed(given)


def _uncrossed(given: np.ndarray) -> np.ndarray:
    """Devices and hands let lines cross where a layer ends, as in the pit. They meet instead."""
    return np.where(np.isnan(given), np.nan, np.fmax.accumulate(given, axis=1))


def read_boundaries(
    path: str, sample: str, shape: tuple[int, ...], correction: Correction = NO_CORRECTION
) -> np.ndarray:
    """A sample's rows of a boundary file, on an input of `shape`, as `segment` takes them."""
    count, height, width = shape
    table = boundary_table(path)
    if "sample" in table:
        table = table[table["sample"].astype(str) == sample]
    if table.empty:
        raise _refusal(path, "has no rows of this sample", "Correct its column 'sample'")
    for name, size in (("bscan", count), ("x", width)):
        # A click falls between two columns.
        if not (table[name].round() if name == "x" else table[name]).isin(range(size)).all():
            raise _refusal(path, f"has a {name} outside the scan", f"Count it from 0 to {size - 1}")
    if (table["y"] < -0.5).any() or (table["y"] > height).any():
        raise _refusal(
            path, "has a y outside the scan", f"Give it in pixels, from 0 to {height - 1}"
        )
    along = "y" if correction.on_its_side else "x"
    if table.duplicated(["bscan", "boundary", along]).any():
        remedy = f"Keep one row per bscan, boundary and {along}"
        raise _refusal(path, "gives one point twice", remedy)
    boundary = pd.Index(BOUNDARIES).get_indexer(table["boundary"])
    points = table[["x", "y"]].to_numpy(float)
    given = _as_lines(table["bscan"].to_numpy(int), boundary, points, shape, correction)
    for line in zip(*np.nonzero(np.isfinite(given).any(axis=2)), strict=True):
        given[line] = join_points(given[line])
    outline = given[:, [0, -1]]
    if (np.isfinite(outline[:, 0]) & (outline[:, 0] > outline[:, 1])).any():
        raise _refusal(path, "has its ILM below its BM", "Count y downwards from the top row")
    return _uncrossed(given)


def _as_lines(
    bscan: np.ndarray,
    boundary: np.ndarray,
    points: np.ndarray,
    shape: tuple[int, ...],
    correction: Correction,
) -> np.ndarray:
    """The input's points on the corrected B-scans. Those beside the scan are dropped."""
    height, width = correction.corrected_shape if correction.moves_pixels else shape[1:]
    x, y = correction.points_to_corrected(np.nan_to_num(points)).T
    y = np.where(np.isnan(points[:, 1]), np.inf, y.clip(-0.5, height))  # no y, so no retina
    x = np.rint(x).astype(int)
    inside = (x >= 0) & (x < width)
    given = np.full((shape[0], len(BOUNDARIES), width), np.nan, np.float32)
    given[bscan[inside], boundary[inside], x[inside]] = y[inside]
    return given


def boundary_table(path: str) -> pd.DataFrame:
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
