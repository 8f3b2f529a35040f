"""A study: settings and sheets resolved to samples and tasks, with all faults found together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Generic

from typing_extensions import TypeVar

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.grammar import counted
from retinaflow.study.columns import (
    cells_of,
    comma_problems,
    condition_problems,
    covariate_flags,
    input_problems,
    leave_out_problems,
    passes,
)
from retinaflow.study.overrides import PICTURE_KEYS, PictureSettings, override_problems
from retinaflow.study.reviews import Review, Reviews, as_reviewed
from retinaflow.study.samples import Flag, Sample, SheetRules
from retinaflow.study.settings import ApplySettings, Filter, StudySettings
from retinaflow.study.sheet import ONLY_LAYER, Sheet, column_key, number, read_sheet
from retinaflow.study.sheet_cells import is_quantity, value_key
from retinaflow.study.tasks import (
    Loss,
    OwnTask,
    Task,
    Where,
    adjustment_problems,
    against_problems,
    build_task,
    class_problems,
    sample_problems,
    shared_patients,
    wanted_tasks,
)

OwnSettings = TypeVar("OwnSettings", bound=StudySettings, default=StudySettings, covariant=True)


@dataclass(frozen=True)
class Study(Generic[OwnSettings]):
    name: str
    seed: int
    settings: OwnSettings
    sheet: Sheet
    samples: list[Sample]  # those to measure: not excluded, and with every layer
    flags: list[Flag]
    tasks: list[Task]  # those that fit a model
    applied: dict[str, Sheet]
    problems: list[Problem]
    reviews: dict[str, Review] = field(default_factory=dict)  # of rejected samples too
    # The tasks with classes of samples, or against a column, whether or not they fit a model.
    comparisons: list[Task] = field(default_factory=list)

    @property
    def all_tasks(self) -> list[Task]:
        return [*self.tasks, *(task for task in self.comparisons if not task.settings.classify)]

    @property
    def layers(self) -> list[str]:
        return list(self.sheet.layers)


def build_study(
    name: str,
    seed: int,
    settings: StudySettings,
    rules: SheetRules,
    own: OwnTask | None,
    where: Where,
    store: Reviews | None = None,
    sheet: Sheet | None = None,
) -> Study:
    """`sheet` is given where the settings name none, as a fusion's do not."""
    sheet = sheet or read_sheet(settings, with_common_columns(rules), exclude=settings.exclude)
    reasons = {sheet.excluded.get(name, name): why for name, why in settings.exclude.items()}
    settings = settings.model_copy(update={"exclude": reasons})
    samples, flags = _usable(sheet, settings, rules)
    reviews, outdated = store.match(samples) if store else ({}, [])
    flags += [*outdated, *(flag for name, each in reviews.items() for flag in each.flags(name))]
    samples = as_reviewed(samples, reviews)
    flags += [flag for column in settings.covariates for flag in covariate_flags(samples, column)]
    problems = [*sheet.problems, *override_problems(sheet.samples)]
    tasks, comparisons = [], []
    may_lack_tracings = own and not store  # `review` reads a study so, and is where they are drawn
    if sheet.samples:
        problems += _column_problems(settings, sheet, samples, where)
        for task_name, wanted in wanted_tasks(settings.tasks, samples, own).items():
            its_own = own if wanted.classify else None
            task = build_task(task_name, wanted, samples, its_own)
            task = replace(task, lost=_losses(task, sheet, flags, its_own))
            if not (its_own and may_lack_tracings):
                problems += _task_problems(
                    task, settings, sheet, its_own, partial(where, "tasks", task_name)
                )
            if wanted.classify:
                tasks.append(task)
            if not its_own:
                comparisons.append(task)
    if settings.apply and sheet.samples and not tasks and not may_lack_tracings:
        problems.append(Problem(where("apply"), "there is no model to apply", "Add a task"))
    return Study(
        name, seed, settings, sheet, samples, flags, tasks, {}, problems, reviews, comparisons
    )


