"""The job that writes a study's report."""

import json
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from platform import python_version

import pandas as pd

from retinaflow.biomarkers.results import Biomarkers
from retinaflow.framework.examining import as_inspected, corrected_picture, stored_corrections
from retinaflow.io.atomic import write_bytes
from retinaflow.io.bundle import Bundle
from retinaflow.io.bundles import details_by_recipe
from retinaflow.io.digests import refuse_changed
from retinaflow.pipeline.folders import RESULTS, writing
from retinaflow.pipeline.jobs.arguments import Report
from retinaflow.report.biomarkers.sections import Differences, definitions_section
from retinaflow.report.biomarkers.visits import visit_sections, visits_methods_text
from retinaflow.report.blocks import Headline, Section
from retinaflow.report.cohort import applied_sections, cohort_section, quality_section
from retinaflow.report.empty_values import empty_value_sections
from retinaflow.report.page import Page
from retinaflow.report.results import Inspected, Reporter, StudyResults, task_results
from retinaflow.report.reviewing import review_sections
from retinaflow.report.wording import methods_section, tripod_section


def write_report(
    job: Report,
    checks: str,
    details: list[str],
    evaluations: list[str],
    analyses: list[str],
    biomarkers: str,
    *,
    page: str,
    aliases: str,
    summary: str,
) -> None:
    method, study, folder = job.method, job.method.study, Path(page).parent
    tasks = list(task_results(RESULTS, evaluations, analyses).values())
    measured, reporter = details_by_recipe(details), method.reporter()
    quality, modality = Bundle(checks), method.modality
    stored = stored_corrections(quality, quality.names("json"))
    inspected = Inspected(
        partial(as_inspected, stored=stored, modality=modality),
        partial(corrected_picture, modality=modality),
    )
    results = StudyResults(study, quality, measured, tasks, inspected, method.cautions)
    found = Biomarkers.load(biomarkers)
    has_scans = method.modality.sheet.has_scans
    compared = {name: Differences(results, found, name, has_scans) for name in found.answers}
    by_task = _headlines(reporter, results, compared)
    headlines = {
        "name": study.name,
        "method": method.title,
        "samples": len(study.samples),
        "generated": results.generated,
        "tasks": [{"name": name, **asdict(headline)} for name, headline in by_task.items()],
    }
    with writing("report", folder) as outputs:
        report = Page(outputs, folder, results.aliases)
        _add_tasks(report, reporter, results, compared)
        _add_study(report, job, reporter, results, found, compared)
        report.write(Path(page), "report.html", title=study.name, study=headlines)
        for name, table in reporter.exports(results).items():
            outputs.add_table(folder / f"{name}.csv", table)
        key = [(kind, *pair) for kind, names in results.aliases.items() for pair in names.items()]
        table = pd.DataFrame(key, columns=["kind", "id", "alias"])
        outputs.add_table(aliases, table[["alias", "kind", "id"]].sort_values("alias"))
        refuse_changed(job.files)
    write_bytes(Path(summary), json.dumps(headlines).encode())


def _headlines(
    reporter: Reporter, results: StudyResults, compared: dict[str, Differences]
) -> dict[str, Headline]:
    headlines = {task.name: reporter.full_headline(results, task) for task in results.tasks}
    for name, differences in compared.items():
        if name in headlines:
            headlines[name].sentences.append(differences.summary())
        else:
            headlines[name] = differences.headline()
    return headlines


def _add_tasks(
    page: Page, reporter: Reporter, results: StudyResults, compared: dict[str, Differences]
) -> None:
    chapters: dict[str, list[Section]] = {}
    for task in results.tasks:
        chapters[task.name] = [
            *reporter.task_sections(results, task),
            cohort_section(results, results.planned(task), results.losses(task), task["cohort"]),
            *applied_sections(results, task),
        ]
    for name, differences in compared.items():
        chapters.setdefault(name, []).extend(differences.sections())
    for name, sections in chapters.items():
        page.add(f"Task {name}", sections, prefix=f"{name}.")


def _add_study(
    page: Page,
    job: Report,
    reporter: Reporter,
    results: StudyResults,
    found: Biomarkers,
    compared: dict[str, Differences],
) -> None:
    page.add("Visits", visit_sections(found))
    technical = found.dictionary.query("role == 'technical'")["column"]
    scans = [*reporter.study_sections(results), *empty_value_sections(results, set(technical))]
    scans += review_sections(results.study)
    title = "The scans" if job.method.modality.sheet.has_scans else "The data"
    page.add(title, [*scans, quality_section(results, reporter)])
    software = {"retinaflow": version("retinaflow"), "Python": python_version(), **job.libraries}
    follows_paper = job.method.paper and (results.tasks or not compared)  # it is of a classifier
    after = f", after “{job.method.paper}”" if follows_paper else ""
    statistics = [*(each.methods_text() for each in compared.values()), visits_methods_text(found)]
    methods = methods_section(
        results, reporter, f"retinaflow's {job.method.title} method{after}", statistics, software
    )
    tripod = [tripod_section(results, reporter)] if results.tasks else []
    page.add("Writing it up", [methods, definitions_section(compared.values()), *tripod])
