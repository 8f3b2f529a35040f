"""The job that writes a study's report."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from platform import python_version

import pandas as pd

from retinaflow.io.atomic import write_bytes
from retinaflow.io.bundle import Bundle
from retinaflow.io.results import save_table, summary_path
from retinaflow.io.shards import Shards
from retinaflow.methods.registry import get_method
from retinaflow.report.cohort import applied_sections, cohort_section, quality_section
from retinaflow.report.page import Page
from retinaflow.report.results import Reporter, StudyResults, TaskResults
from retinaflow.report.wording import methods_section, tripod_section
from retinaflow.study.cohort import Study


def report_study(
    output: Path,
    study: Study,
    quality: str,
    shards: dict[str, list[str]],
    analyses: dict[str, list[str]],
    libraries: dict[str, str],
) -> None:
    method, folder = get_method(study.settings.method), output.parent
    reporter: Reporter = resolve_name(method.reporter)()
    results = StudyResults(
        study,
        folder,
        Bundle(quality),
        {recipe: Shards(paths) for recipe, paths in shards.items()},
        [TaskResults(folder / task.name, analyses[task.name]) for task in study.tasks],
        resolve_name(method.previewer),
    )
    page = Page(folder, results.aliases)
    for task in results.tasks:
        sections = reporter.task_sections(results, task)
        sections += [cohort_section(results, task), *applied_sections(results, task)]
        page.add(f"Task {task.name}", sections, prefix=f"{task.name}.")
    page.add("The scans", [*reporter.study_sections(results), quality_section(results)])

    software = {"retinaflow": version("retinaflow"), "Python": python_version(), **libraries}
    cited = f"retinaflow's {method.title} method" + (
        f", after “{method.paper}”" if method.paper else ""
    )
    writing = [methods_section(results, reporter, cited, software)]
    page.add("Writing it up", [*writing, tripod_section(results)] if results.tasks else writing)

    for name, table in reporter.exports(results).items():
        save_table(table, folder / f"{name}.csv")
    key = [(kind, *pair) for kind, names in results.aliases.items() for pair in names.items()]
    table = pd.DataFrame(key, columns=["kind", "id", "alias"])
    save_table(table[["alias", "kind", "id"]].sort_values("alias"), folder / "aliases.csv")
    summary = {
        "name": study.name,
        "method": method.title,
        "samples": len(study.samples),
        "generated": results.generated,
        "tasks": [
            {"name": t.name, **asdict(reporter.full_headline(results, t))} for t in results.tasks
        ],
    }
    write_bytes(summary_path(folder), json.dumps(summary).encode())
    manifest = summary_path(folder).with_name("exports.json")
    page.write(output, "report.html", manifest, title=study.name, study=summary)
