"""Which of a sheet's columns are inputs, and which of those are quantities."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from retinaflow.study.columns import cells_of
from retinaflow.study.samples import Sample
from retinaflow.study.sheet import SheetSource, column_key
from retinaflow.study.sheet_cells import CODED_COLUMNS, is_quantity, is_unknown, number

NEVER_INPUTS = ("sample", "patient", "label", "path")
ONLY_BY_NAME = ("eye", "date", "visit", "layer", "tab", "generated", *CODED_COLUMNS)


def headers_of(names: Collection[str], source: SheetSource) -> set[str]:
    """Those columns, and the user's headers that the config renames to them."""
    found = set(names)
    for header in (source.columns[name] for name in names if name in source.columns):
        found.update([header] if isinstance(header, str) else header.values())
    return found


def matching(wanted: str, columns: Sequence[str], source: SheetSource) -> list[str]:
    """The column of that name, or else those that fit it as a pattern.

    A pattern takes no column that says who, where or when, and none twice under two names.
    """
    if (key := column_key(wanted)) in columns:
        return [key]
    renamed = headers_of(source.columns, source) - source.columns.keys()
    passed_over = {*NEVER_INPUTS, *ONLY_BY_NAME, *renamed}
    pattern = key.replace("[", "[[]")  # brackets hold units, as in "thickness [µm]"
    return [name for name in columns if fnmatchcase(name, pattern) and name not in passed_over]


def holds_numbers(samples: Sequence[Sample], column: str) -> bool:
    """All of its known cells are numbers, or so many that the others must be slips."""
    texts = [text for sample in samples for text in cells_of(sample, column)]
    if column in CODED_COLUMNS:
        return False
    known = [number(text) for text in texts if not is_unknown(text)]
    has_decimals = any(value is not None and not value.is_integer() for value in known)
    words = known.count(None)
    return not words or (has_decimals and 2 * words < len(known)) or is_quantity(column, texts)
