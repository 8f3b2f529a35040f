"""Several sheets of the same eyes as one: their samples matched by patient, eye and visit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from math import inf
from typing import NamedTuple

from retinaflow.errors import InputError, Problem
from retinaflow.study.samples import Flag, Sample, Scan, id_column
from retinaflow.study.sheet import Sheet
from retinaflow.study.sheet_cells import id_key, is_missing, is_unknown, person_keys, value_key
from retinaflow.study.sheet_dates import iso_dates
from retinaflow.study.sheet_row import Row

Links = dict[str, dict[str, str]]  # by source: each fused sample's id there


class _Occasion(NamedTuple):
    """What a patient's samples are matched by. An empty eye, visit or date fits any."""

    eye: str
    visit: str
    date: str
    day: int | None  # the date's ordinal, if it could be read

    def days_after(self, other: "_Occasion") -> float:
        if self.day is not None and other.day is not None:
            return self.day - other.day
        return 0 if _agree(self.date, other.date) else inf

    def fits(self, other: "_Occasion", within_days: int) -> bool:
        is_near = abs(self.days_after(other)) <= within_days
        return is_near and _agree(self.eye, other.eye) and _agree(self.visit, other.visit)

    def distance(self, other: "_Occasion") -> tuple[float, bool, bool]:
        """Of two that are equally far, the earlier is nearer: it cannot know what came after."""
        days = self.days_after(other)
        return abs(days), days > 0, not _agree(self.date, other.date)


class _Entry(NamedTuple):
    """A source's sample."""

    sample: Sample
    usable: bool
    person: str
    occasion: _Occasion


_Group = dict[str, _Entry]  # by source, the leading one first


def fuse_sheets(parts: Mapping[str, Sheet], within_days: int) -> Sheet:
    """The samples that every source has. Those that only some have are `absent`, and flagged.

    Samples are those of the leading source: the first with scans, or else the table with the most
    rows a patient. A row of a table may serve several of them, as a patient's serves both eyes; a
    scan serves one. Dates may lie `within_days` apart. Faults are returned in `problems`.
    """
    names = " + ".join(dict.fromkeys(part.name for part in parts.values()))
    columns = tuple(dict.fromkeys(column for part in parts.values() for column in part.columns))
    sheet = Sheet(names, columns=columns, parts=dict(parts))
    sheet.decimal_comma = all(part.decimal_comma for part in parts.values())
    try:
        entries = _entries(parts)
    except InputError as error:
        return replace(sheet, problems=error.problems)
    leader = max(parts, key=lambda name: _fineness(parts[name]))
    groups = [{leader: entry} for entry in entries[leader]]
    for name in (name for name in parts if name != leader):
        sheet.problems += _join(groups, name, entries[name], _has_scans(parts[name]), within_days)

    flags = defaultdict(list)
    for name, part in parts.items():
        for flag in part.flags:
            flags[name, flag.sample].append(flag)
    taken: set[str] = set()
    for group in groups:
        sample, occasion = _fused(group, taken), _occasion_of(group)
        taken.add(sample.id)
        sheet.problems += _label_problems(group)
        sheet.rows.append(Row(sample.scans[0].origin, sample.values))
        if lacking := [name for name in parts if name not in group or not group[name].usable]:
            near = f"within {within_days} days " if occasion.date else ""
            message = f"It has no usable sample {near}in {', '.join(lacking)}"
            sheet.flags.append(Flag(sample.id, "missing_source", "excluded", message))
            sheet.absent.append(sample)
        else:
            sheet.samples.append(sample)
            sheet.flags += [
                Flag(sample.id, flag.check, flag.severity, f"{name}: {flag.message}")
                for name, entry in group.items()
                for flag in flags[name, entry.sample.id]
            ]
            message = f"It is of another day, at most {within_days} days away"
            sheet.flags += [
                Flag(sample.id, "days_apart", "note", f"{name}: {message}")
                for name, entry in group.items()
                if entry.occasion.days_after(occasion)
            ]
    sheet.samples.sort(key=lambda sample: sample.id)
    if not sheet.samples and not sheet.problems:
        remedy = "Give them the same patient ids and eyes, and dates that are `within_days` apart"
        sheet.problems.append(Problem(names, "no sample is in every source", remedy))
    sheet.problems = list(dict.fromkeys(sheet.problems))
    return sheet


def links_of(samples: list[Sample], sources: Mapping[str, object]) -> Links:
    return {name: {s.id: s.values[id_column(name)] for s in samples} for name in sources}


def samples_by_source(sheet: Sheet) -> dict[str, list[Sample]]:
    """Each source's own samples that are part of a fused one. Empty for any other sheet."""
    matched = {
        name: set(ids.values()) for name, ids in links_of(sheet.samples, sheet.parts).items()
    }
    return {
        name: [sample for sample in part.samples if sample.id in matched[name]]
        for name, part in sheet.parts.items()
    }


def _has_scans(sheet: Sheet) -> bool:
    return any(scan.path for sample in sheet.samples for scan in sample.scans)


def _fineness(sheet: Sheet) -> float:
    if _has_scans(sheet):
        return float("inf")
    return len(sheet.samples) / max(len({s.patient or s.id for s in sheet.samples}), 1)


