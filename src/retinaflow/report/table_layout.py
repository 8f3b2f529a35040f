"""A table as text for the page, and how it is fitted to paper."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from PIL import ImageFont

PAPER_PT = 480  # the width of A4 within margins of 20 mm
LARGEST_PT, SMALLEST_PT = 8.8, 7.0
GAP_EM, LONG_EM = 0.9, 12  # between printed columns; the least width of a cell with a long word
LONGEST_WORD = 24  # letters; a longer one may be broken
MOST_KEYS = 3
CAPITALS = re.compile(r"\b(auc|sd|f1|npv)\b")
SHORT_BRACKET = re.compile(r"\([^()]{1,10}\)$")  # such as (95% CI), which is kept on one line
INTERVAL = re.compile(r"\(\S+ to \S+\)$")  # likewise, in a column of confidence intervals


@dataclass(frozen=True)
class Layout:
    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    printed: list[list[int]]  # the columns of each part in which it is printed
    points: float  # the size of its printed type


def lay_out(frame: pd.DataFrame) -> Layout:
    """On paper, a wide table gets smaller type. One that is still too wide is cut into parts,
    each of which starts with the columns that name the rows."""
    header = [_heading(str(name)) for name in frame.columns]
    rows = [list(map(cell_text, row)) for row in frame.itertuples(index=False)]
    for column, name in enumerate(frame.columns):
        for row in rows if str(name).endswith("CI)") else ():
            row[column] = _unbroken(INTERVAL, row[column])
    columns = list(zip(header, *rows, strict=True))
    widths = [_least_width(column) for column in columns]
    keys = next(
        (n for n in range(1, MOST_KEYS + 1) if len({tuple(r[:n]) for r in rows}) == len(rows)), 1
    )
    parts = [list(range(keys))]
    for column in range(keys, len(header)):
        width = sum(widths[each] for each in [*parts[-1], column])
        if width * SMALLEST_PT > PAPER_PT and len(parts[-1]) > keys:
            parts.append(list(range(keys)))
        parts[-1].append(column)
    unbroken = [max(map(_em, column[1:]), default=0) + GAP_EM for column in columns]
    widest = max(sum(max(widths[n], unbroken[n]) for n in part) for part in parts)
    points = float(np.clip(PAPER_PT / widest, SMALLEST_PT, LARGEST_PT))
    numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
    return Layout(header, numeric, rows, parts, round(points, 1))


def cell_text(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        size = abs(float(value))
        plain = size == 0 or 1e-3 <= size < 10
        return format(value, ",.0f" if size >= 1000 else ".3f" if plain else ".3g")
    return str(value)


def has_long_word(text: str) -> bool:
    return any(len(word) > LONGEST_WORD for word in text.split())


def _unbroken(part: re.Pattern[str], text: str) -> str:
    return part.sub(lambda found: found[0].replace(" ", "\N{NO-BREAK SPACE}"), text)


def _heading(name: str) -> str:
    name = _unbroken(SHORT_BRACKET, name)
    return CAPITALS.sub(lambda word: word[0].upper(), name.replace("_", " "))


def _least_width(column: tuple[str, ...]) -> float:
    """Of a heading and its cells, in em, with a line broken at every space."""
    widths = [
        LONG_EM if has_long_word(text) else _em(word, bold=row == 0)
        for row, text in enumerate(column)
        for word in text.split(" ")
    ]
    return max(widths, default=0) + GAP_EM


def _em(text: str, bold: bool = False) -> float:
    font = _font(bold)
    return font.getlength(text) / font.size


@cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which comes with matplotlib and is wider than any usual system font."""
    from matplotlib.font_manager import FontProperties, findfont

    file = findfont(FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal"))
    return ImageFont.truetype(str(file), 100)
