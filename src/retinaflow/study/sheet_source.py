"""The part of a config that says where a sheet is and how to read it."""

import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from retinaflow.io.tables import column_key
from retinaflow.study.sheet_cells import eye, value_key

Words = dict[str, str | list[str]]


class SheetSource(BaseModel):
    """Every mapping goes from our name to the sheet's: `label: Disease`, `deep: [DCP, DVC]`."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    samples: str
    tabs: list[str] = []  # of a workbook
    columns: dict[str, str | dict[str, str]] = {}  # a header, or one for each eye
    path: Annotated[str, Field(min_length=1)] | None = None
    layers: Annotated[list[str] | Words, Field(min_length=1)] | None = None
    labels: Words = {}
    visits: Literal["first", "last", "all"] | None = None
    date_format: str | None = None

    @field_validator("tabs", mode="before")
    @classmethod
    def _one_or_more(cls, tabs: object) -> object:
        return tabs if isinstance(tabs, list | tuple) else [tabs]

    @field_validator("columns")
    @classmethod
    def _as_column_keys(cls, columns: dict) -> dict:
        keyed: dict[str, str | dict[str, str]] = {}
        for name, header in columns.items():
            if isinstance(header, str):
                keyed[column_key(name)] = column_key(header)
                continue
            by_eye = {eye(side) or "": column_key(text) for side, text in header.items()}
            if "" in by_eye or not by_eye:
                raise ValueError(f"'{name}' takes one header, or one under each of OD and OS")
            keyed[column_key(name)] = by_eye
        return keyed

    @field_validator("layers", "labels")
    @classmethod
    def _one_meaning_each(cls, words: list[str] | Words | None) -> list[str] | Words | None:
        translation(words)
        return words

    @field_validator("path")
    @classmethod
    def _braces_pair_up(cls, path: str | None) -> str | None:
        if path and re.search("[{}]", re.sub(r"\{[^{}]+\}", "", path)):
            raise ValueError("braces must enclose the name of a field, as in {sample}.png")
        return path

    @field_validator("date_format")
    @classmethod
    def _reads_dates(cls, form: str | None) -> str | None:
        day = datetime(2024, 11, 23)
        try:
            if form is None or datetime.strptime(day.strftime(form), form) == day:
                return form
        except (ValueError, re.error):
            pass
        raise ValueError('it must hold a day, a month and a year, as "%d-%m-%Y" does')


def translation(words: list[str] | Words | None) -> dict[str, str]:
    """Our word for the `value_key` of each of the sheet's."""
    pairs = words.items() if isinstance(words, dict) else [(word, word) for word in words or ()]
    ours_for: dict[str, str] = {}
    for ours, theirs in pairs:
        for word in [theirs] if isinstance(theirs, str) else theirs:
            if ours_for.setdefault(value_key(word), ours) != ours:
                raise ValueError(f"'{word}' is listed under two names")
    return ours_for
