"""Dates as people write them, never guessing whether the day or the month is first."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from retinaflow.errors import InputError, Problem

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
