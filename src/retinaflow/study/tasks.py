"""From a task's settings to its classes and its samples."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from retinaflow.errors import Problem, suggest
from retinaflow.grammar import counted
from retinaflow.io.tables import column_key
from retinaflow.study.columns import cells_of, passes
from retinaflow.study.samples import Sample
from retinaflow.study.settings import TaskSettings
from retinaflow.study.sheet_cells import is_unknown, match_patients, number, person_keys, value_key

FEWEST_PATIENTS = 3
Where = Callable[..., str]  # from config keys to their file and line


class OwnTask(NamedTuple):
    """A method's built-in question. It takes the samples with a file in the column `needs`."""

    name: str
    needs: str
    classes: tuple[str, ...] = ()
    gives_values: bool = False  # to measurements.csv, so that it runs beside tasks that compare


class Loss(NamedTuple):
    """A sample that would have been in a task, had it not been left out before measuring."""

    class_name: str  # empty in a method's own task, and in one against a column
    cause: str  # the check that flagged it: no_file, missing_layer or excluded


@dataclass(frozen=True)
class Task:
    """`classes` gives each class's labels. Of two the positive one comes last; more are sorted,
    or stand as written if they are ordered.
    """

    name: str
    settings: TaskSettings
    classes: dict[str, list[str]]
    samples: list[Sample]
    class_of: dict[str, str]  # by sample id; empty in a method's own task, or against a column
    dropped: dict[str, int]  # how many of the measured samples it leaves out, by reason
    lost: dict[str, Loss] = field(default_factory=dict)  # by sample id


def class_for_label(label: str, classes: dict[str, list[str]]) -> str:
    """The class with this label, or else this name, which a new sheet may use. Empty if none."""
    by_name = {value_key(name): name for name in classes}
    return (by_name | _by_label(classes)).get(value_key(label), "")


def _by_label(classes: dict[str, list[str]]) -> dict[str, str]:
    return {value_key(label): name for name, labels in classes.items() for label in labels}


def wanted_tasks(
    written: dict[str, TaskSettings] | None, samples: list[Sample], own: OwnTask | None
) -> dict[str, TaskSettings]:
    """A method with a task of its own classifies no sample, so there other classes only compare."""
    tasks = dict(written or {})
    if not own:
        return tasks
    for name, task in tasks.items():
        if task.classes and name != own.name and "classify" not in task.model_fields_set:
            tasks[name] = task.model_copy(update={"classify": False})
    only_compares = bool(tasks) and not any(task.classify for task in tasks.values())
    is_wanted = written is None or (only_compares and own.gives_values)
    if is_wanted and build_task("", TaskSettings(), samples, own).samples:
        return {own.name: TaskSettings()} | tasks
    return tasks


def _class_order(settings: TaskSettings) -> list[str]:
    written = list(settings.classes)
    if len(written) == 2:
        return sorted(written, key=lambda n: value_key(n) == value_key(settings.positive or ""))
    return written if settings.ordered or not settings.classify else sorted(written)


def build_task(
    name: str, settings: TaskSettings, samples: list[Sample], own: OwnTask | None
) -> Task:
    class_of: dict[str, str]
    if own:
        classes, class_of = {label: [label] for label in own.classes}, {}
        eligible = [
            s for s in samples if s.drawings or any(own.needs in scan.values for scan in s.scans)
        ]
        dropped = Counter({f"no {own.needs}": len(samples) - len(eligible)})
    elif settings.against:
        classes, class_of = {}, {}
        eligible = [s for s in samples if not all(map(is_unknown, cells_of(s, settings.against)))]
        dropped = Counter({f"no {settings.against}": len(samples) - len(eligible)})
    else:
        classes = {name: sorted(settings.classes[name]) for name in _class_order(settings)}
        by_label = _by_label(classes)
        found = {sample.id: by_label.get(value_key(sample.label)) for sample in samples}
        class_of = {sample: name for sample, name in found.items() if name}
        eligible = [sample for sample in samples if sample.id in class_of]
        dropped = Counter(
            f"label {sample.label} is not in this task" if sample.label else "no label"
            for sample in samples
            if sample.id not in class_of
        )
    chosen = [sample for sample in eligible if passes(sample, settings.where)]
    dropped["outside the task's filter"] = len(eligible) - len(chosen)
    class_of = {sample.id: class_of[sample.id] for sample in chosen if sample.id in class_of}
    return Task(name, settings, classes, chosen, class_of, dict(sorted((+dropped).items())))