def add_applied(study: Study, read: Callable[[ApplySettings], Sheet], where: Where) -> None:
    """Read the sheets of `apply` into the study. What they need may depend on its own sheet."""
    for name, entry in study.settings.apply.items():
        try:
            study.applied[name] = sheet = read(entry)
            study.problems.extend(
                _shared_id_problems(entry, sheet.samples, study.tasks, where("apply", name))
            )
        except InputError as error:
            study.problems.extend(error.problems)


def read_new_sheet(
    entry: ApplySettings,
    rules: SheetRules,
    layers: list[str],
    fov_mm: float | None,
    base: Path = Path(),
) -> Sheet:
    """A sheet to predict. Each sample that has a scan must have all of the model's layers."""
    if rules.slot == "layer" and not entry.layers and layers != [ONLY_LAYER]:
        entry = entry.model_copy(update={"layers": layers})
    sheet = read_sheet(entry, with_common_columns(rules), base)
    return fit_to_model(sheet, entry, rules, layers, fov_mm)


def fit_to_model(
    sheet: Sheet, entry: ApplySettings, rules: SheetRules, layers: list[str], fov_mm: float | None
) -> Sheet:
    """With the model's names for the layers, and its field of view where none is given."""
    problems = [*sheet.problems, *override_problems(sheet.samples)]
    problems += [
        Problem(sheet.name, f"sample {flag.sample} lacks every layer", "Add them, or delete it")
        for flag in sheet.flags
        if flag.check == "missing_layer"
    ]
    problems += input_problems(sheet, sheet.samples, rules.inputs)
    spelling = {value_key(layer): layer for layer in layers}
    samples = []
    for sample in sheet.samples:
        if rules.slot == "layer":
            by_layer = {spelling.get(value_key(scan.layer)): scan for scan in sample.scans}
            if missing := [layer for layer in layers if layer not in by_layer]:
                what = f"sample {sample.id} lacks {', '.join(missing)}, which the model needs"
                remedy = "Add the file, or give this sheet's names for the layers under `layers`"
                problems.append(Problem(sample.scans[0].origin, what, remedy))
                continue
            sample = replace(sample, scans=tuple(replace(by_layer[x], layer=x) for x in layers))
        if fov_mm and not entry.fov_mm and not field_of_view(sample):
            message = f"No `fov_mm` is given, so the study's {fov_mm:g} mm is assumed"
            sheet.flags.append(Flag(sample.id, "assumed_field", "warning", message))
        samples.append(with_defaults(sample, entry, entry.fov_mm or fov_mm))
    if problems or not samples:
        raise InputError(*problems or [Problem(sheet.name, "no row has a scan", "Check `path`")])
    return replace(sheet, samples=samples)


def for_measuring(sample: Sample, rules: SheetRules) -> Sample:
    """With only the cells that measuring reads, so that a new label measures nothing again."""
    read = {rules.slot, *rules.files, *rules.numbers, *rules.texts, *rules.inputs, *PICTURE_KEYS}
    scans = tuple(
        replace(scan, values={key: text for key, text in scan.values.items() if key in read})
        for scan in sample.scans
    )
    return Sample(
        sample.id, scans, eye=sample.eye if "eye" in read else "", drawings=sample.drawings
    )


def field_of_view(sample: Sample) -> float | None:
    return number(sample.scans[0].values.get("fov_mm", ""))


def fields_of_view(samples: list[Sample]) -> list[float]:
    return sorted({mm for sample in samples if (mm := field_of_view(sample))})


def with_common_columns(rules: SheetRules) -> SheetRules:
    numbers = tuple(dict.fromkeys((*rules.numbers, "fov_mm")))
    return replace(rules, numbers=numbers, texts=(*rules.texts, *PICTURE_KEYS))


def with_defaults(sample: Sample, pictures: PictureSettings, fov_mm: float | None) -> Sample:
    """With the study's keys as cells, where the sheet gives none."""
    cells = pictures.picture_cells() | ({} if fov_mm is None else {"fov_mm": str(fov_mm)})
    if not cells:
        return sample
    scans = (replace(scan, values=cells | scan.values) for scan in sample.scans)
    return replace(sample, scans=tuple(scans))


