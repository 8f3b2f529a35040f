"""`retinaflow check`: all that is wrong, what the sheets resolve to, and what a run would cost."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from retinaflow.cli.console import CONSOLE
from retinaflow.errors import InputError
from retinaflow.io.results import save_table
from retinaflow.methods.registry import get_method
from retinaflow.pipeline.job import LIBRARIES_MB
from retinaflow.pipeline.plan import Plan
from retinaflow.pipeline.project import read_project, unreadable_files
from retinaflow.study.cohort import Study, for_measuring

SHOWN = 10  # of a sheet's unmatched rows and files; a file holds them all


def check_project(config: Path) -> None:
    project = read_project([config])
    for study in project.studies:
        if study.samples:
            print(*_description(study), *_save_resolved(study), sep="\n  ", end="\n\n")
    with CONSOLE.status("Reading every scan"):
        problems = [*project.problems, *unreadable_files(project)]
    if problems:
        raise InputError(*problems)
    print("No problems found.", *_forecast(Plan(project)), sep="\n")


def _description(study: Study) -> Iterator[str]:
    patients = {sample.patient for sample in study.samples} - {""}
    counts = f"{len(study.samples):,} samples of {len(patients):,} patients"
    yield f"{study.name} ({study.settings.method}): {counts}"
    if study.layers:
        yield f"layers: {', '.join(study.layers)}"
    yield f"labels: {_tally(sample.label or '(none)' for sample in study.samples)}"
    for task in study.tasks:
        classes = _tally(task.class_of.values()) if task.classes else ""
        yield f"task {task.name}: {classes or f'{len(task.samples):,} samples'}"
    for name, sheet in study.applied.items():
        yield f"apply {name}: {len(sheet.samples):,} samples"
    if left_out := [flag.check for flag in study.flags if flag.severity == "excluded"]:
        yield f"left out: {_tally(left_out)}"
    remarks = Counter(flag.message for flag in study.flags if flag.severity != "excluded")
    yield from (f"{count:,} sample(s): {message}" for message, count in remarks.items())


def _save_resolved(study: Study) -> Iterator[str]:
    """Write the sheet as it was understood, without the columns that measuring does not read."""
    rules, folder = get_method(study.settings.method).sheet, Path("results", study.name)
    rows = [
        {"sample": sample.id, "patient": sample.patient, "eye": sample.eye, "label": sample.label}
        | scan.values
        | {"path": scan.path}
        for sample in study.samples
        for scan in for_measuring(sample, rules).scans
    ]
    save_table(pd.DataFrame(rows), folder / "resolved.csv")
    yield f"resolved sheet: {(folder / 'resolved.csv').absolute()}"
    unmatched = study.sheet.unmatched
    save_table(
        pd.DataFrame({"unmatched": unmatched}) if unmatched else None, folder / "unmatched.csv"
    )
    if unmatched:
        yield f"{len(unmatched):,} without a match: {(folder / 'unmatched.csv').absolute()}"
        yield from (f"  {line}" for line in unmatched[:SHOWN])


def _forecast(plan: Plan) -> Iterator[str]:
    due = [job for job in plan.due() if job.function]
    if not due:
        yield "All results are up to date."
        return
    yield f"{len(due):,} jobs would run: {_tally(job.stage for job in due)}."
    total, longest = sum(job.duration for job in due), max(job.duration for job in due)
    memory = (LIBRARIES_MB + max(job.memory_mb for job in due)) / 1000
    yield f"Time: roughly {_duration(total)} on one core; the longest job, {_duration(longest)}."
    yield f"Memory: up to {memory:.1f} GB for each core in use."


def _tally(words: Iterable[str]) -> str:
    return ", ".join(f"{word} {count:,}" for word, count in Counter(words).items())


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
