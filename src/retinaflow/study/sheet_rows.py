"""From a user's table to one row per file, under our names for the columns."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.io.tables import Table, read_tables, several_tabs
from retinaflow.study.samples import SheetRules
from retinaflow.study.sheet_cells import eye, id_key, is_missing, is_unknown, value_key
from retinaflow.study.sheet_dates import date_readings, iso_dates
from retinaflow.study.sheet_files import Fields, Folder, Pattern
from retinaflow.study.sheet_row import Row, describe_files
from retinaflow.study.sheet_source import SheetSource, translation

TAB = "tab"  # the column that holds the name of a row's tab, where `tabs` lists them


class Rows:
    """A sheet's rows, with eyes as OD and OS. Raises InputError if they cannot be made out at all.

    `rows` stand for one file each. `fileless` are the rows for which there is none.
    """

    def __init__(self, source: SheetSource, rules: SheetRules, base: Path) -> None:
        self.source, self.rules = source, rules
        self.pattern = Pattern(source.path) if source.path and rules.has_scans else None
        self.fields = self.pattern.fields if self.pattern else ()
        path = base / Path(source.samples.replace("\\", "/")).expanduser()
        self.folder = Folder(path.parent)
        tables = self._read_tables(path)
        self.separator = tables[0].separator
        self.columns = self._columns([name for table in tables for name in table.columns])

        self.unmatched: list[str] = []
        self.fileless: list[Row] = []
        self.rows = [row for table in tables for row in _renamed(table, source)]
        # A sheet that names its samples may hold anything in a column called date.
        self.dated = "date" in self.fields or (
            "date" in self.columns
            and ("sample" not in self.columns or source.visits in ("first", "last"))
        )
        if self.dated:
            self._read_dates()
        if rules.has_scans:
            self._join_rows()
        if self.pattern:
            self._join_files(self.pattern)

    def _read_tables(self, path: Path) -> list[Table]:
        source = self.source
        expected = {"sample", "patient", "label", "path", *self.fields, *self.rules.required}
        tables = read_tables(
            path,
            expected | _headers(source),
            lambda headers: not self._column_problems(headers, ""),
            source.tabs,
        )
        if len(tables) > 1 and not source.tabs:
            names = ", ".join(f'"{table.tab}"' for table in tables)
            remedy = f"Name the one or more to read in the config, as in tabs: [{names}]"
            raise several_tabs(source.samples, tables, remedy)
        problems = []
        for table in tables:
            problems += self._column_problems(table.columns, _place(table, source))
        if problems:
            raise InputError(*problems)
        return tables

    def _columns(self, headers: Sequence[str]) -> list[str]:
        """The user's headers, and the columns that the config makes of them."""
        columns = [*headers, *self.source.columns, *([TAB] if self.source.tabs else [])]
        if any(isinstance(header, dict) for header in self.source.columns.values()):
            columns.append("eye")
        return list(dict.fromkeys(columns))

    def _column_problems(self, headers: Sequence[str], name: str) -> list[Problem]:
        rules, columns = self.rules, self._columns(headers)
        present = [*headers, TAB] if self.source.tabs else headers
        problems = [
            Problem(name, f"has no column '{header}'", suggest(header, headers))
            for header in sorted(_headers(self.source).difference(present))
        ]
        known = {*columns, *self.fields, *(["path"] if self.pattern else [])}
        needed = [*(["path"] if rules.has_scans else []), *rules.required, *rules.inputs]
        if "patient" not in known:
            needed.insert(0, "sample")
        if rules.slot and (rules.slot != "layer" or len(self.source.layers or ()) > 1):
            needed.append(rules.slot)
        if self.source.visits in ("first", "last"):
            needed.append("date")
        if self.source.labels:
            needed.append("label")
        for column in dict.fromkeys(needed):
            if column not in known:
                what = f"has no column '{column}' among {', '.join(headers[:12])}"
                remedy = f"Add it, or name it in the config with columns: {{{column}: HEADER}}"
                if column == "path":
                    remedy += ', or give a pattern such as path: "images/{sample}.png"'
                problems.append(Problem(name, what, remedy))
        if self.pattern and not set(self.fields) & set(columns) - {"layer", "eye"}:
            what = f"no field of the pattern '{self.source.path}' ties a file to a row"
            remedy = "Put a column of the sheet in it, such as {sample} or {patient}"
            problems.append(Problem(name, what, remedy))
        return problems

    def _join_rows(self) -> None:
        """Let the rows that name no file describe those that do."""
        rules, by_eye = self.rules, isinstance(self.source.columns.get("path"), dict)
        ties = [name for name in self.fields if name in self.columns] if self.pattern else ["path"]
        is_blank = is_missing if self.pattern else is_unknown  # a folder may be the grade `none`
        files, others, incomplete = [], [], []
        for row in self.rows:
            if not any(is_blank(row.cells.get(name, "")) for name in ties):
                files.append(row)
            elif is_unknown(row.cells.get(rules.slot or "", "")):
                others.append(row)
            else:  # it stands for a file, which it fails to name
                incomplete.append(row)
        single = {"sample", "patient", "label", "eye", "path", *filter(None, [rules.slot])}
        single |= {*rules.files, *rules.numbers, *rules.texts}
        unused = describe_files(files, others, single)
        if self.pattern:
            self.rows = files + incomplete + unused
        elif by_eye:
            self.rows, self.fileless = files, incomplete + unused
        elif len(unused) < len(others):  # in such a table, some patients were never scanned
            self.rows, self.fileless = files + incomplete, unused
        else:
            self.rows = files + incomplete + unused

    def _read_dates(self) -> None:
        rows = [row for row in self.rows if "date" in row.cells]
        texts = (row.cells["date"] for row in rows)
        dates = iso_dates(texts, self.source.date_format, self.source.samples)
        for row in rows:
            text = row.cells["date"]
            row.put("date", dates.get(text))
            if text not in dates and not is_unknown(text):
                row.faults.append((f"'{text}' is not a date", "Correct it, or give date_format"))

    def _join_files(self, pattern: Pattern) -> None:
        keys = [name for name in pattern.fields if name in self.columns]
        rows_by_key = defaultdict(list)
        for row in self.rows:
            rows_by_key[_key(row.cells, keys)].append(row)
        accepts = self._field_tests(keys)
        slashes = max(sum(text.count("/") for text in key) for key in rows_by_key)
        root = Path(self.folder.locate(pattern.folder)[0])
        readings = {
            name: pattern.readings(name, accepts) for name in pattern.candidates(root, slashes)
        }
        texts = (r["date"] for found in readings.values() for r in found if "date" in r)
        dates = iso_dates(texts, self.source.date_format, str(self.source.path))

        joined, used = [], set()
        for name, found in readings.items():
            fitting = [f for f in (_tidy(r, dates) for r in found) if _key(f, keys) in rows_by_key]
            if not fitting:
                self.unmatched.append(f"{pattern.folder}{name}: this file matches no row")
                continue
            fields = min(fitting, key=lambda fields: _vagueness(fields, accepts))
            faults = _ambiguity(name, fields, fitting, [*keys, "eye", "date"])
            used.add(key := _key(fields, keys))
            for row in rows_by_key[key]:
                cells = fields | row.cells | {"path": str(root / name)}
                joined.append(Row(row.origin, cells, row.faults + faults))
        if not joined:
            seen = f"'{pattern.folder}{next(iter(readings))}'" if readings else "none of that kind"
            what = f"no file fits both the pattern '{self.source.path}' and a row; found {seen}"
            remedy = "Write the pattern from the sheet's folder, and ids as the file names do"
            raise InputError(Problem(self.source.samples, what, remedy))
        self.fileless = [row for row in self.rows if _key(row.cells, keys) not in used]
        self.rows = joined
        self.columns = list(dict.fromkeys([*self.columns, *pattern.fields, "path"]))

    def _field_tests(self, keys: list[str]) -> dict[str, Callable[[str], object]]:
        def among(words: Collection[str], key: Callable[[str], str]) -> Callable[[str], bool]:
            return lambda text: key(text) in words

        tests: dict[str, Callable[[str], object]] = {
            name: among({_key(row.cells, [name])[0] for row in self.rows}, id_key) for name in keys
        }
        if self.source.layers and "layer" not in keys:
            tests["layer"] = among(translation(self.source.layers), value_key)
        form = self.source.date_format
        return tests | {"eye": eye, "date": lambda text: date_readings(text, form)}


