"""What comparing needs of a study's sheet and tasks. Planning builds it, so it imports little."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from retinaflow.errors import InputError
from retinaflow.study.cohort import Study, field_of_view
from retinaflow.study.columns import column_values, passes
from retinaflow.study.sheet import column_key
from retinaflow.study.sheet_cells import is_unknown
from retinaflow.study.sheet_dates import iso_dates
from retinaflow.study.tasks import Task

Cells = dict[str, str]  # of one column, by sample


class SampleFacts(NamedTuple):
    sample: str
    patient: str
    eye: str
    date: str  # as YYYY-MM-DD where it can be read, and else as written
    label: str
    day: str  # empty where the date cannot be read
    # Scans that differ in these cannot be taken for repeats or for a change.
    fov_mm: str
    device: str


@dataclass(frozen=True)
class Question:
    """What a task asks of the measurements."""

    task: str
    classes: Sequence[str]  # the reference first; none if the task is `against` a column
    ordered: bool
    against: str
    adjust_for: Sequence[str]
    by_patient: bool  # a patient's eyes are averaged
    alone: bool  # the task has no classifier
    levels: Cells  # the class, or the number, of each of its samples
    followed: Sequence[str]  # the samples that may be later visits of those, whatever their label


@dataclass(frozen=True)
class Cohort:
    method: str
    samples: Sequence[SampleFacts]
    covariates: Sequence[tuple[str, Cells]]  # with the columns that tasks are `against`
    inputs: Sequence[str]  # the sheet's columns that are the measurements, as a table's are
    questions: Sequence[Question]


def cohort_of(study: Study, inputs: Sequence[str], tasks: Sequence[Task]) -> Cohort:
    samples = sorted(study.samples, key=lambda sample: sample.id)
    written = {s.id: text for s in samples if not is_unknown(text := s.values.get("date", ""))}
    dates = _readable_dates(list(written.values()), study.settings.date_format)
    devices, facts = column_values(samples, "device"), []
    for s in samples:
        date, field = written.get(s.id, ""), field_of_view(s)
        day = dates.get(date, "").partition("T")[0]
        setup = f"{field:g}" if field else "", devices[s.id]
        facts.append(SampleFacts(s.id, s.patient, s.eye, day or date, s.label, day, *setup))
    named = [*study.settings.covariates, *filter(None, (t.settings.against for t in tasks))]
    names = list({column_key(name): name for name in named}.values())
    return Cohort(
        study.settings.method,
        facts,
        [(name, column_values(samples, name)) for name in names],
        inputs,
        [_question(study, task, names) for task in tasks],
    )


def _readable_dates(texts: list[str], date_format: str | None) -> dict[str, str]:
    """A sheet that names its samples may hold anything in `date`, so a doubt is no error here."""
    try:
        return iso_dates(texts, date_format, "")
    except InputError:
        return {}


def _question(study: Study, task: Task, columns: list[str]) -> Question:
    settings = task.settings
    spelling = {column_key(name): name for name in columns}
    against = spelling[column_key(settings.against)] if settings.against else ""
    wanted = study.settings.covariates if settings.adjust_for is None else settings.adjust_for
    adjust_for = dict.fromkeys(spelling[column_key(name)] for name in wanted)
    followed = [s for s in study.samples if "date" in s.values and passes(s, settings.where)]
    return Question(
        task.name,
        classes=list(task.classes if len(task.classes) == 2 else settings.classes),
        ordered=settings.ordered and len(task.classes) > 2,
        against=against,
        adjust_for=[name for name in adjust_for if name != against],
        by_patient=settings.unit == "patient",
        alone=not settings.classify,
        levels=column_values(task.samples, against) if against else task.class_of,
        followed=sorted(sample.id for sample in followed),
    )
