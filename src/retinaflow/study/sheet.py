"""A sample sheet, resolved to samples and their files, with every fault found in one pass."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.io.tables import column_key, same_text
from retinaflow.study.samples import Flag, Sample, SheetRules
from retinaflow.study.sheet_cells import (
    column_value_key,
    doubtful_comma,
    is_unknown,
    match_ids,
    number,
    spellings,
    value_key,
)
from retinaflow.study.sheet_row import Row
from retinaflow.study.sheet_rows import Rows
from retinaflow.study.sheet_samples import (
    by_sample,
    row_problems,
    sample_of,
    similar_id_flags,
    unify_sample_ids,
)
from retinaflow.study.sheet_source import SheetSource, translation

__all__ = ["ONLY_LAYER", "Sheet", "SheetSource", "column_key", "number", "read_sheet", "same_text"]

ONLY_LAYER = "image"
BASELINE = "baseline"  # the one column whose cells name other samples

_WHOLE_MINUTES = re.compile(r"\d+:\d\d:00")


@dataclass
class Sheet:
    """`samples` omits those that `flags` exclude, for having no file or being of another visit.

    `absent` holds what the sheet says of those that were wanted, but have nothing to measure.
    """

    name: str
    samples: list[Sample] = field(default_factory=list)
    layers: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    flags: list[Flag] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    absent: list[Sample] = field(default_factory=list)
    excluded: dict[str, str] = field(default_factory=dict)  # the id of each name in `exclude`
    rows: list[Row] = field(default_factory=list)  # all of them, used or not
    decimal_comma: bool = False  # known from semicolons between the cells
    date_format: str | None = None
    parts: dict[str, "Sheet"] = field(default_factory=dict)  # of a fusion: each source's own

    def written(self, column: str) -> set[str]:
        """The different cells of a column, in any row."""
        rows = (each for row in self.rows for each in (row, *row.described_by))
        return {row.cells[column] for row in rows if column in row.cells}


def read_sheet(
    source: SheetSource, rules: SheetRules, base: Path = Path(), *, exclude: Collection[str] = ()
) -> Sheet:
    """Read the sheet at `base / source.samples`. Faults are returned in `problems`, never raised.

    Samples in `exclude` are returned whatever is wrong with them, even with no scan at all.
    """
    try:
        table = Rows(source, rules, base)
    except InputError as error:
        return Sheet(source.samples, problems=error.problems)
    sheet = Sheet(source.samples, unmatched=table.unmatched, decimal_comma=table.separator == ";")
    sheet.date_format = source.date_format
    added = ["sample", "layer"] if rules.slot == "layer" else ["sample"]
    sheet.columns = tuple(dict.fromkeys([*added, *table.columns]))

    sheet.rows = table.rows + table.fileless
    _empty_unknown_cells(sheet.rows, ["patient", "path", *rules.files, *rules.texts])
    _unify(sheet.rows, "patient", {})
    sheet.problems += _translate_labels(sheet.rows, source)
    if "sample" in [*table.columns, *table.fields]:
        unify_sample_ids(table.rows, rules.slot)
    else:
        _name_samples(sheet.rows)
    written = by_sample(sheet.rows)
    sheet.excluded = match_ids(exclude, written.keys() - {""})
    exclude = set(sheet.excluded.values())
    if BASELINE in rules.texts:
        _spell_as_ids(sheet.rows, BASELINE, written.keys())

    left_out = _without_files(sheet, table)
    rows = _of_layers(sheet, table.rows, source, rules, left_out)
    if table.dated:
        rows = _of_visits(sheet, rows, source, left_out)
    for column in rules.numbers:
        sheet.problems += _read_numbers(rows, column, sheet.decimal_comma)
    if rules.has_scans:
        _find_files(rows, rules, table)

    groups = by_sample(rows)
    for name, group in groups.items():
        if name:
            sheet.samples.append(sample_of(name, group, rules, sheet.layers))
        if name not in exclude:
            sheet.problems += row_problems(name, group, rules)
    seen = {(sample.patient, sample.eye) for sample in sheet.samples if sample.patient}
    for name in sorted(left_out.keys() - groups.keys() - {""}):
        absent = sample_of(name, written[name], rules, ())
        stood_in_for = source.visits in ("first", "last") and (absent.patient, absent.eye) in seen
        if left_out[name][0] != "other_visit" and not stood_in_for:
            sheet.absent.append(absent)
        if name in exclude:
            sheet.samples.append(Sample(name, ()))
        else:
            sheet.flags.append(Flag(name, left_out[name][0], "excluded", left_out[name][1]))
    for row in (row for row in table.fileless if row.cells.get("sample") not in exclude):
        sheet.problems += [Problem(row.origin, *fault) for fault in row.faults]
    sheet.samples.sort(key=lambda sample: sample.id)
    sheet.flags += similar_id_flags([s for s in sheet.samples if s.id not in exclude])
    sheet.problems = list(dict.fromkeys(sheet.problems))
    return sheet


def _empty_unknown_cells(rows: list[Row], columns: list[str]) -> None:
    for row in rows:
        for column in columns:
            if column in row.cells and is_unknown(row.cells[column]):
                del row.cells[column]


def _spell_as_ids(rows: list[Row], column: str, ids: Collection[str]) -> None:
    rows = [row for row in rows if column in row.cells]
    named = match_ids((row.cells[column] for row in rows), ids)
    for row in rows:
        row.cells[column] = named.get(row.cells[column], row.cells[column])


def _unify(rows: list[Row], column: str, ours_for: dict[str, str]) -> set[str]:
    """Give a column one spelling of each word, ours if we have one. Returns the words as found."""
    rows = [row for row in rows if column in row.cells]
    usual = spellings((row.cells[column] for row in rows), column_value_key(column))
    final = {text: ours_for.get(value_key(text), spelt) for text, spelt in usual.items()}
    for row in rows:
        row.cells[column] = final[row.cells[column]]
    return set(usual.values())


def _translate_labels(rows: list[Row], source: SheetSource) -> Iterator[Problem]:
    ours_for = translation(source.labels)
    found = _unify(rows, "label", ours_for)
    if ours_for and not ours_for.keys() & map(value_key, found):
        what = (
            f"has none of the words in `labels`, only {', '.join(sorted(found)[:12]) or 'blanks'}"
        )
        yield Problem(source.samples, what, "Write labels: {STUDY'S LABEL: [THIS SHEET'S WORDS]}")


def _name_samples(rows: list[Row]) -> None:
    for row in rows:
        if "patient" in row.cells:
            parts = (row.cells.get(column) for column in ("patient", "eye", "date"))
            row.cells["sample"] = "_".join(filter(None, parts))


def _without_files(sheet: Sheet, table: Rows) -> dict[str, tuple[str, str]]:
    """List the rows that have no file. Returns (check, message) by sample."""
    left_out = {}
    origins = {each.origin for row in table.rows for each in (row, *row.described_by)}
    for row in table.fileless:
        if row.origin in origins and "label" not in row.cells:
            continue  # the other eye of a patient, neither scanned nor diagnosed
        name = row.cells.get("sample", "")
        sheet.unmatched.append(f"{row.origin}: no file matches {name or 'this row'}")
        left_out[name] = ("no_file", "No file matches its row of the sheet")
    return left_out


def _of_layers(
    sheet: Sheet,
    rows: list[Row],
    source: SheetSource,
    rules: SheetRules,
    left_out: dict[str, tuple[str, str]],
) -> list[Row]:
    """Settle the sheet's layers, and keep the rows that are of them."""
    if rules.slot != "layer":
        if source.layers:
            sheet.problems.append(
                Problem(sheet.name, "this method has no layers", "Remove `layers`")
            )
        return rows
    ours_for = translation(source.layers)
    listed = tuple(dict.fromkeys(ours_for.values()))
    # Among labelled eyes, a forgotten layer would become one that all the others lack.
    layered, labelled = (any(name in row.cells for row in rows) for name in ("layer", "label"))
    if not (layered and labelled):
        default = next(iter(ours_for)) if listed and not layered else ONLY_LAYER
        for row in rows:
            row.cells.setdefault("layer", default)
    found = _unify(rows, "layer", ours_for)
    sheet.layers = listed or tuple(sorted(found))
    present = {row.cells.get("layer") for row in rows}
    for layer in (layer for layer in listed if layer not in present):
        remedy = "Spell it in `layers` as the files' names do"
        remedy = suggest(layer, found) if found and not source.path else remedy
        sheet.problems.append(Problem(sheet.name, f"no file is of the layer '{layer}'", remedy))
    kept = []
    for row in rows:
        if row.cells.get("layer") in (*sheet.layers, None):
            kept.append(row)
        else:
            left_out[row.cells.get("sample", "")] = ("missing_layer", "It has none of the layers")
    return kept


