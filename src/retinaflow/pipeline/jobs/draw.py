"""The job that draws some sections of a study's report."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter

from retinaflow.biomarkers.results import Biomarkers
from retinaflow.framework.dictionary import describe_columns
from retinaflow.framework.examining import as_inspected, corrected_picture, stored_corrections
from retinaflow.framework.method import Method
from retinaflow.io.atomic import write_bytes
from retinaflow.io.bundle import Bundle
from retinaflow.io.bundles import details_by_recipe
from retinaflow.io.digests import refuse_changed
from retinaflow.pipeline.folders import RESULTS
from retinaflow.pipeline.jobs.arguments import Draw
from retinaflow.report.biomarkers.sections import Differences
from retinaflow.report.blocks import Section
from retinaflow.report.cohort import applied_sections, cohort_section, quality_section
from retinaflow.report.drawing import DrawnSection, draw
from retinaflow.report.empty_values import empty_value_sections
from retinaflow.report.results import Inspected, StudyResults, task_results
from retinaflow.report.reviewing import review_sections


@dataclass(frozen=True)
class Drawing:
    """What one job drew."""

    subject: str
    task: str
    sections: dict[int, DrawnSection]  # by their places among all of that subject and task

    __pydantic_config__ = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


DRAWING = TypeAdapter(Drawing)


def draw_sections(
    job: Draw,
    checks: str,
    details: list[str],
    evaluations: list[str],
    analyses: list[str],
    biomarkers: list[str],
    output: str,
) -> None:
    """The files are those of the job's subject alone: the scans are drawn while tasks still run."""
    method = job.method
    results = study_results(method, checks, details, evaluations, analyses)
    match job.subject:
        case "scans":
            sections = _scan_sections(method, results)
        case "model":
            sections = _model_sections(method, results)
        case "differences":
            compared = differences_by_task(method, results, Biomarkers.load(biomarkers[0]))
            sections = compared[job.task].sections()
    places = range(job.part, len(sections), job.parts)
    drawn = {place: draw(sections[place], results.aliases) for place in places}
    refuse_changed(job.files)
    write_bytes(Path(output), DRAWING.dump_json(Drawing(job.subject, job.task, drawn)))


def study_results(
    method: Method, checks: str, details: list[str], evaluations: list[str], analyses: list[str]
) -> StudyResults:
    quality, modality = Bundle(checks), method.modality
    stored = stored_corrections(quality, quality.names("json"))
    inspected = Inspected(
        partial(as_inspected, stored=stored, modality=modality),
        partial(corrected_picture, modality=modality),
    )
    tasks = list(task_results(RESULTS, evaluations, analyses).values())
    measured = details_by_recipe(details)
    return StudyResults(method.study, quality, measured, tasks, inspected, method.cautions)


def differences_by_task(
    method: Method, results: StudyResults, found: Biomarkers
) -> dict[str, Differences]:
    has_scans = method.modality.sheet.has_scans
    return {name: Differences(results, found, name, has_scans) for name in found.answers}


def _scan_sections(method: Method, results: StudyResults) -> list[Section]:
    reporter = method.reporter()
    columns = {column for recipe in results.details.values() for column in recipe.values}
    dictionary = describe_columns(method.settings.method, columns)
    technical = set(dictionary.query("role == 'technical'")["column"])
    return [
        *reporter.study_sections(results),
        *empty_value_sections(results, technical),
        *review_sections(results.study),
        quality_section(results, reporter),
    ]


def _model_sections(method: Method, results: StudyResults) -> list[Section]:
    [task] = results.tasks
    return [
        *method.reporter().task_sections(results, task),
        cohort_section(results, results.planned(task), results.losses(task), task["cohort"]),
        *applied_sections(results, task),
    ]
