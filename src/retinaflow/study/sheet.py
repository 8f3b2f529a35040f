"""A sample sheet, resolved to samples and their files, with every fault found in one pass."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.io.tables import column_key, same_text
from retinaflow.study.samples import Flag, Sample, Scan, SheetRules
from retinaflow.study.sheet_cells import is_unknown, number, spellings
from retinaflow.study.sheet_rows import Row, Rows
from retinaflow.study.sheet_source import SheetSource, translation

__all__ = ["ONLY_LAYER", "Sheet", "SheetSource", "column_key", "number", "read_sheet", "same_text"]

ONLY_LAYER = "image"

_COMMA_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_WHOLE_MINUTES = re.compile(r"\d+:\d\d:00")


@dataclass
class Sheet:
    """`flags` name the samples that have no file or are of another visit; `samples` omits them.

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
    sheet = Sheet(source.samples, unmatched=table.unmatched)
    added = ["sample", "layer"] if rules.slot == "layer" else ["sample"]
    sheet.columns = tuple(dict.fromkeys([*added, *table.columns]))

    everyone = table.rows + table.fileless
    _unify(everyone, "patient", {})
    sheet.problems += _translate_labels(everyone, source)
    named = "sample" in [*table.columns, *table.fields]
    if not named:
        _name_samples(everyone)

    left_out = _without_files(sheet, table)
    rows = _of_layers(sheet, table.rows, source, rules, left_out)
    if table.dated:
        rows = _of_visits(sheet, rows, source, left_out)
    for column in rules.numbers:
        sheet.problems += _read_numbers(rows, column, table)
    _find_files(rows, rules, table)

    groups = _by_sample(rows)
    for name, group in groups.items():
        if name:
            sheet.samples.append(_sample(name, group, rules, sheet.layers))
        if name not in exclude:
            sheet.problems += _problems(name, group, rules)
    written = _by_sample(everyone)
    seen = {(sample.patient, sample.eye) for sample in sheet.samples if sample.patient}
    for name in sorted(left_out.keys() - groups.keys() - {""}):
        absent = _sample(name, written[name], rules, ())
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
    sheet.problems = list(dict.fromkeys(sheet.problems))
    return sheet


def _by_sample(rows: list[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.cells.get("sample", "")].append(row)
    return groups


def _unify(rows: list[Row], column: str, ours_for: dict[str, str]) -> set[str]:
    """Give a column one spelling of each word, ours if we have one. Returns the words as found."""
    rows = [row for row in rows if column in row.cells]
    usual = spellings(row.cells[column] for row in rows)
    final = {text: ours_for.get(same_text(text), spelt) for text, spelt in usual.items()}
    for row in rows:
        row.cells[column] = final[row.cells[column]]
    return set(usual.values())


def _translate_labels(rows: list[Row], source: SheetSource) -> Iterator[Problem]:
    ours_for = translation(source.labels)
    found = _unify(rows, "label", ours_for)
    if ours_for and not ours_for.keys() & map(same_text, found):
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
    """List the rows that a pattern found no file for. Returns (check, message) by sample."""
    left_out = {}
    origins = {row.origin for row in table.rows}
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


def _read_numbers(rows: list[Row], column: str, table: Rows) -> Iterator[Problem]:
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
        elif table.table.separator != ";" and _COMMA_OR_THOUSANDS.fullmatch(text):
            remedy = f"Write {text.replace(',', '.')} or {text.replace(',', '')}"
            row.faults.append((f"{column} is '{text}', which can be read two ways", remedy))


def _find_files(rows: list[Row], rules: SheetRules, table: Rows) -> None:
    columns = {"path", *rules.files} - ({"path"} if table.pattern else set())
    for column in sorted(columns):
        for row in (row for row in rows if column in row.cells):
            row.cells[column], exists = table.folder.locate(row.cells[column])
            if not exists:
                remedy = "Give its path from the sheet's folder, or list the sample in `exclude`"
                row.faults.append((f"there is no file '{row.cells[column]}'", remedy))


def _sample(name: str, rows: list[Row], rules: SheetRules, layers: tuple[str, ...]) -> Sample:
    def position(row: Row) -> tuple[float, str]:
        slot = row.cells.get(rules.slot or "", "")
        rank = layers.index(slot) if slot in layers else number(slot) or 0
        return rank, row.cells.get("path", "")

    rows = sorted(rows, key=position)
    agreed: dict[str, str] = {}
    disputed = set()
    for row in rows:
        for column, text in row.cells.items():
            first = agreed.setdefault(column, text)
            if first != text and (column == "path" or same_text(first) != same_text(text)):
                disputed.add(column)
    values = {column: text for column, text in agreed.items() if column not in disputed}
    scans = tuple(
        Scan(
            row.cells.get("path", ""),
            row.cells.get("layer", "") if layers else "",
            row.cells,
            row.origin,
        )
        for row in rows
    )
    patient, label, eye = (values.get(column, "") for column in ("patient", "label", "eye"))
    return Sample(name, scans, patient, label, eye, values)


def _problems(name: str, rows: list[Row], rules: SheetRules) -> Iterator[Problem]:
    """The faults of one sample's rows, alone and against each other."""
    needed = ["sample", "path", *rules.required, *filter(None, [rules.slot])]
    first: dict[str, Row] = {}
    slots: dict[str, Row] = {}
    for row in rows:
        cells = row.cells
        for what, remedy in row.faults:
            yield Problem(row.origin, what, remedy)
        if empty := [column for column in dict.fromkeys(needed) if column not in cells]:
            if not row.faults:
                yield Problem(row.origin, f"has no {empty[0]}", "Fill it in, or delete the row")
            continue
        for column in ("patient", "label", "eye"):
            if column in cells and (other := first.setdefault(column, row)) is not row:
                here, there = cells[column], other.cells[column]
                if here != there:
                    what = f"sample '{name}' has {column} '{here}', but '{there}' in {other.origin}"
                    yield Problem(
                        row.origin, what, "Correct it, or give each eye its own sample id"
                    )
        slot = cells[rules.slot] if rules.slot else ""
        if (other := slots.setdefault(slot, row)) is not row:
            within = f" for {rules.slot} {slot}" if slot else ""
            files = f"'{other.cells['path']}' ({other.origin}) and '{cells['path']}'"
            remedy = "Keep one, or give each eye and visit its own sample id"
            yield Problem(row.origin, f"sample '{name}' is there twice{within}: {files}", remedy)