def _of_visits(
    sheet: Sheet, rows: list[Row], source: SheetSource, left_out: dict[str, tuple[str, str]]
) -> list[Row]:
    """Keep the visits that the config asks for."""
    if source.visits == "all":
        return rows
    eyes = defaultdict(list)
    for row in rows:
        cells = row.cells
        eyes[cells.get("patient", cells.get("sample")), cells.get("eye")].append(row)
    kept = []
    for group in eyes.values():
        dates = sorted({row.cells.get("date", "") for row in group})
        if len(dates) > 1 and not source.visits:
            what = f"this eye has several visits ({', '.join(dates)})"
            remedy = "Say which to use with visits: first, last or all"
            sheet.problems.append(Problem(group[0].origin, what, remedy))
            return rows
        chosen = dates[-1 if source.visits == "last" else 0]
        for row in group:
            if len(dates) > 1 and "date" not in row.cells:
                row.faults.append(("has no date, but its eye has several visits", "Fill it in"))
            if row.cells.get("date", chosen) == chosen:
                kept.append(row)
            else:
                message = f"Not the {source.visits} visit of this eye"
                left_out[row.cells.get("sample", "")] = ("other_visit", message)
    return kept


def _read_numbers(rows: list[Row], column: str, decimal_comma: bool) -> Iterator[Problem]:
    rows = [row for row in rows if column in row.cells]
    clocks = [row for row in rows if ":" in row.cells[column]]
    if clocks and all(_WHOLE_MINUTES.fullmatch(row.cells[column]) for row in clocks):
        what = (
            f"{column} is '{clocks[0].cells[column]}': a spreadsheet may have taken m:ss for h:mm"
        )
        yield Problem(clocks[0].origin, what, "Give the times in seconds")
    for row in rows:
        text = row.cells[column]
        value = number(text)
        row.put(column, None if value is None else f"{value:.15g}")
        if value is None and not is_unknown(text):
            row.faults.append((f"{column} is '{text}', not a number", "Write it without a unit"))
        elif not decimal_comma and (fault := doubtful_comma(column, text)):
            row.faults.append(fault)


def _find_files(rows: list[Row], rules: SheetRules, table: Rows) -> None:
    columns = {"path", *rules.files} - ({"path"} if table.pattern else set())
    for column in sorted(columns):
        for row in (row for row in rows if column in row.cells):
            if column != "path" and row.cells[column].casefold() in rules.keywords:
                row.cells[column] = row.cells[column].casefold()
                continue
            row.cells[column], exists = table.folder.locate(row.cells[column])
            if not exists:
                remedy = "Give its path from the sheet's folder, or list the sample in `exclude`"
                row.faults.append((f"there is no file '{row.cells[column]}'", remedy))
