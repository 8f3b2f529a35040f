"""Numbers as a journal prints them: no more digits than their spread warrants."""

import math
from collections.abc import Sequence

import pandas as pd

from retinaflow.report.table_one import HIDDEN

MINUS = "\N{MINUS SIGN}"  # a spreadsheet would take a leading hyphen for a formula
LEAST_P = 0.001  # that is printed


def decimals_for(spread: float) -> int:
    """As many as give the spread two digits."""
    return max(1 - math.floor(math.log10(spread)), 0) if spread > 0 else 0


def rounded(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}".replace("-", MINUS)


def interval_text(value: float, low: float, high: float, decimals: int | None = None) -> str:
    if math.isnan(value):
        return HIDDEN
    if math.isnan(low):
        return f"{value:z.3g}".replace("-", MINUS)
    if decimals is None:
        decimals = decimals_for(high - low)
    return "{} ({} to {})".format(*(rounded(each, decimals) for each in (value, low, high)))


def intervals_text(table: pd.DataFrame, *columns: str, decimals: int | None = None) -> list[str]:
    """For each row, from the columns of its value and its two limits."""
    rows = table[list(columns)].to_numpy(float)
    return [interval_text(value, low, high, decimals) for value, low, high in rows]


def p_text(p: float) -> str:
    if math.isnan(p):
        return HIDDEN
    return f"<{LEAST_P}" if p < LEAST_P else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def measure_words(dictionary: pd.DataFrame, per: str = "") -> pd.DataFrame:
    """The measures' entries by column, with a `heading` such as "Zone area (deep), mm²".

    `per` is added to each unit. Where all titles end in brackets, such as a layer's name, those of
    one layer stand together; a study's only layer is left off.
    """
    words = dictionary[dictionary["role"] != "technical"].set_index("column")
    parts = words["title"].str.extract(r"(?P<title>.*) \((?P<layer>.*)\)$")
    if len(words) > 1 and parts["layer"].notna().all():
        layer, layers = pd.factorize(parts["layer"])
        words = words.assign(title=parts["title"]) if len(layers) == 1 else words
        words = words.iloc[layer.argsort(kind="stable")]
    title, unit = words["title"], (words["unit"] + per).str.strip()
    return words.assign(title=title, unit=unit, heading=title.mask(unit != "", title + ", " + unit))


def listed(words: Sequence[str]) -> str:
    """As "age, sex and site"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
