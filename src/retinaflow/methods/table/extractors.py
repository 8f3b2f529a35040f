"""A sheet's own cells as features."""

from hashlib import blake2b
from math import isnan, nan

from pydantic import Field

from retinaflow.framework.extractor import Extractor, Finding, Measurement
from retinaflow.framework.spec import Cost
from retinaflow.study.samples import Sample
from retinaflow.study.sheet_cells import is_dash, is_missing, is_unknown, number, value_key

CODE_BYTES = 6  # a float holds so many exactly


def level_code(text: str) -> int:
    """The number that stands for a level, however it is spelt, in any sheet."""
    return int.from_bytes(blake2b(value_key(text).encode(), digest_size=CODE_BYTES).digest())


class Cells(Extractor):
    """A category's feature is its `level_code`, which each fit turns into columns of its own."""

    quantities: tuple[str, ...]
    categories: dict[str, tuple[int, ...]] = Field(default={})  # the codes in the study's sheet

    @property
    def name(self) -> str:
        return "inputs"

    @property
    def width(self) -> int:
        return len(self.quantities) + len(self.categories)

    @property
    def needs_same(self) -> None:
        return None

    def cost(self, sample: Sample) -> Cost:
        return Cost(1e-3 + 1e-5 * self.width)

    def measure(self, sample: Sample) -> Measurement:
        cells = sample.scans[0].values
        features: dict[str, float] = {}
        values: dict[str, float | str] = {}
        flags = []
        for column in self.quantities:
            value = number(text := cells.get(column, ""))
            features[column] = values[column] = nan if value is None else value
            if value is None and not is_unknown(text):
                message = f"Its {column} is not a number, and counts as missing"
                flags.append(Finding("not_a_number", "warning", message))
        for column, levels in sorted(self.categories.items()):
            code = level_code(text := cells.get(column, ""))
            features[column], values[column] = (code, text) if code in levels else (nan, "")
            if code not in levels and not is_missing(text) and not is_dash(text):
                message = f"The model knows no such {column}, which counts as missing"
                flags.append(Finding("unknown_level", "warning", message))
        if all(map(isnan, features.values())):
            flags.append(Finding("no_inputs", "warning", "None of its inputs is known"))
        return Measurement(features=features, values=values, flags=flags)
