"""What a cell means: a number, an eye, a date, or one of several spellings of a word."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from retinaflow.errors import InputError, Problem
from retinaflow.io.tables import same_text

_UNKNOWN = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}
_EYES = {
    **dict.fromkeys(["od", "r", "re", "rt", "right", "right eye"], "OD"),
    **dict.fromkeys(["os", "l", "le", "lt", "left", "left eye"], "OS"),
}

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_DECIMAL = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SEP = r"[-_./ ]"
_TIME = r"(?:[ T]\d\d?:\d\d.*)?"
_DATES = [
    (order, re.compile(form + _TIME, re.IGNORECASE))
    for order, form in [
        ("", rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)"),
        ("", rf"{_YEAR}{_SEP}(?P<month>\d\d?){_SEP}(?P<day>\d\d?)"),
        ("", rf"(?P<day>\d\d?){_SEP}?(?P<month>[a-z]{{3}})[a-z]*{_SEP}?{_YEAR}"),
        ("day first", rf"(?P<day>\d\d)(?P<month>\d\d){_YEAR}"),
        ("day first", rf"(?P<day>\d\d?){_SEP}(?P<month>\d\d?){_SEP}{_YEAR}"),
        ("month first", rf"(?P<month>\d\d)(?P<day>\d\d){_YEAR}"),
        ("month first", rf"(?P<month>\d\d?){_SEP}(?P<day>\d\d?){_SEP}{_YEAR}"),
    ]
]


def is_unknown(text: str) -> bool:
    """Whether a cell that should hold a number, an eye or a date says that there is none."""
    return same_text(text) in _UNKNOWN


def number(text: str) -> float | None:
    """The finite number in a cell, or None. A lone comma is a decimal comma; m:ss gives seconds."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return 3600 * hours + 60 * minutes + seconds
    if not _DECIMAL.fullmatch(text):
        if not (grouped := _GROUPED.fullmatch(text)):
            return None
        text = text.replace(grouped[1], "")
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


@lru_cache(maxsize=4096)
def eye(text: str) -> str | None:
    """OD or OS, or None for a word that names neither."""
    return _EYES.get(same_text(text).replace(".", ""))


def spellings(texts: Iterable[str]) -> dict[str, str]:
    """Each text's most frequent spelling among those with its `same_text`, in any order of rows."""
    counts = Counter(texts)
    best: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        best.setdefault(same_text(text), " ".join(text.split()))
    return {text: best[same_text(text)] for text in counts}


@lru_cache(maxsize=65536)
def date_readings(text: str, date_format: str | None) -> dict[str, str]:
    """A text as ISO dates, under "day first", "month first", or "" where there is no doubt."""
    if date_format:
        with suppress(ValueError):
            moment = datetime.strptime(text, date_format)
            if moment.year >= 1900:
                return {"": moment.isoformat().removesuffix("T00:00:00")}
    readings = {}
    for order, form in _DATES:
        if (match := form.fullmatch(text)) and not (order and date_format):
            month = match["month"].lower()
            with suppress(ValueError):
                month_number = int(month) if month.isdigit() else _MONTHS.split().index(month) + 1
                day = datetime(int(match["year"]), month_number, int(match["day"]))
                readings[order] = day.date().isoformat()
    return readings


def iso_dates(texts: Iterable[str], date_format: str | None, where: str) -> dict[str, str]:
    """The texts that are dates, all read with day and month in the one order that fits them all."""
    readings = {text: date_readings(text, date_format) for text in sorted(set(texts))}
    doubtful = {text: dates for text, dates in readings.items() if dates and "" not in dates}
    orders = {"day first", "month first"}.intersection(*doubtful.values())
    if len(orders) != 1:
        for text, dates in doubtful.items():
            if not orders or len(set(dates.values())) > 1:
                what = f"dates such as '{text}' do not show whether the day or the month is first"
                remedy = 'Write them all one way, and give it, such as date_format: "%d-%m-%Y"'
                raise InputError(Problem(where, what, remedy))
    return {text: dates.get("") or dates[min(orders)] for text, dates in readings.items() if dates}
