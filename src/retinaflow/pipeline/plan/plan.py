"""Every job of a run. Which of them are due is Snakemake's to say."""

from collections.abc import Sequence

from retinaflow.biomarkers.questions import cohort_of
from retinaflow.framework.dictionary import dictionary_module
from retinaflow.framework.finders import FOUND
from retinaflow.framework.spec import Cost, Source
from retinaflow.pipeline.jobs.arguments import Index, Publish
from retinaflow.pipeline.plan.job import Job
from retinaflow.pipeline.plan.project import Project, has_measurements
from retinaflow.pipeline.plan.reports import report_jobs
from retinaflow.pipeline.plan.scans import FusedScanJobs, ScanJobs
from retinaflow.pipeline.plan.tasks import TaskJobs
from retinaflow.study.resolved import resolved_rows


class Plan:
    def __init__(self, project: Project) -> None:
        self.project, self.digests = project, project.digests
        self._scans: dict[str, ScanJobs] = {}
        self._tasks: dict[str, TaskJobs] = {}  # by STUDY/TASK
        self.jobs: list[Job] = []
        fused = {name for method in project.methods for name in method.sources}
        for method in project.methods:  # a fusion comes after its sources
            name = method.study.name
            self._scans[name] = scans = (
                FusedScanJobs(method, self._scans)
                if method.sources
                else ScanJobs(method, self.digests)
            )
            tasks = [TaskJobs(name, t, self._scans, self.digests) for t in method.study.tasks]
            self._tasks |= {f"{name}/{each.task.name}": each for each in tasks}
            if method.own_task and name in fused:
                scans.shards[Source(name, FOUND)] = [tasks[0].add_tabulation()]
            distinct = {(job.title, job.fingerprint): job for task in tasks for job in task.jobs}
            publish = _publish(scans, tasks)
            self.jobs += [*scans.jobs, *distinct.values(), publish]
            self.jobs += report_jobs(scans, tasks, publish)
        self.jobs.append(self._index())

    def _index(self) -> Job:
        compared = sorted({name for pair in self.project.compare for name in pair})
        studies = {name.partition("/")[0] for name in compared}
        index = Index(
            self.project.compare,
            methods={name: self._scans[name].method for name in studies},
            planned={job.fingerprint for job in self.jobs},
        )
        # A method's own comparison may repeat its published protocol on both tasks.
        analyses = [job for name in compared for job in self._tasks[name].analyses]
        seconds = 1 + 5 * len(compared) + sum(job.cost.seconds for job in analyses)
        cost = Cost(seconds, 2 * max((job.cost.memory_mb for job in analyses), default=0))
        reports = [job for job in self.jobs if job.rule == "report"]
        evaluations = [self._tasks[name].evaluation for name in compared]
        return Job("index", {}, index, [*reports, *evaluations, *analyses], cost)


def _publish(scans: ScanJobs, tasks: Sequence[TaskJobs]) -> Job:
    study = scans.method.study
    resolved = resolved_rows(study, scans.method.modality.sheet)
    finding = [task.evaluation for task in tasks if task.adds_findings][:1]
    found_masks = "".join(f"found.b-{job.fingerprint}.parquet" for job in finding)
    compared = study.comparisons if has_measurements(scans.method) else []
    cohort = cohort_of(study, scans.method.modality.sheet.inputs, compared)
    publish = Publish(study.flags, resolved, study.sheet.unmatched, found_masks, cohort)
    needs = [scans.quality, *scans.measuring, *finding]
    cost = Cost(1 + len(needs) / 50 + len(study.samples) * (1 + len(compared)) / 1000)
    code = [dictionary_module(study.settings.method)]
    return Job("publish", {"study": study.name}, publish, needs, cost, code)
