"""Every job of a run, in the forms that the Snakefile's rules ask for."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from retinaflow.errors import InputError, Problem
from retinaflow.io.atomic import UNFINISHED
from retinaflow.pipeline.job import LIBRARIES_MB, WORK, Job
from retinaflow.pipeline.project import Project, read_project, unreadable_files
from retinaflow.pipeline.study_plan import StudyPlan

SAFETY = 4  # time asked of a cluster, over the estimate
SHORT_SECONDS = 30
PLANNERS = 3  # on a node, Snakemake nests this deep around a job, and each level holds the plan


class Plan:
    def __init__(self, project: Project) -> None:
        self.project = project
        studies = [StudyPlan(study) for study in project.studies]
        self.jobs = [*(job for study in studies for job in study.jobs), _index(project, studies)]
        self._by_wildcards = {(job.stage, job.study, job.label): job for job in self.jobs}
        self._lock = FileLock(f"{WORK}/lock", timeout=0)

    @classmethod
    def from_config(
        cls, files: Sequence[str | Path], overrides: dict[str, Any] | None = None
    ) -> "Plan":
        """Raises one InputError with all that is wrong."""
        project = read_project(files, overrides)
        if any(study.sheet.problems for study in project.studies):
            project.problems.extend(unreadable_files(project))  # so that one round mends all files
        if project.problems:
            raise InputError(*project.problems)
        return cls(project)

    def targets(self, rules: Any) -> list[str]:
        """Every file, since Snakemake does not miss one while what was made from it exists."""
        paths = []
        for job in self.jobs:
            if job.stamp:
                task, _, sheet = job.name.partition("/applied/")
                wildcards = {"study": job.study, "task": task, "sheet": sheet}
                outputs = getattr(rules, job.stage).output
                paths += [job.stamp, *(str(output).format_map(wildcards) for output in outputs)]
            else:
                paths.append(job.output)
        return paths

    def due(self) -> list[Job]:
        """The jobs that a run would start now."""
        due: dict[Job, None] = {}
        for job in self.jobs:  # a job's inputs come before it
            output, stamp = Path(job.output), Path(job.stamp or job.output)
            fresh = output.exists() and stamp.exists()
            fresh = fresh and output.stat().st_mtime >= stamp.stat().st_mtime
            if not fresh or any(other in due for other in job.inputs):
                due[job] = None
        return list(due)

    def inputs(self, stage: str) -> Callable[..., list[str]]:
        return self._asking(
            stage, lambda job: [*(other.output for other in job.inputs), *filter(None, [job.stamp])]
        )

    def params(self, stage: str) -> dict[str, Callable[..., Any]]:
        """Snakemake tracks the fingerprint, a string, and only passes on the call, an object."""
        return {
            "fingerprint": self._asking(stage, lambda job: job.fingerprint),
            "call": self._asking(stage, lambda job: job.call),
        }

    def resources(self, stage: str) -> dict[str, Callable[..., int]]:
        """Both follow the job's size, and double with each retry."""

        def growing(amount: Callable[[Job], float]) -> Callable[..., int]:
            first = self._asking(stage, amount)
            return lambda wildcards, attempt: math.ceil(first(wildcards) * 2 ** (attempt - 1))

        scans = sum(len(s.scans) for study in self.project.studies for s in study.sheet.samples)
        overhead = LIBRARIES_MB + PLANNERS * (180 + scans / 100)
        return {
            "mem_mb": growing(lambda job: overhead + job.memory_mb),
            "runtime": growing(lambda job: 3 + SAFETY * job.duration / 60),
        }

    def group(self, stage: str) -> Callable[..., str | None]:
        """On a cluster, jobs that are shorter than their wait in the queue are sent together."""
        return self._asking(stage, lambda job: stage if job.seconds < SHORT_SECONDS else None)

    def _asking(self, stage: str, question: Callable[[Job], Any]) -> Callable[..., Any]:
        def answer(wildcards: Any) -> Any:
            study, *name = list(wildcards) or [""]
            return question(self._by_wildcards[stage, study, "/applied/".join(name)])

        return answer

    def lock(self) -> None:
        """Keep other runs out. Unlike Snakemake's own lock, this one ends with its process."""
        try:
            self._lock.acquire()
        except Timeout:
            what = "another run is writing here"
            raise InputError(Problem("results", what, "Wait for it, or stop it")) from None

    def tidy(self) -> None:
        """Delete the studies' intermediate files that no job of this plan would write."""
        planned = {Path(job.output) for job in self.jobs}
        for study in self.project.studies:
            work = Path(WORK, study.name)
            for stale in set(work.glob("*/*.zip")) - planned:
                stale.unlink()
                (work / "logs" / stale.parent.name / f"{stale.stem}.log").unlink(missing_ok=True)
        for draft in list(Path("results").rglob(UNFINISHED)):
            draft.unlink(missing_ok=True)


def _index(project: Project, studies: list[StudyPlan]) -> Job:
    compared = {
        name: (plan, task)
        for plan in studies
        for task in plan.evaluations
        if any((name := f"{plan.study.name}/{task}") in pair for pair in project.compare)
    }
    reporters = {name: plan.method.reporter for name, (plan, _) in compared.items()}
    arguments = {
        "studies": [study.name for study in project.studies],
        "compare": project.compare,
        "reporters": reporters,
        "analyses": {
            name: [job.output for job in plan.analyses[task]]
            for name, (plan, task) in compared.items()
        },
    }
    reports = [plan.report for plan in studies]
    # A method's own comparison may repeat its published protocol on both tasks.
    repeated = [job for plan, task in compared.values() for job in plan.analyses[task]]
    return Job(
        *("index", "", "", "retinaflow.pipeline.index:write_index", arguments, reports),
        seconds=1 + 5 * len(compared) + sum(job.seconds for job in repeated),
        memory_mb=2 * max((job.memory_mb for job in repeated), default=0),
    )
