"""A sheet's columns as the config uses them: in filters, as covariates and as test parts."""

from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean

from retinaflow.errors import Problem, suggest
from retinaflow.io.tables import column_key
from retinaflow.study.samples import Flag, Sample
from retinaflow.study.settings import Filter, Range, Validation
from retinaflow.study.sheet import Sheet
from retinaflow.study.sheet_cells import (
    CODED_COLUMNS,
    column_value_key,
    doubtful_comma,
    is_dash,
    is_missing,
    is_quantity,
    is_unknown,
    number,
    spellings,
)


def cells_of(sample: Sample, column: str) -> tuple[str, ...]:
    """A sample's cells as written: none, one, or one for each row if its rows differ."""
    key = column_key(column)
    fixed = {
        "sample": sample.id,
        "patient": sample.patient,
        "label": sample.label,
        "eye": sample.eye,
    }
    text = fixed.get(key) or sample.values.get(key)
    return (text,) if text else sample.differing.get(key, ())


def passes(sample: Sample, conditions: Filter) -> bool:
    """Whether a sample meets each condition, with every one of its rows that has a value."""
    return all(
        _meets(column, cells_of(sample, column), wanted) for column, wanted in conditions.items()
    )


def _meets(column: str, texts: tuple[str, ...], wanted: Range | list[str]) -> bool:
    if isinstance(wanted, Range):
        values = [value for value in map(number, texts) if value is not None]
        return bool(values) and not (
            (wanted.min is not None and min(values) < wanted.min)
            or (wanted.max is not None and max(values) > wanted.max)
        )
    key = column_value_key(column_key(column))
    return set(map(key, texts or [""])) <= set(map(key, wanted))


def column_values(samples: Sequence[Sample], column: str) -> dict[str, str]:
    """Each sample's value by its id, in one spelling, and empty where it is not known.

    Where a sample's rows differ, numbers give their mean, and words a level such as `A + B`.
    """
    values = {}
    for name, texts in _known_cells(samples, column).items():
        numbers = [value for value in map(number, texts) if value is not None]
        averaged = len(numbers) == len(texts) and column_key(column) not in CODED_COLUMNS
        if averaged and len(set(texts)) > 1:
            values[name] = f"{fmean(numbers):.15g}"
        else:
            values[name] = " + ".join(sorted(set(texts)))
    usual = spellings(values.values(), column_value_key(column_key(column)))
    return {name: usual[text] for name, text in values.items()}


def _known_cells(samples: Sequence[Sample], column: str) -> dict[str, list[str]]:
    """Each sample's cells that hold a value, in one spelling."""
    cells = {sample.id: cells_of(sample, column) for sample in samples}
    texts = [text for own in cells.values() for text in own]
    usual = spellings(texts, column_value_key(column_key(column)))
    if is_quantity(column, texts):
        known = {text for text in usual if number(text) is not None}
    else:
        signs = "+" in usual  # beside a plus, a dash means negative
        known = {text for text in usual if not is_missing(text) and (signs or not is_dash(text))}
    return {name: [usual[text] for text in own if text in known] for name, own in cells.items()}


def held_out_parts(samples: Sequence[Sample], validation: Validation) -> dict[str, str]:
    """The test part of each sample by its id. Empty if it only trains, or if folds are dealt."""
    if validation.leave_out:
        return column_values(samples, validation.leave_out)
    test = validation.test
    return {sample.id: "test" if test and passes(sample, test) else "" for sample in samples}


def leave_out_problems(samples: Sequence[Sample], column: str) -> Iterator[Problem]:
    known = _known_cells(samples, column)
    for sample in samples:
        origin, parts = sample.scans[0].origin, sorted(set(known[sample.id]))
        if not parts:
            yield Problem(origin, f"sample {sample.id} has no {column}", "Fill it in")
        elif len(parts) > 1:
            what = f"the rows of sample {sample.id} differ in {column} ({', '.join(parts)})"
            yield Problem(origin, what, "Give them one value, so that it is in one test part")


def condition_problems(
    sheet: Sheet, samples: Sequence[Sample], column: str, wanted: Range | list[str], where: str
) -> Iterator[Problem]:
    """A range needs numbers, and a value that the sheet lacks is likely to be a slip."""
    if isinstance(wanted, Range):
        for sample in samples:
            for text in cells_of(sample, column):
                if number(text) is None and not is_unknown(text):
                    what = f"{column} is '{text}', but a range needs a number"
                    yield Problem(sample.scans[0].origin, what, "Correct the cell, or empty it")
        yield from comma_problems(sheet, samples, column)
        return
    written = sheet.written(column_key(column))
    written |= {text for sample in samples for text in cells_of(sample, column)}
    key = column_value_key(column_key(column))
    present = {"", *map(key, written)}
    for text in wanted:
        if key(text) not in present:
            remedy = suggest(text, written) if written else "Fill that column"
            yield Problem(where, f"no row of the sheet has the {column} '{text}'", remedy)


def comma_problems(sheet: Sheet, samples: Sequence[Sample], column: str) -> list[Problem]:
    """A number such as 1,200 is refused, unless the sheet shows that its commas mark decimals."""
    problems = []
    for sample in () if sheet.decimal_comma else samples:
        for text in cells_of(sample, column):
            if fault := doubtful_comma(column, text):
                problems.append(Problem(sample.scans[0].origin, *fault))
            elif "," in text and "." not in text and text.count(",") == 1 and number(text):
                return []
    return problems[:1]


def input_problems(
    sheet: Sheet, samples: Sequence[Sample], inputs: Sequence[str]
) -> Iterator[Problem]:
    """An input has one value for each sample, which can be read in one way."""
    for sample in samples:
        if column := next((name for name in sample.differing if name in inputs), None):
            what = f"the rows of sample {sample.id} differ in {column}"
            remedy = "Keep one, or give each eye and visit its own sample id"
            yield Problem(sample.scans[0].origin, what, remedy)
    for column in inputs:
        yield from comma_problems(sheet, samples, column)
    if sheet.decimal_comma:
        yield from islice(_point_problems(samples, inputs), 1)


def _point_problems(samples: Sequence[Sample], inputs: Sequence[str]) -> Iterator[Problem]:
    """Where commas mark decimals, 1.200 may be over a thousand."""
    cells = [(s, column, s.values.get(column, "")) for s in samples for column in inputs]
    if any("," in text and number(text) is not None for *_, text in cells):
        for sample, column, text in cells:
            if "." in text and doubtful_comma(column, text.replace(".", ",")):
                what = f"{column} is '{text}', which can be read two ways"
                remedy = f"Write {text.replace('.', ',')} or {text.replace('.', '')}"
                yield Problem(sample.scans[0].origin, what, remedy)


def covariate_flags(samples: Sequence[Sample], column: str) -> Iterator[Flag]:
    """A note on each sample with a word, such as `>90`, where the others have a number."""
    known = _known_cells(samples, column)
    for sample in samples:
        if not known[sample.id] and not all(map(is_unknown, cells_of(sample, column))):
            message = f"Its {column} is not a number, and counts as missing"
            yield Flag(sample.id, "not_a_number", "note", message)
