"""From a task's settings to its classes and its samples."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from retinaflow.errors import Problem, suggest
from retinaflow.study.columns import passes
from retinaflow.study.samples import Sample
from retinaflow.study.settings import TaskSettings
from retinaflow.study.sheet_cells import match_patients, person_keys, value_key

FEWEST_PATIENTS = 3
Where = Callable[..., str]  # from config keys to their file and line


class OwnTask(NamedTuple):
    """A method's built-in question. It takes the samples with a file in the column `needs`."""

    name: str
    needs: str
    classes: tuple[str, ...] = ()


class Loss(NamedTuple):
    """A sample that would have been in a task, had it not been left out before measuring."""

    class_name: str  # empty in a method's own task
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
    class_of: dict[str, str]  # by sample id; empty in a method's own task
    dropped: dict[str, int]  # how many of the measured samples it leaves out, by reason
    lost: dict[str, Loss] = field(default_factory=dict)  # by sample id


def class_for_label(label: str, classes: dict[str, list[str]]) -> str:
    """The class with this label, or else this name, which a new sheet may use. Empty if none."""
    by_name = {value_key(name): name for name in classes}
    return (by_name | _by_label(classes)).get(value_key(label), "")


def _by_label(classes: dict[str, list[str]]) -> dict[str, str]:
    return {value_key(label): name for name, labels in classes.items() for label in labels}


def build_task(
    name: str, settings: TaskSettings, samples: list[Sample], own: OwnTask | None
) -> Task:
    if own:
        classes, class_of = {label: [label] for label in own.classes}, {}
        eligible = [
            s for s in samples if s.drawings or any(own.needs in scan.values for scan in s.scans)
        ]
        dropped = Counter({f"no {own.needs}": len(samples) - len(eligible)})
    else:
        positive = value_key(settings.positive or "") if len(settings.classes) == 2 else None
        order = sorted(settings.classes, key=lambda name: (value_key(name) == positive, name))
        if settings.ordered and len(order) > 2:
            order = list(settings.classes)
        classes = {name: sorted(settings.classes[name]) for name in order}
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
        remedy = "Name two or more, as in `classes: [normal, dr]`"
        yield Problem(where("classes"), "a task needs classes to tell apart", remedy)
    for label, count in Counter(key for keys in keys_of_classes for key in keys).items():
        if count > 1:
            yield Problem(where("classes"), f"the label '{label}' is named twice", "Keep one")
    for label in named:
        if value_key(label) not in map(value_key, labels):
            remedy = suggest(label, labels) if labels else "Fill the sheet's `label` column"
            yield Problem(where("classes"), f"no row of the sheet has the label '{label}'", remedy)
    positive = settings.positive or ""
    if len(settings.classes) == 2 and value_key(positive) not in map(value_key, settings.classes):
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
            remedy = "Name the person, so that two eyes never straddle a split"
            yield Problem(origin, f"sample {sample.id} has no patient", remedy)
        patients.setdefault(name, set()).add(person[sample.patient or sample.id])
        unit = unit_of(sample, task.settings.unit)
        unit_classes[unit].add(name)
        if task.settings.unit == "eye" and not sample.eye:
            yield Problem(
                origin, f"sample {sample.id} has no eye", "Write OD or OS for `unit: eye`"
            )
        if len(unit_classes[unit]) > 1:
            what = f"patient {sample.patient} has two classes within one {task.settings.unit}"
            yield Problem(origin, what, "Score a smaller `unit`, or exclude one of the samples")
    for name, people in (patients or {"": set()}).items():
        if len(people) < FEWEST_PATIENTS:
            what = f"{f'class {name}' if name else 'the task'} has {len(people)} patient(s)"
            remedy = f"An honest estimate needs {FEWEST_PATIENTS}: add patients, or widen the task"
            yield Problem(where(), what, remedy)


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
