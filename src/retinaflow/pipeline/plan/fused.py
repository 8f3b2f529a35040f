"""A study that is made of other studies: its sources, and their sheets as one."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.framework.method import Method
from retinaflow.study.cohort import Study
from retinaflow.study.fusing import fuse_sheets
from retinaflow.study.fusion_settings import FusionSettings
from retinaflow.study.samples import id_column
from retinaflow.study.settings import StudySettings
from retinaflow.study.sheet import Sheet
from retinaflow.study.sheet_cells import match_ids
from retinaflow.study.tasks import Task, Where


def sources_of(
    settings: StudySettings, read: list[Method], written: Mapping[str, object], where: Where
) -> dict[str, Method]:
    """Those that a fusion names, of the `written` studies that were `read`. Raises InputError."""
    if not isinstance(settings, FusionSettings):
        return {}
    methods = {method.study.name: method for method in read if not method.sources}
    problems = []
    for number, name in enumerate(settings.sources):
        place = where("sources", number)
        if name not in written:
            problems.append(Problem(place, f"'{name}' is no study", suggest(name, written)))
        elif name in methods and (own := methods[name].own_task) and not own.gives_values:
            what = f"{methods[name].settings.method} classifies no whole sample"
            problems.append(Problem(place, what, "Remove this source"))
        elif name not in methods or methods[name].study.problems:
            what = f"'{name}' has faults of its own, or is itself a fusion"
            problems.append(Problem(place, what, "Mend it, or name its sources here"))
    if problems:
        raise InputError(*problems)
    return {name: methods[name] for name in settings.sources}


def refuse_untraced(sources: Mapping[str, Method], where: Where) -> None:
    for name, source in sources.items():
        if source.own_task and not source.study.tasks:
            what = f"'{name}' has no tracings to learn from, and so finds nothing"
            raise InputError(Problem(where("sources"), what, "Trace some scans, or remove it"))


def fused_sheet(sources: Mapping[str, Method], settings: StudySettings) -> Sheet:
    """Of the samples that each source measures. Whatever a source left out, the fusion lacks."""
    assert isinstance(settings, FusionSettings)  # no other has sources
    parts = {}
    for name, source in sources.items():
        sheet, used = source.study.sheet, {sample.id for sample in source.study.samples}
        left_out = [s for s in sheet.samples if s.id not in used and s.scans]
        parts[name] = replace(
            sheet,
            samples=source.study.samples,
            flags=source.study.flags,
            absent=[*sheet.absent, *left_out],
        )
    fused = fuse_sheets(parts, settings.within_days)
    return replace(fused, excluded=match_ids(settings.exclude, (s.id for s in fused.samples)))


def with_tasks_of(fusion: Study, source: Method) -> Method:
    """The source, as if the fusion's tasks were its own, with its own samples in them."""
    samples, column = {s.id: s for s in source.study.samples}, id_column(source.study.name)

    def own(task: Task) -> Task:
        class_of = {s.values[column]: task.class_of[s.id] for s in task.samples}
        return replace(task, samples=[samples[name] for name in class_of], class_of=class_of)

    view = copy(source)
    view.study = replace(source.study, tasks=list(map(own, fusion.tasks)))
    return view
