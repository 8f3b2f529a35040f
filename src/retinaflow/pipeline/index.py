"""The job that writes the index of all studies."""

import json
from pathlib import Path
from pkgutil import resolve_name

from retinaflow.io.results import summary_path
from retinaflow.report.blocks import Section
from retinaflow.report.page import Page
from retinaflow.report.results import TaskResults


def write_index(
    output: Path,
    studies: list[str],
    compare: list[tuple[str, str]],
    reporters: dict[str, str],
    analyses: dict[str, list[str]],
) -> None:
    """`reporters` and `analyses` are by STUDY/TASK, for the tasks that are compared."""
    folder, sections = output.parent, []
    tasks = {name: TaskResults(folder / name, paths) for name, paths in analyses.items()}
    for first, second in compare:
        from retinaflow.report.comparison import comparison_blocks

        sections.append(
            Section(f"{first} against {second}", comparison_blocks(tasks, (first, second)))
        )
        if reporters[first] == reporters[second]:
            reporter = resolve_name(reporters[first])()
            sections += reporter.comparison_sections(tasks[first], tasks[second])
    page = Page(folder / "_comparisons")
    page.add("Paired comparisons", sections)
    summaries = [json.loads(summary_path(folder / name).read_bytes()) for name in studies]
    manifest = folder / ".work" / "exports.json"
    page.write(output, "index.html", manifest, title="All studies", studies=summaries)
