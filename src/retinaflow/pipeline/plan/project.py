"""A config and its sheets, read and checked as a whole."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.framework.dictionary import dictionary_of
from retinaflow.framework.method import Method, method_names, method_type
from retinaflow.framework.modality import Modality
from retinaflow.io.digests import Digests
from retinaflow.pipeline.fingerprint import digest
from retinaflow.pipeline.folders import WORK
from retinaflow.pipeline.plan.fused import fused_sheet, refuse_untraced, sources_of, with_tasks_of
from retinaflow.study import reviews
from retinaflow.study.cohort import Study, add_applied, build_study, fields_of_view
from retinaflow.study.config import ConfigText
from retinaflow.study.samples import Sample
from retinaflow.study.settings import Config
from retinaflow.study.tasks import Where, shared_patients


@dataclass(frozen=True)
class Project:
    methods: list[Method]  # of the studies whose settings could be read, even with a faulty sheet
    compare: list[tuple[str, str]]
    problems: list[Problem]
    corrections: Path
    digests: Digests

    @property
    def studies(self) -> list[Study]:
        return [method.study for method in self.methods]


def read_project(
    files: Sequence[str | Path], overrides: dict[str, Any] | None = None, reviewed: bool = True
) -> Project:
    """Paths are relative to the working directory. Faults are returned, never raised.

    Unless `reviewed`, the samples are as the sheets give them, whatever corrections/ holds.
    """
    corrections = (Path(files[-1]).parent if files else Path()) / reviews.FOLDER
    digests = Digests(WORK / "digests.json")
    try:
        text = ConfigText(files, overrides)
    except InputError as error:
        return Project([], [], error.problems, corrections, digests)
    problems = []
    try:
        config = text.parse(Config)
    except InputError as error:
        problems += error.problems
        written = text.values.get("studies")
        written = written if isinstance(written, dict) else {}
        config = Config.model_construct(
            studies={name: keys for name, keys in written.items() if isinstance(keys, dict)}
        )
    methods: list[Method] = []
    stores = partial(reviews_of, corrections=corrections, digests=digests)
    for name in sorted(config.studies, key=lambda name: "sources" in config.studies[name]):
        try:
            methods.append(_read_study(name, config, text, stores if reviewed else None, methods))
            problems += methods[-1].study.problems
        except InputError as error:
            problems += error.problems
    if not problems:
        problems += _comparison_problems(config, [each.study for each in methods], text)
    return Project(methods, config.compare, problems, corrections, digests)


def usable_project(
    files: Sequence[str | Path], overrides: dict[str, Any] | None = None, reviewed: bool = True
) -> Project:
    """Raises one InputError with all that is wrong."""
    project = read_project(files, overrides, reviewed)
    if any(study.sheet.problems for study in project.studies):
        project.problems.extend(unreadable_files(project))  # so that one round mends all files
    if project.problems:
        raise InputError(*project.problems)
    return project


def unreadable_files(project: Project) -> list[Problem]:
    """Decode every file that exists, which takes a while."""
    from retinaflow.pipeline.jobs.inspect import inspect_samples

    problems = []
    for method in (each for each in project.methods if each.modality.sheet.has_scans):
        study = method.study
        for sample in chain(study.samples, *(sheet.samples for sheet in study.applied.values())):
            present = tuple(scan for scan in sample.scans if scan.path and Path(scan.path).exists())
            problems += inspect_samples([replace(sample, scans=present)], method.modality).problems
    return problems


def reviews_of(
    study: str, modality: Modality, corrections: Path, digests: Digests
) -> reviews.Reviews:
    """A review is tied to a sample's scans, and not to the masks or cells beside them."""

    def contents(samples: Sequence[Sample]) -> dict[str, str]:
        scans = {s.id: [replace(scan, values={}) for scan in s.scans] for s in samples}
        files = {
            name: [sorted(modality.files(scan).items()) for scan in own]
            for name, own in scans.items()
        }
        states = digests.of(path for own in files.values() for each in own for _, path in each)
        return {
            s.id: digest(
                [[states[path].digest for _, path in each] for each in files[s.id]],
                # A correction names its layer or frame.
                [scan.layer or scan.values.get(modality.sheet.slot or "") for scan in s.scans],
                [scan.values.get("volume") for scan in s.scans],
            )
            for s in samples
        }

    return reviews.Reviews(corrections / study, contents)


