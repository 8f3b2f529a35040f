"""The cells of a workbook's tabs, as its owner sees them."""

import io
import zipfile
from collections.abc import Iterator
from datetime import time, timedelta
from xml.etree import ElementTree

import python_calamine
from python_calamine import SheetTypeEnum, SheetVisibleEnum

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
DAMAGED = (python_calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError)

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Merge = tuple[int, int, int]  # the first row, the last row and the first column, from 0


class Workbook:
    """An .xlsx, .xls, .xlsb or .ods file. Reading one that is none raises one of `DAMAGED`."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._book = python_calamine.load_workbook(io.BytesIO(data))
        tabs = [tab for tab in self._book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
        self.tabs = [tab.name for tab in tabs]
        self.visible = [tab.name for tab in tabs if tab.visible == SheetVisibleEnum.Visible]

    def grid(self, tab: str, max_rows: int) -> list[list[str]] | None:
        """A tab's cells as text, or None if it has more than `max_rows` rows."""
        try:
            sheet = self._book.get_sheet_by_name(tab, load_merged_cells=True)
            merges = [(top, end[0], left) for (top, left), end in sheet.merged_cell_ranges]
        except python_calamine.MergedCellsNotSupported:
            sheet = self._book.get_sheet_by_name(tab, load_merged_cells=False)
            merges = list(_ods_merges(self._data, tab))
        if sheet.height > max_rows:
            return None
        grid = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
        # A patient or a diagnosis merged down over several rows holds for each of them.
        for top, bottom, left in merges:
            for row in grid[top + 1 : bottom + 1]:
                row[left : left + 1] = grid[top][left : left + 1]
        return grid


def _ods_merges(data: bytes, tab: str) -> Iterator[Merge]:
    """The merged cells of an .ods file, which calamine does not give."""
    content = zipfile.ZipFile(io.BytesIO(data)).read("content.xml")
    if b"number-rows-spanned" not in content:
        return
    for table in ElementTree.fromstring(content).iter(f"{_ODS}table"):
        if table.get(f"{_ODS}name") != tab:
            continue
        top = 0
        for row in table.iter(f"{_ODS}table-row"):
            left = 0
            for cell in row:
                if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    yield top, top + height - 1, left
                left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            top += int(row.get(f"{_ODS}number-rows-repeated", 1))


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, timedelta):
        hours, seconds = divmod(round(cell.total_seconds()), 3600)
        return f"{hours}:{time(0, *divmod(seconds, 60)):%M:%S}"
    return str(cell)