def _headers(source: SheetSource) -> set[str]:
    """The user's headers that the config names."""
    return {
        header
        for given in source.columns.values()
        for header in (given.values() if isinstance(given, dict) else [given])
    }


def _place(table: Table, source: SheetSource) -> str:
    return f"{source.samples}, tab {table.tab}" if source.tabs else source.samples


def _renamed(table: Table, source: SheetSource) -> list[Row]:
    """Rows with our column names beside the user's. A row that speaks of both eyes becomes two."""
    by_eye = {name: given for name, given in source.columns.items() if isinstance(given, dict)}
    sides = sorted({side for given in by_eye.values() for side in given})
    rows = []
    for number, cells in table.rows.items():
        cells = {TAB: table.tab} | cells if source.tabs else cells
        row = Row(f"{_place(table, source)}, row {number}", dict(cells))
        for name, header in source.columns.items():
            if isinstance(header, str):
                row.put(name, cells.get(header))
        if written := row.cells.get("eye"):
            row.put("eye", eye(written))
            if not eye(written) and not is_unknown(written):
                row.faults.append((f"'{written}' is not an eye", "Write OD or OS, or nothing"))
        if not by_eye:
            rows.append(row)
            continue
        for side in [row.cells["eye"]] if "eye" in row.cells else sides:
            half = Row(row.origin, row.cells | {"eye": side}, list(row.faults))
            for name, headers in by_eye.items():
                half.put(name, cells.get(headers.get(side, "")))
            rows.append(half)
    return rows


def _key(cells: Fields, columns: list[str]) -> tuple[str, ...]:
    return tuple(id_key(cells.get(column, "")).replace("\\", "/") for column in columns)


def _tidy(fields: Fields, dates: dict[str, str]) -> Fields:
    if "eye" in fields:
        fields["eye"] = eye(fields["eye"]) or ""
    if "date" in fields:
        fields["date"] = dates[fields["date"]]
    return fields


def _vagueness(fields: Fields, tested: Collection[str]) -> int:
    """Low where known words explain much of a name, and free fields take little from the stars."""
    return sum(-len(text) if name in tested else len(text) for name, text in fields.items())


def _ambiguity(
    name: str, chosen: Fields, readings: list[Fields], columns: list[str]
) -> list[tuple[str, str]]:
    for other in readings:
        for column in columns:
            if column != "layer" and _key(other, [column]) != _key(chosen, [column]):
                what = f"the {column} in '{name}' could be {chosen[column]} or {other[column]}"
                return [(what, "Spell out more of the name in the pattern")]
    return []
