"""The job that writes the index of all studies, and clears up after the run."""

import json
from collections.abc import Iterator
from pathlib import Path

from retinaflow.io.atomic import DRAFT_SUFFIX
from retinaflow.pipeline.folders import RESULTS, remove_superseded, writing
from retinaflow.pipeline.jobs.arguments import Index
from retinaflow.report.blocks import Section
from retinaflow.report.drawing import draw
from retinaflow.report.page import Page


def write_index(
    job: Index, summaries: list[str], evaluations: list[str], analyses: list[str], output: str
) -> None:
    """`evaluations` and `analyses` are those of the tasks that are compared."""
    studies = [json.loads(Path(summary).read_bytes()) for summary in summaries]
    with writing("index", RESULTS) as outputs:
        page = Page(outputs, RESULTS / "_comparisons")
        if job.compare:
            sections = _comparisons(job, evaluations, analyses)
            page.add("Paired comparisons", (draw(section, aliases={}) for section in sections))
        page.write(Path(output), "index.html", title="All studies", studies=studies)
    remove_superseded([study["name"] for study in studies], job.planned)
    for draft in list(RESULTS.rglob(f".*{DRAFT_SUFFIX}")):
        draft.unlink(missing_ok=True)


def _comparisons(job: Index, evaluations: list[str], analyses: list[str]) -> Iterator[Section]:
    # These are slow to import, and most projects compare nothing.
    from retinaflow.report.comparison import comparison_blocks
    from retinaflow.report.results import task_results

    tasks = task_results(RESULTS, evaluations, analyses)
    for pair in job.compare:
        yield Section(" against ".join(pair), comparison_blocks(tasks, pair))
        first, second = (job.methods[name.partition("/")[0]].reporter() for name in pair)
        if type(first) is type(second):
            yield from first.comparison_sections(tasks[pair[0]], second, tasks[pair[1]])
