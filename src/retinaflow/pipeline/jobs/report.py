"""The job that puts a study's report together."""

import json
from collections import ChainMap, defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from platform import python_version

import pandas as pd

from retinaflow.biomarkers.results import Biomarkers
from retinaflow.io.atomic import write_bytes
from retinaflow.pipeline.folders import writing
from retinaflow.pipeline.jobs.arguments import Report
from retinaflow.pipeline.jobs.draw import DRAWING, differences_by_task, study_results
from retinaflow.report.biomarkers.sections import Differences, definitions_section
from retinaflow.report.biomarkers.visits import visit_sections, visits_methods_text
from retinaflow.report.blocks import Headline, Section
from retinaflow.report.drawing import DrawnSection, draw
from retinaflow.report.page import Page
from retinaflow.report.results import Reporter, StudyResults
from retinaflow.report.wording import methods_section, tripod_section


def write_report(
    job: Report,
    checks: str,
    details: list[str],
    evaluations: list[str],
    analyses: list[str],
    biomarkers: str,
    drawings: list[str],
    *,
    page: str,
    aliases: str,
    summary: str,
) -> None:
    method, study, folder = job.method, job.method.study, Path(page).parent
    results = study_results(method, checks, details, evaluations, analyses)
    reporter, found = method.reporter(), Biomarkers.load(biomarkers)
    compared = differences_by_task(method, results, found)
    by_task = _headlines(reporter, results, compared)
    headlines = {
        "name": study.name,
        "method": method.title,
        "samples": len(study.samples),
        "generated": results.generated,
        "tasks": [{"name": name, **asdict(headline)} for name, headline in by_task.items()],
    }

    def drawn(sections: Iterable[Section]) -> list[DrawnSection]:
        return [draw(section, results.aliases) for section in sections]

    chapters = _chapters(drawings)
    scans = chapters.pop("")
    with writing("report", folder) as outputs:
        report = Page(outputs, folder)
        for task, sections in chapters.items():
            report.add(f"Task {task}", sections, prefix=f"{task}.")
        report.add("All tasks", drawn(reporter.sections_across_tasks(results)))
        report.add("Visits", drawn(visit_sections(found)))
        report.add("The scans" if method.modality.sheet.has_scans else "The data", scans)
        report.add("Writing it up", drawn(_writing_up(job, reporter, results, found, compared)))
        report.write(Path(page), "report.html", title=study.name, study=headlines)
        for name, table in reporter.exports(results).items():
            outputs.add_table(folder / f"{name}.csv", table)
        key = [(kind, *pair) for kind, names in results.aliases.items() for pair in names.items()]
        table = pd.DataFrame(key, columns=["kind", "id", "alias"])
        outputs.add_table(aliases, table[["alias", "kind", "id"]].sort_values("alias"))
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


def _chapters(files: list[str]) -> dict[str, list[DrawnSection]]:
    """By task, or under no name for the scans. The parts of one subject are listed together."""
    drawings = (DRAWING.validate_json(Path(file).read_bytes()) for file in files)
    chapters: dict[str, list[DrawnSection]] = defaultdict(list)
    for (task, _), parts in groupby(drawings, lambda each: (each.task, each.subject)):
        sections = ChainMap(*(part.sections for part in parts))
        chapters[task] += [sections[place] for place in sorted(sections)]
    return chapters


def _writing_up(
    job: Report,
    reporter: Reporter,
    results: StudyResults,
    found: Biomarkers,
    compared: dict[str, Differences],
) -> list[Section]:
    software = {"retinaflow": version("retinaflow"), "Python": python_version(), **job.libraries}
    follows_paper = job.method.paper and (results.tasks or not compared)  # it is of a classifier
    after = f", after “{job.method.paper}”" if follows_paper else ""
    statistics = [*(each.methods_text() for each in compared.values()), visits_methods_text(found)]
    methods = methods_section(
        results, reporter, f"retinaflow's {job.method.title} method{after}", statistics, software
    )
    tripod = [tripod_section(results, reporter)] if results.tasks else []
    return [methods, definitions_section(compared.values()), *tripod]
