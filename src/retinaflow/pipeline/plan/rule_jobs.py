"""The planned jobs of one rule, as the functions of wildcards that the rule's directives take."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from statistics import multimode

from snakemake.io import get_wildcard_names

from retinaflow.pipeline.folders import WORK
from retinaflow.pipeline.jobs.arguments import Measure, MeasureNew
from retinaflow.pipeline.plan.job import START_SECONDS, Job, seconds_to_end
from retinaflow.pipeline.plan.plan import Plan

LIBRARIES_MB = 600
SAFETY = 4  # the time that is asked of a cluster, over the estimate
SHORT_SECONDS = 30
PRIORITIES_A_SECOND = 10
AT_ONCE = 10**9  # the priority of a job that takes no time
PLANNERS = 3  # on a node, Snakemake nests this deep around a job, and each level holds the plan

Wildcards = Mapping[str, str]


class RuleJobs:
    def __init__(self, plan: Plan, rule: str) -> None:
        self.rule, self.jobs = rule, [job for job in plan.jobs if job.rule == rule]
        self._plan = plan
        self._by_wildcards = {frozenset(job.wildcards.items()): job for job in self.jobs}
        self._usual_depth = min(multimode(job.depth for job in self.jobs), default=0)
        scans = sum(len(s.scans) for m in plan.project.methods for s in m.study.sheet.samples)
        self._overhead_mb = LIBRARIES_MB + PLANNERS * (180 + scans / 100)

    def job(self, wildcards: Wildcards) -> Job:
        try:
            return self._by_wildcards[frozenset(wildcards.items())]
        except KeyError:
            raise LookupError(
                "The config asks for no such file. If it, a sheet or a scan was changed during the "
                "run, run the same command again."
            ) from None

    def needs(self, *outputs: str) -> Callable[[Wildcards], list[str]]:
        """Those outputs of other rules, for all of their jobs that this job needs."""
        return lambda wildcards: _paths(self.job(wildcards).needs, outputs)

    def of_study(self, output: str) -> Callable[[Wildcards], list[str]]:
        """The rule's own output, for its jobs of one study."""
        return lambda wildcards: _paths(
            (job for job in self.jobs if job.names["study"] == wildcards["study"]), [output]
        )

    def outputs(self, outputs: Iterable[str]) -> list[str]:
        """The rule's own outputs, for all of its jobs."""
        return _paths(self.jobs, list(outputs))

    def stamp(self, wildcards: Wildcards) -> str:
        return stamp_of(self.job(wildcards))

    def stamps(self) -> list[str]:
        return [stamp_of(job) for job in self.jobs]

    def arguments(self, wildcards: Wildcards) -> object:
        return self.job(wildcards).arguments

    def priority(self, wildcards: Wildcards) -> int:
        """The longest chain of work starts first, so that no core is left alone at the end."""
        return round(PRIORITIES_A_SECOND * _chains(self._plan)[self.job(wildcards).title])

    def mem_mb(self, wildcards: Wildcards, attempt: int) -> int:
        """Like the time, it follows the job's size, and doubles with each retry."""
        needed = self._overhead_mb + self.job(wildcards).cost.memory_mb
        return math.ceil(needed * 2 ** (attempt - 1))

    def runtime(self, wildcards: Wildcards, attempt: int) -> int:
        minutes = 3 + SAFETY * (START_SECONDS + self.job(wildcards).cost.seconds) / 60
        return math.ceil(minutes * 2 ** (attempt - 1))

    def gpus(self, wildcards: Wildcards) -> int | None:
        """Of a job that measures. None leaves the resource out."""
        arguments = self.job(wildcards).arguments
        if isinstance(arguments, MeasureNew):
            return max((each.gpus for each in arguments.recipes.extractors), default=0) or None
        assert isinstance(arguments, Measure)
        return arguments.extractor.gpus or None

    def group(self, wildcards: Wildcards) -> str | None:
        """On a cluster, jobs that are shorter than their wait in the queue are sent together.

        They are all of one depth, or two submissions might each wait for a part of the other.
        """
        job = self.job(wildcards)
        is_short = job.cost.seconds < SHORT_SECONDS
        return self.rule if is_short and job.depth == self._usual_depth else None

    def constraint(self, wildcard: str) -> str:
        """One that only the values in this rule's jobs meet."""
        return "|".join(sorted({re.escape(job.names[wildcard]) for job in self.jobs})) or "(?!)"


@cache
def _chains(plan: Plan) -> dict[str, float]:
    return seconds_to_end(plan.jobs)


def stamp_of(job: Job) -> str:
    return f"{WORK}/_stamps/{job.title}/{job.fingerprint}"


def _paths(jobs: Iterable[Job], patterns: Iterable[str]) -> list[str]:
    """A pattern serves the jobs whose wildcards are just those that it holds."""
    return [
        pattern.format_map(job.wildcards)
        for job in jobs
        for pattern in map(str, patterns)
        if _wildcard_names(pattern) == job.wildcards.keys()
    ]


_wildcard_names = cache(get_wildcard_names)