def _read_study(
    name: str,
    config: Config,
    text: ConfigText,
    stores: Callable[[str, Modality], reviews.Reviews] | None,
    earlier: list[Method],
) -> Method:
    where = partial(text.where, "studies", name)
    method_name = str(config.studies[name].get("method") or "")
    if method_name not in method_names():
        what = f"'{method_name}' is no method" if method_name else "the study names no method"
        raise InputError(Problem(where("method"), what, suggest(method_name, method_names())))
    chosen = method_type(method_name)
    settings = text.parse(chosen.settings_type, "studies", name)
    settings.batch_size = settings.batch_size or config.batch_size
    modality = chosen.modality_for(settings)
    store = stores(name, modality) if stores and modality.sheet.has_scans else None
    sources = sources_of(settings, earlier, config.studies, where)
    if stores:  # else this is for `review`, in which they may yet be traced
        refuse_untraced(sources, where)
    sheet = fused_sheet(sources, settings) if sources else None
    study = build_study(
        name, config.seed, settings, modality.sheet, chosen.own_task, where, store, sheet
    )
    method = chosen(study)
    method.sources = {name: with_tasks_of(study, source) for name, source in sources.items()}
    add_applied(study, method.read_new_sheet, where)
    if study.samples and not study.sheet.problems:
        for each in (method, *method.sources.values()):
            study.problems.extend([*_scale_problems(each, where), *each.problems()])
        study.problems.extend(_idle_task_problems(method, where))
    elif not study.problems:
        study.problems.append(Problem(study.sheet.name, "no sample is left", "Add some"))
    return method


def has_measurements(method: Method) -> bool:
    """Whether it gives named values that tell of the eye. A histogram's bins have no names."""
    if entries := dictionary_of(method.settings.method).entries:
        return any(entry.role != "technical" for entry in entries)
    return not all(extractor.gives_counts for extractor in method.extractors())


def _idle_task_problems(method: Method, where: Where) -> Iterator[Problem]:
    for task in method.study.comparisons:
        if not task.settings.classify and not has_measurements(method):
            what = f"{method.settings.method} has no named measurements to compare"
            remedy = "Give the task `classes` and a classifier, or use another method"
            yield Problem(where("tasks", task.name), what, remedy)


def _scale_problems(method: Method, where: Where) -> Iterator[Problem]:
    study = method.study
    if study.settings.mixed_scale == "allow" or not any(e.needs_same for e in method.extractors()):
        return
    for task in study.all_tasks:
        fields = fields_of_view(task.samples)
        if len(fields) > 1:
            what = f"it mixes fields of view ({', '.join(f'{mm:g}' for mm in fields)} mm)"
            remedy = "Keep one with `where: {fov_mm: ...}`, or set `mixed_scale: allow`"
            yield Problem(where("tasks", task.name), what, remedy)


def _comparison_problems(
    config: Config, studies: list[Study], text: ConfigText
) -> Iterator[Problem]:
    tasks = {
        f"{study.name}/{task.name}": task
        for study in studies
        for task in study.tasks
        if task.classes
    }
    for number, pair in enumerate(config.compare):
        where = text.where("compare", number)
        if unknown := [name for name in pair if name not in tasks]:
            yield Problem(where, f"'{unknown[0]}' is no STUDY/TASK", suggest(unknown[0], tasks))
            continue
        first, second = (tasks[name] for name in pair)
        shared = shared_patients(first.samples, second.samples)
        if not shared or len(first.classes) != len(second.classes):
            what = "a paired comparison needs the same patients and as many classes"
            yield Problem(where, what, "Compare tasks on the same eyes")