def class_problems(settings: TaskSettings, labels: set[str], where: Where) -> Iterator[Problem]:
    """What is wrong with a task's classes, given the sheet's labels."""
    named = [label for group in settings.classes.values() for label in group]
    keys_of_classes = [sorted(set(map(value_key, group))) for group in settings.classes.values()]
    if len(settings.classes) < 2:
        remedy = "Name two or more, as in `classes: [normal, dr]`, or a column under `against`"
        yield Problem(where("classes"), "a task needs classes to tell apart", remedy)
    for label, count in Counter(key for keys in keys_of_classes for key in keys).items():
        if count > 1:
            yield Problem(where("classes"), f"the label '{label}' is named twice", "Keep one")
    for label in named:
        if value_key(label) not in map(value_key, labels):
            remedy = suggest(label, labels) if labels else "Fill the sheet's `label` column"
            yield Problem(where("classes"), f"no row of the sheet has the label '{label}'", remedy)
    positive = settings.positive or ""
    needs_positive = len(settings.classes) == 2 and (settings.classify or positive)
    if needs_positive and value_key(positive) not in map(value_key, settings.classes):
        what = "a task of two classes must name its `positive` one"
        yield Problem(where("positive"), what, suggest(positive, settings.classes))
    if len(settings.classes) > 2 and settings.threshold.model_dump(exclude_none=True):
        yield Problem(where("threshold"), "a threshold needs two classes", "Remove it")


def sample_problems(task: Task, where: Where) -> Iterator[Problem]:
    """What keeps a task's samples from giving an honest estimate."""
    patients: dict[str, set[str]] = {name: set() for name in task.classes if task.class_of}
    unit_classes = defaultdict(set)
    person = person_keys(sample.patient or sample.id for sample in task.samples)
    for sample in task.samples:
        origin, name = sample.scans[0].origin, task.class_of.get(sample.id, "")
        if not sample.patient:
            remedy = "Name the person, so that two eyes are never taken for two people"
            yield Problem(origin, f"sample {sample.id} has no patient", remedy)
        patients.setdefault(name, set()).add(person[sample.patient or sample.id])
        unit = unit_of(sample, task.settings.unit)
        unit_classes[unit].add(name)
        if task.settings.unit == "eye" and not sample.eye:
            yield Problem(
                origin, f"sample {sample.id} has no eye", "Write OD or OS for `unit: eye`"
            )
        if len(unit_classes[unit]) > 1 and task.settings.classify:
            what = f"patient {sample.patient} has two classes within one {task.settings.unit}"
            yield Problem(origin, what, "Score a smaller `unit`, or exclude one of the samples")
    for name, people in (patients or {"": set()}).items():
        if len(people) < (FEWEST_PATIENTS if task.settings.classify else 1):
            subject = f"class {name}" if name else "the task"
            what = f"{subject} has {counted(len(people), 'patient')}"
            remedy = "Add patients, or widen the task"
            if people:
                remedy = f"An honest estimate needs {FEWEST_PATIENTS}: {remedy.lower()}"
                remedy += ". With `classify: false` it only compares" if name else ""
            yield Problem(where(), what, remedy)


def adjustment_problems(task: TaskSettings, covariates: list[str], where: str) -> Iterator[Problem]:
    for name in task.adjust_for or ():
        if column_key(name) not in map(column_key, covariates):
            what = f"`adjust_for` names '{name}', which is not among the study's `covariates`"
            yield Problem(where, what, "List it there too")


def against_problems(task: Task) -> Iterator[Problem]:
    """Leaving out an acuity of `CF` or `HM` would leave out the worst eyes, so it is refused."""
    if column := task.settings.against:
        for sample in task.samples:
            for text in cells_of(sample, column):
                if number(text) is None and not is_unknown(text):
                    what = f"{column} is '{text}', but the task {task.name} needs a number"
                    yield Problem(
                        sample.scans[0].origin, what, "Write it as one, or empty the cell"
                    )


def shared_patients(new: list[Sample], trained: list[Sample]) -> list[str]:
    """The patients of a further sheet, as it spells them, whose id is like one in training."""
    return sorted(match_patients((s.patient for s in new), (s.patient for s in trained)))


def maybe_trained_on(new: list[Sample], trained: list[Sample]) -> list[str]:
    """Of a sheet of the same people: its shared patients, and "" for rows that name nobody."""
    return ["", *shared_patients(new, trained)]


def unit_of(sample: Sample, unit: str) -> tuple[str, ...]:
    """What the sample's probabilities are averaged within."""
    if sample.patient and unit == "patient":
        return (sample.patient,)
    if sample.patient and sample.eye and unit == "eye":
        return sample.patient, sample.eye
    return "", "", sample.id
