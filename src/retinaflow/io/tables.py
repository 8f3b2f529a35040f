"""Tables in and out: sheets as people save them, and our results as spreadsheets may open them."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import time, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import charset_normalizer
import python_calamine

from retinaflow.errors import InputError, Problem

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 200_000
MAX_BYTES = 64 * 2**20
TEXT_COLUMNS = ("sample", "patient", "label", "predicted")

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # nearly any bytes are valid in the last
_TITLE_ROWS = 50  # how far down the header may lie
_INVISIBLE = re.compile("[\0\u200b\u200e\u200f\u202a\u202c\ufeff]")
# Leading apostrophes count, so that adding one can always be undone.
_FORMULA = re.compile(r"'*(?![-+]?[\d.]+\Z)(\s*[-=+@]|[\t\r])")

Grid = list[list[str]]


@dataclass(frozen=True)
class Table:
    """Text cells that are not empty, by the row number that a spreadsheet shows and column key."""

    columns: tuple[str, ...]
    rows: dict[int, dict[str, str]]
    separator: str = ""  # none in a workbook
    unread: tuple[str, ...] = ()  # later worksheets with the same columns


def same_text(text: str) -> str:
    """A key shared by spellings that differ only in case, spaces or the encoding of letters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def column_key(text: str) -> str:
    """The name by which a column is known, however its header is typed."""
    return same_text(text)


def read_table(path: Path, expected: Collection[str], max_rows: int = MAX_ROWS) -> Table:
    """Read CSV, TSV or a workbook.

    The separator, the worksheet and the header row are those that show most of the `expected`
    column keys, so titles above the table and sheets of notes do no harm.
    """
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        remedy = "Give the sheet's path from the working directory"
        raise _refusal(path, f"cannot be opened ({error.strerror})", remedy) from None
    if len(data) > MAX_BYTES:
        raise _too_large(path, max_rows)
    separator, unread = "", []
    if data.startswith(_WORKBOOK_SIGNATURES):
        grids = _worksheets(path, data, max_rows)
        fits = {name: _header(grid, expected)[0] for name, grid in grids.items()}
        first, *unread = (name for name in grids if fits[name] == max(fits.values()))
        grid = grids[first]
    else:
        separator, grid = _delimited(path, data, expected, max_rows)
    start = _header(grid, expected)[1]
    names = _column_names(path, grid[start] if grid else [], expected)
    rows = _rows(path, grid, start, names)
    return Table(tuple(filter(None, names)), rows, separator, tuple(unread))


def write_csv(frame: "pd.DataFrame", path: str | Path) -> None:
    """Write without the index. Text that a spreadsheet would run gets a leading apostrophe."""
    _map_text(frame, _neutralised).to_csv(path, index=False, lineterminator="\n")


def read_csv(path: str | Path) -> "pd.DataFrame":
    """Undo `write_csv`. Ids and labels stay text, be they `007` or `NA`."""
    import pandas as pd

    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(TEXT_COLUMNS, "str"),
        keep_default_na=False,
        na_values=[""],
    )
    return _map_text(frame.fillna(dict.fromkeys(TEXT_COLUMNS, "")), _restored)


def _map_text(frame: "pd.DataFrame", change: Callable[[object], object]) -> "pd.DataFrame":
    frame = frame.apply(lambda column: column.map(change) if column.dtype.kind == "O" else column)
    return frame.rename(columns=change)


def _neutralised(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _restored(cell: object) -> object:
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _refusal(where: object, what: str, remedy: str) -> InputError:
    return InputError(Problem(str(where), what, remedy))


def _too_large(path: Path, max_rows: int) -> InputError:
    what = f"has more than {max_rows:,} rows or {MAX_BYTES >> 20} MB"
    return _refusal(path, what, "Delete any stray cells below the table, or split the study")


def _header(grid: Iterable[list[str]], expected: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the likeliest header fits, as (expected names, cells), and its index."""
    keys = [{column_key(cell) for cell in row} - {""} for row in islice(grid, _TITLE_ROWS)]
    fits = [(len(names.intersection(expected)), len(names)) for names in keys] or [(0, 0)]
    return max(fits), fits.index(max(fits))


def _delimited(
    path: Path, data: bytes, expected: Collection[str], max_rows: int
) -> tuple[str, Grid]:
    valid = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    decoded = min(valid, key=lambda match: match.encoding == "cp1252", default=None)
    if decoded is None:
        raise _refusal(path, "is not a table in a known encoding", "Save it as CSV UTF-8 or .xlsx")
    text = _cleaned(str(decoded))

    def reader(text: str, separator: str, strict: bool = False) -> Iterable[list[str]]:
        lines = io.StringIO(text)
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    top = text[: csv.field_size_limit()]
    separator = max(",;\t", key=lambda separator: _header(reader(top, separator), expected)[0])
    grid: Grid = []
    try:
        for row in islice(reader(text, separator, strict=True), max_rows + 1):
            grid.append([cell.strip() for cell in row])
    except csv.Error:
        what = 'has a quotation mark (") that does not enclose a whole cell'
        raise _refusal(f"{path}, row {len(grid) + 1}", what, "Close or remove it") from None
    if len(grid) > max_rows:
        raise _too_large(path, max_rows)
    return separator, grid


def _worksheets(path: Path, data: bytes, max_rows: int) -> dict[str, Grid]:
    try:
        workbook = python_calamine.load_workbook(io.BytesIO(data))
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=True)
            for name in workbook.sheet_names
        ]
    except python_calamine.CalamineError as error:
        what = f"is damaged, locked or not a workbook ({error})"
        raise _refusal(path, what, "Save it again as .xlsx, without a password") from None
    if any(sheet.height > max_rows for sheet in sheets):
        raise _too_large(path, max_rows)
    return {sheet.name: _worksheet(sheet) for sheet in sheets}


def _worksheet(sheet: python_calamine.CalamineSheet) -> Grid:
    grid = [[_cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    # A patient or a diagnosis merged down over several rows holds for each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1]:
            row[left : left + 1] = grid[top][left : left + 1]
    return grid


def _cell_text(cell: object) -> str:
    if cell == "":
        return ""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, timedelta):
        hours, seconds = divmod(round(cell.total_seconds()), 3600)
        return f"{hours}:{time(0, *divmod(seconds, 60)):%M:%S}"
    return _cleaned(str(cell)).strip()


def _cleaned(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("\r\n?", "\n", _INVISIBLE.sub("", text)))


def _column_names(path: Path, header: list[str], expected: Collection[str]) -> list[str]:
    names = []
    seen: Counter[str] = Counter()
    for name in map(column_key, header):
        seen[name] += 1
        if name in expected and seen[name] > 1:
            raise _refusal(path, f"has two columns named '{name}'", "Rename one of them")
        names.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return names


def _rows(path: Path, grid: Grid, start: int, names: list[str]) -> dict[int, dict[str, str]]:
    rows, problems = {}, []
    for number, row in enumerate(grid[start + 1 :], start + 2):
        if any(row[len(names) :]):
            remedy = "Put quotation marks around a cell that holds the separator"
            problems.append(
                Problem(f"{path}, row {number}", "has more cells than the header", remedy)
            )
        cells = {name: cell for name, cell in zip(names, row, strict=False) if name and cell}
        if cells and row != grid[start]:  # tables that were joined repeat their header
            rows[number] = cells
    if problems:
        raise InputError(*problems)
    if not rows:
        raise _refusal(path, "has no rows", "Add a header and a row for each file")
    return rows
