"""The jobs of a study's report: each part is drawn once its results exist, and the page last."""

from collections.abc import Sequence
from dataclasses import replace

from retinaflow.framework.dictionary import dictionary_module
from retinaflow.framework.method import Method
from retinaflow.framework.spec import Cost
from retinaflow.pipeline.fingerprint import PACKAGE, digest, imported, versions
from retinaflow.pipeline.jobs.arguments import Draw, Publish, Report
from retinaflow.pipeline.plan.job import Job
from retinaflow.pipeline.plan.scans import ScanJobs
from retinaflow.pipeline.plan.tasks import TaskJobs

MODEL_PARTS = 3  # nothing else is left to run while a model's sections are drawn
DRAWING_SECONDS, PICTURES_MB = 2, 500


def report_jobs(scans: ScanJobs, tasks: Sequence[TaskJobs], publish: Job) -> list[Job]:
    method, study = scans.method, scans.method.study
    code = [type(each).__module__ for each in (method, *method.sources.values())]
    code.append(dictionary_module(study.settings.method))
    cost = Cost(DRAWING_SECONDS, PICTURES_MB + scans.memory_mb)

    def drawing(name: str, work: Draw, needs: Sequence[Job]) -> Job:
        return Job("draw", {"study": study.name, "part": name}, work, needs, cost, code)

    of_scans = Draw("scans", "", _description(method), method, scans.scans.files)
    measured = [scans.quality, *scans.measuring]
    drawings, results = [drawing("scans", of_scans, measured)], [*measured, publish]
    for task in tasks:
        name, own = task.task.name, [*task.analyses, task.evaluation, *task.applied]
        results += own
        for part in range(MODEL_PARTS):
            work = replace(of_scans, subject="model", task=name, part=part, parts=MODEL_PARTS)
            drawings.append(drawing(f"{name}-{part + 1}", work, [*measured, *own]))
    assert isinstance(publish.arguments, Publish)
    for question in publish.arguments.cohort.questions:
        work = replace(of_scans, subject="differences", task=question.task)
        drawings.append(drawing(f"{question.task}-differences", work, [scans.quality, publish]))

    earlier = [*scans.jobs, *(job for task in tasks for job in task.jobs), publish]
    templates = [file.read_text("utf-8") for file in sorted(PACKAGE.glob("report/templates/*"))]
    report = Report(
        libraries=versions(imported(*{module for job in earlier for module in job.modules})),
        description=[of_scans.description, digest(templates)],
        method=method,
    )
    page = Job("report", {"study": study.name}, report, [*results, *drawings], cost, code)
    return [*drawings, page]


def _description(method: Method) -> str:
    """A digest of all that a report says of the study itself."""
    study = method.study
    return digest(
        study.name,
        study.settings,
        study.flags,
        [(name, r.verdict, r.corrected, r.blind) for name, r in sorted(study.reviews.items())],
        [source.settings for source in method.sources.values()],
        [(task.name, task.dropped, task.lost) for task in study.all_tasks],
        [(s.id, s.patient, s.label, s.values) for s in study.samples],
    )
