"""What is settled about the results folder before any job starts."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from retinaflow.errors import InputError, Problem
from retinaflow.io.adoption import adopt_results, writer_name
from retinaflow.io.ledger import Ledger, not_ours
from retinaflow.pipeline.folders import RESULTS, WORK, is_shard, make_results_folder
from retinaflow.pipeline.plan.job import FIXED_NAMES, Job
from retinaflow.pipeline.plan.plan import Plan
from retinaflow.pipeline.plan.project import Project
from retinaflow.pipeline.plan.rule_jobs import stamp_of

# Unlike Snakemake's own lock, this one ends with its process.
_LOCK = FileLock(WORK / "lock", timeout=0)


def lock_results() -> None:
    try:
        _LOCK.acquire()
    except Timeout:
        what = "another run is writing here"
        raise InputError(Problem(str(RESULTS), what, "Wait for it, or stop it")) from None


def open_results(project: Project) -> Ledger:
    """Raises InputError if the folder cannot be written, or if a run would replace an input."""
    make_results_folder()
    adopt_results(ledger := Ledger(RESULTS))
    what, remedy = (
        "lies among the results, which a run replaces",
        "Copy it elsewhere, and name the copy",
    )
    problems = [
        Problem(str(path), what, remedy)
        for path in _inputs_among_results(project)
        if is_shard(path) or ledger.is_ours(path)
    ]
    if problems:
        raise InputError(*problems)
    return ledger


def _inputs_among_results(project: Project) -> Iterator[Path]:
    results = RESULTS.resolve()
    for method in project.methods:
        columns = method.modality.sheet.files
        for sheet in (method.study.sheet, *method.study.applied.values()):
            rows = [scan.values for sample in sheet.samples for scan in sample.scans]
            for name in {sheet.name, *(row[key] for row in rows for key in columns if key in row)}:
                if (path := Path(name).resolve()).is_relative_to(results):
                    yield RESULTS / path.relative_to(results)


def prepare_results(plan: Plan, outputs: Iterable[str]) -> None:
    """Stop at a file that a job would replace and that is not ours. Note those that are gone.

    Snakemake deletes a job's `outputs` before it starts, so a job cannot guard those itself. While
    another run holds the folder, it is left alone.
    """
    ledger = open_results(plan.project)
    try:
        _LOCK.acquire()
    except Timeout:
        return
    try:
        replaced = {path for path in map(Path, outputs) if not _is_work(path)}
        for job in (job for job in plan.jobs if job.rule in FIXED_NAMES):
            stamp, written = Path(stamp_of(job)), _written_by(job, ledger)
            # Snakemake cannot miss a file that no rule declares, such as a report's figure.
            if not all(map(Path.exists, written)):
                stamp.unlink(missing_ok=True)
            if not stamp.exists():
                replaced.update(written)
        present = plan.digests.of(str(path) for path in sorted(replaced) if path.exists())
        foreign = [Path(p) for p in present if not ledger.is_ours(Path(p), present[p].digest)]
        plan.digests.remember()
    finally:
        _LOCK.release()
    if foreign:
        raise InputError(*map(not_ours, foreign))


def _is_work(path: Path) -> bool:
    return is_shard(path) or path.is_relative_to(WORK)


def _written_by(job: Job, ledger: Ledger) -> list[Path]:
    *above, last = list(job.names.values()) or [""]
    folder = RESULTS.joinpath(*above, "applied" if job.rule == "apply" else "", last)
    rules = ("publish", "resolve") if job.rule == "publish" else (job.rule,)
    return [file for rule in rules for file in ledger.files(writer_name(rule, folder, RESULTS))]
