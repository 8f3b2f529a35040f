"""The jobs of one study: its scans, its tasks, and the report on both."""

from retinaflow.pipeline.fingerprint import PACKAGE, digest, imported, versions
from retinaflow.pipeline.job import Job
from retinaflow.pipeline.scan_plan import ScanPlan
from retinaflow.pipeline.task_plan import TaskPlan
from retinaflow.study.cohort import Study


class StudyPlan:
    def __init__(self, study: Study) -> None:
        self.study, self.scans = study, ScanPlan(study)
        self.method, self.jobs = self.scans.method, self.scans.jobs
        tasks = [TaskPlan(self.scans, task) for task in study.tasks]
        self.evaluations = {plan.task.name: plan.evaluation for plan in tasks}
        self.analyses = {plan.task.name: plan.analyses for plan in tasks}
        applied = [job for plan in tasks for job in plan.applied]
        self.report = self._report([self._publish(), *self.evaluations.values(), *applied])

    def _measured(self) -> dict[str, object]:
        scans = self.scans
        return {"quality": scans.quality.output, "shards": scans.shard_paths(scans.recipes)}

    def _publish(self) -> Job:
        shards = self.scans.shard_jobs(self.scans.recipes)
        return self.scans.add(
            "publish",
            "",
            "publish:publish_study",
            arguments=self._measured() | {"flags": self.study.flags},
            inputs=[self.scans.quality, *shards],
            seconds=1 + len(shards) / 50,
        )

    def _report(self, inputs: list[Job]) -> Job:
        study, method = self.study, self.method
        code = {reference for job in self.jobs for reference in (job.function, *job.uses)}
        analyses = {task: [job.output for job in jobs] for task, jobs in self.analyses.items()}
        libraries = versions(imported(*code, method.measurer))
        return self.scans.add(
            "report",
            "",
            "report:report_study",
            arguments=self._measured() | {"analyses": analyses, "libraries": libraries},
            described={"study": study},
            description=[
                study.settings,
                study.flags,
                [(task.name, task.dropped, task.lost) for task in study.tasks],
                [(s.id, s.patient, s.label, s.values) for s in study.samples],
                digest(
                    [file.read_text("utf-8") for file in sorted(PACKAGE.glob("report/templates/*"))]
                ),
            ],
            inputs=inputs,
            uses=(method.reporter, method.previewer),
            seconds=5 + 5 * len(study.tasks),
            memory_mb=500 + self.scans.memory_mb,
        )