def _usable(
    sheet: Sheet, settings: StudySettings, rules: SheetRules
) -> tuple[list[Sample], list[Flag]]:
    samples, flags = [], list(sheet.flags)
    for sample in sheet.samples:
        present = {scan.layer for scan in sample.scans}
        missing = [layer for layer in sheet.layers if layer not in present]
        if sample.id in settings.exclude:
            flags.append(Flag(sample.id, "excluded", "excluded", settings.exclude[sample.id]))
        elif missing and rules.slot == "layer":
            flags.append(Flag(sample.id, "missing_layer", "excluded", f"No {', '.join(missing)}"))
        else:
            samples.append(with_defaults(sample, settings, settings.fov_mm))
    return samples, flags


def _losses(task: Task, sheet: Sheet, flags: list[Flag], own: OwnTask | None) -> dict[str, Loss]:
    """The samples that the task would have taken, if they had not been left out."""
    causes = {flag.sample: flag.check for flag in flags if flag.severity == "excluded"}
    left_out = [s for s in [*sheet.samples, *sheet.absent] if s.id in causes and s.scans]
    wanted = build_task(task.name, task.settings, left_out, own)
    ids = sorted(sample.id for sample in wanted.samples)
    return {name: Loss(wanted.class_of.get(name, ""), causes[name]) for name in ids}


def _column_problems(
    settings: StudySettings, sheet: Sheet, samples: list[Sample], where: Where
) -> Iterator[Problem]:
    validation = settings.validation
    filters: dict[tuple[str, ...], Filter] = {("validation", "test"): validation.test}
    filters |= {("tasks", name, "where"): t.where for name, t in (settings.tasks or {}).items()}
    used = [(keys, column) for keys, conditions in filters.items() for column in conditions]
    used += [(("covariates",), column) for column in settings.covariates]
    for name, task in (settings.tasks or {}).items():
        used += [(("tasks", name, "against"), task.against)] if task.against else []
        yield from adjustment_problems(task, settings.covariates, where("tasks", name))
    used += [(("validation", "leave_out"), validation.leave_out)] if validation.leave_out else []
    for keys, column in used:
        if column_key(column) not in sheet.columns:
            what = f"{sheet.name} has no column '{column}'"
            yield Problem(where(*keys), what, suggest(column, sheet.columns))
        elif keys in filters:
            wanted = filters[keys][column]
            yield from condition_problems(sheet, samples, column, wanted, where(*keys, column))
        elif is_quantity(column, (text for s in samples for text in cells_of(s, column))):
            yield from comma_problems(sheet, samples, column)
    ids = {sample.id for sample in sheet.samples}
    for sample_id in sorted(settings.exclude.keys() - ids):
        what = f"{sheet.name} has no sample '{sample_id}'"
        yield Problem(where("exclude", sample_id), what, suggest(sample_id, ids))


def _task_problems(
    task: Task, settings: StudySettings, sheet: Sheet, own: OwnTask | None, where: Where
) -> list[Problem]:
    if own:
        extra = task.settings.model_fields_set & {"classes", "positive", "ordered", "unit"}
        what = f"{settings.method} has its own classes and unit"
        problems = [Problem(where(key), what, "Remove this key") for key in sorted(extra)]
    elif task.settings.against:
        problems = list(against_problems(task))
    else:
        problems = list(class_problems(task.settings, sheet.written("label"), where))
    named = [*task.settings.where, *filter(None, [task.settings.against])]
    if problems or any(column_key(column) not in sheet.columns for column in named):
        return problems
    problems += sample_problems(task, where)
    if not task.settings.classify:
        return problems
    if (column := settings.validation.leave_out) and column_key(column) in sheet.columns:
        problems += leave_out_problems(task.samples, column)
    if (test := settings.validation.test) and not any(passes(s, test) for s in task.samples):
        problems.append(Problem(where(), "no sample passes `validation: test`", "Widen the filter"))
    return problems


def _shared_id_problems(
    entry: ApplySettings, samples: list[Sample], tasks: list[Task], where: str
) -> Iterator[Problem]:
    shared = shared_patients(samples, [sample for task in tasks for sample in task.samples])
    if shared and entry.same_patients is None:
        what = f"shares {counted(len(shared), 'patient id')} with the study, such as {shared[0]}"
        remedy = "Add `same_patients: true` if they are the same people, or else `false`"
        yield Problem(where, what, remedy)