def _entries(parts: Mapping[str, Sheet]) -> dict[str, list[_Entry]]:
    listed = {name: [*part.samples, *part.absent] for name, part in parts.items()}
    people = person_keys(s.patient for own in listed.values() for s in own if s.patient)
    dated = {part.name for part in parts.values() if "date" in part.columns}
    entries: dict[str, list[_Entry]] = {}
    for name, part in parts.items():
        dates: dict[str, str] = {}
        texts = (sample.values.get("date", "") for sample in listed[name])
        # Within one file, dates agree as they are written, even if their order is in doubt.
        with suppress(InputError) if len(dated) == 1 else nullcontext():
            dates = iso_dates(texts, part.date_format, part.name)
        entries[name] = []
        for number, sample in enumerate(listed[name]):
            date, visit = (sample.values.get(column, "") for column in ("date", "visit"))
            day = datetime.fromisoformat(dates[date]).toordinal() if date in dates else None
            occasion = _Occasion(sample.eye, _known(visit), _known(dates.get(date, date)), day)
            person = people.get(sample.patient, f"of {id_key(sample.id)}")
            entries[name].append(_Entry(sample, number < len(part.samples), person, occasion))
    return entries


def _known(text: str) -> str:
    return "" if is_unknown(text) else value_key(text)


def _agree(first: str, second: str) -> bool:
    return first == second or not (first and second)


def _occasion_of(group: _Group) -> _Occasion:
    """Each part of it from the first source that knows it."""
    known = [entry.occasion for entry in group.values()]
    dated = next((each for each in known if each.date), known[0])
    eye, visit = max(each.eye for each in known), max(each.visit for each in known)
    return dated._replace(eye=eye, visit=visit)


def _is_nearest(entry: _Entry, occasion: _Occasion, visits: list[_Occasion], days: int) -> bool:
    """Whether none of that eye's `visits` has a better claim to the entry."""
    own = entry.occasion
    rivals = (visit for visit in visits if visit.eye == occasion.eye and own.fits(visit, days))
    return all(own.distance(occasion) <= own.distance(rival) for rival in rivals)


def _join(
    groups: list[_Group], source: str, entries: list[_Entry], has_scans: bool, within_days: int
) -> Iterator[Problem]:
    """Add to each group its entry of the source. An entry that fits none starts a group."""
    by_person, visits = defaultdict(list), defaultdict(list)
    for entry in entries:
        by_person[entry.person].append(entry)
    firsts = [next(iter(group.values())) for group in groups]
    occasions = list(map(_occasion_of, groups))
    for first, occasion in zip(firsts, occasions, strict=True):
        visits[first.person].append(occasion)
    named = {(first.person, id_key(first.sample.id)) for first in firsts}
    uses: Counter[str] = Counter()
    matched = set()  # with those that were passed over for a nearer one
    for group, first, occasion in zip(groups, firsts, occasions, strict=True):
        fitting = [e for e in by_person[first.person] if e.occasion.fits(occasion, within_days)]
        # Equal ids settle it, as with several B-scans of one eye. Then no other may take it.
        found = [e for e in fitting if id_key(e.sample.id) == id_key(first.sample.id)] or [
            e
            for e in fitting
            if (e.person, id_key(e.sample.id)) not in named
            and _is_nearest(e, occasion, visits[e.person], within_days)
        ]
        found = [entry for entry in found if entry.usable] or found[:1]
        if not found:
            continue
        matched |= {entry.sample.id for entry in found}
        least = min(entry.occasion.distance(occasion) for entry in found)
        found = [entry for entry in found if entry.occasion.distance(occasion) == least]
        group[source] = found[0]
        uses[found[0].sample.id] += 1
        remedy = "Give both sheets an `eye` and a `date` or `visit`, or the same sample ids"
        if len(found) > 1 and first.usable:
            what = (
                f"sample {first.sample.id} fits both {found[0].sample.id} and {found[1].sample.id}"
            )
            yield Problem(first.sample.scans[0].origin, f"{what} of {source}", remedy)
        elif has_scans and found[0].usable and uses[found[0].sample.id] > 1:
            what = f"the scan {found[0].sample.id} of {source} fits several samples"
            yield Problem(found[0].sample.scans[0].origin, what, remedy)
    groups += [{source: entry} for entry in entries if entry.sample.id not in matched]


def _fused(group: _Group, taken: set[str]) -> Sample:
    """With the cells of all sources. Where they differ, the leading one's count."""
    source, first = next((name, entry.sample) for name, entry in group.items())
    name = f"{first.id} in {source}" if first.id in taken else first.id
    values: dict[str, str] = {}
    differing: dict[str, tuple[str, ...]] = {}
    for study, entry in reversed(list(group.items())):
        cells = entry.sample.values
        values |= {k: text for k, text in cells.items() if not (k in values and is_missing(text))}
        values[id_column(study)] = entry.sample.id
        differing |= entry.sample.differing
    values["sample"] = name
    patient, label, eye = (values.get(column, "") for column in ("patient", "label", "eye"))
    scan = Scan("", "", values, first.scans[0].origin)
    return Sample(name, (scan,), patient, label, eye, values, differing)


def _label_problems(group: _Group) -> Iterator[Problem]:
    labelled = [e.sample for e in group.values() if e.usable and not is_missing(e.sample.label)]
    for other in labelled[1:]:
        if value_key(other.label) != value_key((first := labelled[0]).label):
            what = (
                f"sample {first.id} has the label '{first.label}', but '{other.label}' in "
                f"{other.scans[0].origin}"
            )
            remedy = "Correct one, translate its words with `labels`, or leave one sheet unlabelled"
            yield Problem(first.scans[0].origin, what, remedy)
