"""Tables in and out: sheets as people save them, and our results as spreadsheets may open them."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import charset_normalizer

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.io import workbooks

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 200_000
MAX_BYTES = 64 * 2**20
TEXT_COLUMNS = ("sample", "patient", "label", "predicted")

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
    tab: str = ""  # only in a workbook


def same_text(text: str) -> str:
    """A key shared by spellings that differ only in case, spaces or the encoding of letters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def column_key(text: str) -> str:
    """The name by which a column is known, however its header is typed."""
    return same_text(text)


def read_table(path: Path, expected: Collection[str], max_rows: int = MAX_ROWS) -> Table:
    """Read CSV, TSV or the one visible tab of a workbook that has the `expected` column keys."""
    tables = read_tables(path, expected, set(expected).issubset, max_rows=max_rows)
    if len(tables) > 1:
        raise several_tabs(path, tables, "Keep one, and hide or delete the others")
    return tables[0]


def read_tables(
    path: Path,
    expected: Collection[str],
    fits: Callable[[Sequence[str]], bool],
    tabs: Sequence[str] = (),
    max_rows: int = MAX_ROWS,
) -> list[Table]:
    """Read CSV, TSV or a workbook: its `tabs`, or else each visible one whose column keys fit.

    The separator and the header row are those that show most of the `expected` column keys, so
    titles above the table do no harm. If no tab fits, the nearest is returned.
    """
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        remedy = "Give the sheet's path from the working directory"
        raise _refusal(path, f"cannot be opened ({error.strerror})", remedy) from None
    if len(data) > MAX_BYTES:
        raise _too_large(path, max_rows)
    if not data.startswith(workbooks.SIGNATURES):
        if tabs:
            raise _refusal(path, "is not a workbook, so it has no tabs", "Remove `tabs`")
        separator, grid = _delimited(path, data, expected, max_rows)
        return [Table(*_cells(str(path), grid, expected), separator=separator)]
    grids = _tabs(path, data, tabs, max_rows) or {"": []}
    names = list(grids) if tabs else _fitting(grids, expected, fits)
    if sum(len(grids[name]) for name in names) > max_rows:
        raise _too_large(path, max_rows)
    return [
        Table(*_cells(f"{path}, tab {name}", grids[name], expected), tab=name) for name in names
    ]


def several_tabs(where: object, tables: list[Table], remedy: str) -> InputError:
    names = ", ".join(f"'{table.tab}'" for table in tables)
    return _refusal(where, f"has several tabs with the columns needed: {names}", remedy)


def csv_bytes(frame: "pd.DataFrame") -> bytes:
    """Without the index. Text that a spreadsheet would run gets a leading apostrophe."""
    return _map_text(frame, _neutralised).to_csv(index=False, lineterminator="\n").encode()


def read_csv(path: str | Path) -> "pd.DataFrame":
    """Undo `csv_bytes`. Ids and labels stay text, be they `007` or `NA`."""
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


def _tabs(path: Path, data: bytes, wanted: Sequence[str], max_rows: int) -> dict[str, Grid]:
    """The cells of the `wanted` tabs, or else of all the visible ones."""
    try:
        book = workbooks.Workbook(data)
        spelt = {same_text(name): name for name in book.tabs}
        for name in wanted:
            if same_text(name) not in spelt:
                raise _refusal(path, f"has no tab '{name}'", suggest(name, book.tabs))
        names = [spelt[same_text(name)] for name in wanted] or book.visible
        grids = {name: book.grid(name, max_rows) for name in names}
    except workbooks.DAMAGED as error:
        what = f"is damaged, locked or not a workbook ({error})"
        raise _refusal(path, what, "Save it again as .xlsx, without a password") from None
    cleaned = {}
    for name, grid in grids.items():
        if grid is None:
            raise _too_large(path, max_rows)
        cleaned[name] = [[cell and _cleaned(cell).strip() for cell in row] for row in grid]
    return cleaned


def _fitting(
    grids: dict[str, Grid], expected: Collection[str], fits: Callable[[Sequence[str]], bool]
) -> list[str]:
    """The tabs whose header fits and has rows below it, or else the one that comes nearest."""
    fitting = []
    for name, grid in grids.items():
        start = _header(grid, expected)[1]
        if any(map(any, grid[start + 1 :])) and fits([column_key(cell) for cell in grid[start]]):
            fitting.append(name)
    return fitting or [max(grids, key=lambda name: _header(grids[name], expected)[0])]


def _cleaned(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("\r\n?", "\n", _INVISIBLE.sub("", text)))


def _cells(
    where: str, grid: Grid, expected: Collection[str]
) -> tuple[tuple[str, ...], dict[int, dict[str, str]]]:
    """The columns and the rows of a table."""
    start = _header(grid, expected)[1]
    names = _column_names(where, grid[start] if grid else [], expected)
    return tuple(filter(None, names)), _rows(where, grid, start, names)


def _column_names(where: str, header: list[str], expected: Collection[str]) -> list[str]:
    names = []
    seen: Counter[str] = Counter()
    for name in map(column_key, header):
        seen[name] += 1
        if name in expected and seen[name] > 1:
            raise _refusal(where, f"has two columns named '{name}'", "Rename one of them")
        names.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return names


def _rows(where: str, grid: Grid, start: int, names: list[str]) -> dict[int, dict[str, str]]:
    rows, problems = {}, []
    for number, row in enumerate(grid[start + 1 :], start + 2):
        if any(row[len(names) :]):
            remedy = "Put quotation marks around a cell that holds the separator"
            problems.append(
                Problem(f"{where}, row {number}", "has more cells than the header", remedy)
            )
        cells = {name: cell for name, cell in zip(names, row, strict=False) if name and cell}
        if cells and row != grid[start]:  # tables that were joined repeat their header
            rows[number] = cells
    if problems:
        raise InputError(*problems)
    if not rows:
        raise _refusal(where, "has no rows", "Add a header and a row for each file")
    return rows
