"""`retinaflow check`: all that is wrong, what the sheets resolve to, and what a run would cost."""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.progress import Progress

from retinaflow.cli.console import CONSOLE
from retinaflow.cli.engine import start_snakemake
from retinaflow.cli.run import Watcher
from retinaflow.errors import InputError
from retinaflow.framework.method import Method
from retinaflow.grammar import counted
from retinaflow.pipeline.folders import CHECKOUT, RESULTS
from retinaflow.pipeline.jobs.publish import write_resolved
from retinaflow.pipeline.plan.job import START_SECONDS, Job
from retinaflow.pipeline.plan.ownership import open_results
from retinaflow.pipeline.plan.plan import Plan
from retinaflow.pipeline.plan.project import read_project, unreadable_files
from retinaflow.pipeline.plan.rule_jobs import LIBRARIES_MB
from retinaflow.study.cohort import Study
from retinaflow.study.resolved import resolved_rows

SHOWN = 10  # of a sheet's unmatched rows and files; a file holds them all


def check_project(config: Path) -> None:
    project = read_project([config])
    open_results(project)
    for method in project.methods:
        if method.study.samples:
            print(*_description(method.study), *_save_resolved(method), sep="\n  ", end="\n\n")
    with CONSOLE.status("Reading every scan"):
        problems = [*project.problems, *unreadable_files(project)]
    if problems:
        raise InputError(*problems)
    print("No problems found.", *_forecast(_due(Plan(project), config)), sep="\n")


def _description(study: Study) -> Iterator[str]:
    patients = {sample.patient for sample in study.samples} - {""}
    counts = f"{counted(len(study.samples), 'sample')} of {counted(len(patients), 'patient')}"
    yield f"{study.name} ({study.settings.method}): {counts}"
    if study.layers:
        yield f"layers: {', '.join(study.layers)}"
    yield f"labels: {_tally(sample.label or '(none)' for sample in study.samples)}"
    for task in study.all_tasks:
        classes = _tally(task.class_of.values()) if task.classes else ""
        yield f"task {task.name}: {classes or counted(len(task.samples), 'sample')}"
    for name, sheet in study.applied.items():
        yield f"apply {name}: {counted(len(sheet.samples), 'sample')}"
    if left_out := [flag.check for flag in study.flags if flag.severity == "excluded"]:
        yield f"left out: {_tally(left_out)}"
    remarks = Counter(flag.message for flag in study.flags if flag.severity != "excluded")
    yield from (f"{counted(count, 'sample')}: {message}" for message, count in remarks.items())


def _save_resolved(method: Method) -> Iterator[str]:
    folder, unmatched = RESULTS / method.study.name, method.study.sheet.unmatched
    write_resolved(folder, resolved_rows(method.study, method.modality.sheet), unmatched)
    yield f"resolved sheet: {(folder / 'resolved.csv').absolute()}"
    if unmatched:
        yield f"{len(unmatched):,} without a match: {(folder / 'unmatched.csv').absolute()}"
        yield from (f"  {line}" for line in unmatched[:SHOWN])


def _due(plan: Plan, config: Path) -> list[Job]:
    """The jobs that Snakemake would run."""
    plan.digests.remember()  # so that it need not read the scans again
    watcher, options = Watcher(Progress(disable=True)), ["--dry-run"]
    with start_snakemake(CHECKOUT / "Snakefile", config, options, subprocess.DEVNULL) as engine:
        for line in engine.stderr or ():
            watcher.read(line.rstrip())
        if engine.wait():
            sys.exit("\n".join(watcher.failure()))
    due = {(rule, frozenset(wildcards.items())) for rule, wildcards in watcher.jobs}
    return [job for job in plan.jobs if (job.rule, frozenset(job.wildcards.items())) in due]


def _forecast(due: list[Job]) -> Iterator[str]:
    if not due:
        yield "All results are up to date."
        return
    yield f"{counted(len(due), 'job')} would run: {_tally(job.rule for job in due)}."
    seconds = [START_SECONDS + job.cost.seconds for job in due]
    total, longest = sum(seconds), max(seconds)
    memory = (LIBRARIES_MB + max(job.cost.memory_mb for job in due)) / 1000
    yield f"Time: roughly {_duration(total)} on one core; the longest job, {_duration(longest)}."
    yield f"Memory: up to {memory:.1f} GB for each core in use."


def _tally(words: Iterable[str]) -> str:
    return ", ".join(f"{word} {count:,}" for word, count in Counter(words).items())


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
