"""The keys of a study, and the columns of a sheet, that overrule how pictures are put right."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ValidationError

from retinaflow.errors import InputError, Problem
from retinaflow.measure.exports.choices import (
    NO_OVERRIDES,
    Box,
    ColourScale,
    Orientation,
    Overrides,
)
from retinaflow.study.samples import Sample, Scan


def _box_text(value: object) -> str:
    """A list or a cell, as a word or as four numbers with spaces between."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if text in ("auto", "whole"):
        return text
    numbers = re.split(r"[\s,;]+", text.strip("[]() "))
    if len(numbers) != 4 or not all(map(str.isdecimal, numbers)):
        raise ValueError("it is `whole`, or four whole numbers: left, top, right and bottom")
    if min(Box(*map(int, numbers)).shape) <= 0:
        raise ValueError("its right must be beyond its left, and its bottom below its top")
    return " ".join(numbers)


class PictureSettings(BaseModel):
    picture_box: Annotated[str, BeforeValidator(_box_text)] = "auto"
    picture_colours: Literal["auto", "luminance", ColourScale] = "auto"
    picture_polarity: Literal["auto", "normal", "inverted"] = "auto"
    picture_overlays: Literal["auto", "keep"] = "auto"
    picture_orientation: Literal["auto", Orientation] = "auto"
    picture_kind: Literal["auto", "right"] = "auto"

    def picture_cells(self) -> dict[str, str]:
        """The keys that were given, as the cells of rows that have none of their own."""
        return {key: value for key in PICTURE_KEYS if (value := getattr(self, key)) != "auto"}


PICTURE_KEYS = tuple(PictureSettings.model_fields)


def overrides_of(scan: Scan) -> Overrides:
    """What a scan's row says. Raises InputError for a cell that cannot be understood."""
    # "Upside down" is upside_down, but the spaces in a box part its numbers.
    words = {
        key: re.sub(r"(?<=[a-z])[ -](?=[a-z])", "_", scan.values[key].strip().casefold())
        for key in PICTURE_KEYS
        if key in scan.values
    }
    if not words:
        return NO_OVERRIDES
    try:
        parsed = PictureSettings.model_validate(words)
    except ValidationError as error:
        key, needed = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
        needed = needed.removeprefix("Value error, ").replace("Input should be", "it is")
        what = f"{key} is '{scan.values[key]}', but {needed}"
        raise InputError(Problem(scan.origin, what, "Correct the cell, or empty it")) from None
    given = {key.removeprefix("picture_"): value for key, value in parsed}
    if given["box"] not in ("auto", "whole"):
        given["box"] = Box(*map(int, given["box"].split()))
    return Overrides(**given)


def override_problems(samples: Iterable[Sample]) -> Iterator[Problem]:
    for scan in (scan for sample in samples for scan in sample.scans):
        try:
            overrides_of(scan)
        except InputError as error:
            yield from error.problems
