"""The job that writes the index of all studies, and clears up after the run."""

import json
from pathlib import Path

from retinaflow.io.atomic import DRAFT_SUFFIX
from retinaflow.pipeline.folders import RESULTS, remove_superseded, writing
from retinaflow.pipeline.jobs.arguments import Index
from retinaflow.report.blocks import Section
from retinaflow.report.page import Page
from retinaflow.report.results import TaskResults, task_results


def write_index(
    job: Index, summaries: list[str], evaluations: list[str], analyses: list[str], output: str
) -> None:
    """`evaluations` and `analyses` are those of the tasks that are compared."""
    studies = [json.loads(Path(summary).read_bytes()) for summary in summaries]
    tasks = task_results(RESULTS, evaluations, analyses)
    with writing("index", RESULTS) as outputs:
        page = Page(outputs, RESULTS / "_comparisons")
        sections = [section for pair in job.compare for section in _compare(job, tasks, pair)]
        page.add("Paired comparisons", sections)
        page.write(Path(output), "index.html", title="All studies", studies=studies)
    remove_superseded([study["name"] for study in studies], job.planned)
    for draft in list(RESULTS.rglob(f".*{DRAFT_SUFFIX}")):
        draft.unlink(missing_ok=True)


def _compare(job: Index, tasks: dict[str, TaskResults], pair: tuple[str, str]) -> list[Section]:
    from retinaflow.report.comparison import comparison_blocks

    sections = [Section(" against ".join(pair), comparison_blocks(tasks, pair))]
    first, second = (job.methods[name.partition("/")[0]].reporter() for name in pair)
    if type(first) is type(second):
        sections += first.comparison_sections(tasks[pair[0]], second, tasks[pair[1]])
    return sections
