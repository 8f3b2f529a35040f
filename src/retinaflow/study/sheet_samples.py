"""From the rows of a sheet to samples: which rows are one sample's, and what they say together."""

from collections import defaultdict
from collections.abc import Iterator

from retinaflow.errors import Problem
from retinaflow.study.samples import Flag, Sample, Scan, SheetRules
from retinaflow.study.sheet_cells import (
    column_value_key,
    id_key,
    is_missing,
    number,
    person_keys,
    spellings,
    value_key,
)
from retinaflow.study.sheet_row import Row


def by_sample(rows: list[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.cells.get("sample", "")].append(row)
    return groups


def unify_sample_ids(rows: list[Row], slot: str | None) -> None:
    """Make `S1` and `s1` one sample, unless each has a file of its own for one layer or time."""
    by_key = defaultdict(list)
    for row in (row for row in rows if "sample" in row.cells):
        by_key[id_key(row.cells["sample"])].append(row)
    for group in by_key.values():
        names = [row.cells["sample"] for row in group]
        if len(set(names)) == 1:
            continue
        slots = {value_key(row.cells.get(slot or "", "")) for row in group}
        if len(slots) == len(group):
            usual = spellings(names, id_key)[names[0]]
            for row in group:
                row.cells["sample"] = usual


def sample_of(name: str, rows: list[Row], rules: SheetRules, layers: tuple[str, ...]) -> Sample:
    def position(row: Row) -> tuple[float, str]:
        slot = row.cells.get(rules.slot or "", "")
        rank = layers.index(slot) if slot in layers else number(slot) or 0
        return rank, row.cells.get("path", "")

    rows = sorted(rows, key=position)
    written = defaultdict(list)
    descriptions = [other for row in rows for other in row.described_by]
    for row in rows + descriptions:
        for column, text in row.cells.items():
            written[column].append(text)
    written["sample"] = [name]
    values, differing = {}, {}
    for column, texts in written.items():
        if len(set(texts)) > 1:
            texts = [text for text in texts if not is_missing(text)] or texts[:1]
            key = str if column == "path" else column_value_key(column)
            if len(set(map(key, texts))) > 1:
                differing[column] = tuple(texts)
                continue
        values[column] = texts[0]
    scans = tuple(
        Scan(
            row.cells.get("path", ""),
            row.cells.get("layer", "") if layers else "",
            row.cells,
            row.origin,
        )
        for row in rows
    )
    if not rules.has_scans:
        scans = (Scan("", "", values, rows[0].origin),)
    patient, label, eye = (values.get(column, "") for column in ("patient", "label", "eye"))
    return Sample(name, scans, patient, label, eye, values, differing)


def similar_id_flags(samples: list[Sample]) -> Iterator[Flag]:
    """A warning for each sample whose patient may be in the sheet under a second id."""
    keys = person_keys(sample.patient for sample in samples if sample.patient)
    ids = defaultdict(list)
    for patient, key in keys.items():
        ids[key].append(patient)
    message = (
        "Its patient id differs from another only in punctuation or leading zeros; "
        "the two count as one patient and share a fold"
    )
    for sample in samples:
        if sample.patient and len(ids[keys[sample.patient]]) > 1:
            yield Flag(sample.id, "similar_patient_id", "warning", message)


def row_problems(name: str, rows: list[Row], rules: SheetRules) -> Iterator[Problem]:
    """The faults of one sample's rows, alone and against each other."""
    path = ["path"] if rules.has_scans else []
    needed = ["sample", *path, *rules.required, *filter(None, [rules.slot])]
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
            if is_missing(cells.get(column, "")):
                continue
            if (other := first.setdefault(column, row)) is not row:
                here, there = cells[column], other.cells[column]
                if here != there:
                    what = f"sample '{name}' has {column} '{here}', but '{there}' in {other.origin}"
                    yield Problem(
                        row.origin, what, "Correct it, or give each eye its own sample id"
                    )
        slot = cells[rules.slot] if rules.slot else ""
        if rules.has_scans and (other := slots.setdefault(slot, row)) is not row:
            within = f" for {rules.slot} {slot}" if slot else ""
            files = f"'{other.cells['path']}' ({other.origin}) and '{cells['path']}'"
            remedy = "Keep one, or give each eye and visit its own sample id"
            yield Problem(row.origin, f"sample '{name}' is there twice{within}: {files}", remedy)
