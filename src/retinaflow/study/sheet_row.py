"""A row of a sheet, and the rows that have no file but describe others, as REDCap exports them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from retinaflow.study.sheet_cells import column_value_key, id_key, is_missing, is_unknown


@dataclass
class Row:
    """Cells that are not empty, and the faults found in them as (what, remedy)."""

    origin: str
    cells: dict[str, str]
    faults: list[tuple[str, str]] = field(default_factory=list)
    described_by: list["Row"] = field(default_factory=list)

    def put(self, column: str, text: str | None) -> None:
        if text:
            self.cells[column] = text
        else:
            self.cells.pop(column, None)


def describe_files(files: list[Row], others: list[Row], single: Collection[str]) -> list[Row]:
    """Give the cells of rows without a file to the files of their sample, or else their patient.

    A row that names an eye or a date describes only the files of that eye or date. Rows that
    disagree on a column in `single` get a fault. Returns the rows that describe no file.
    """
    files_of = defaultdict(list)
    for row in files if others else ():
        for owner in _owners(row):
            files_of[owner].append(row)
    unused = []
    for other in others:
        owners = _owners(other)
        candidates = files_of[owners[0]] if owners else []
        described = [row for row in candidates if _same_visit(row, other)]
        for row in described:
            _take_cells(row, other, single)
        if not described:
            unused.append(other)
    return unused


def _owners(row: Row) -> list[tuple[str, str]]:
    """The sample and the patient that a row names, the narrower first."""
    named = [(column, row.cells.get(column, "")) for column in ("sample", "patient")]
    return [(column, id_key(text)) for column, text in named if not is_unknown(text)]


def _same_visit(row: Row, other: Row) -> bool:
    narrowing = {"eye"} if "sample" in other.cells else {"eye", "date"}  # a sample is one visit
    shared = narrowing & row.cells.keys() & other.cells.keys()
    return all(
        row.cells[column] == other.cells[column] or is_missing(other.cells[column])
        for column in shared
    )


def _take_cells(row: Row, other: Row, single: Collection[str]) -> None:
    taken = {column: text for column, text in other.cells.items() if not is_missing(text)}
    for column, text in taken.items():
        own, key = row.cells.get(column, ""), column_value_key(column)
        if is_missing(own):
            row.cells[column] = text
        elif column in single and key(own) != key(text):
            what = f"its {column} is both '{own}' and '{text}' (in {other.origin})"
            row.faults.append((what, "Correct one, or give each eye and visit its own sample id"))
    row.faults += [(f"{what} (in {other.origin})", remedy) for what, remedy in other.faults]
    # What the other row says of these is now in this one's cells, and is tidied there.
    row.described_by.append(
        Row(other.origin, {column: taken[column] for column in taken.keys() - set(single)})
    )
