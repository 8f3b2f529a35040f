"""Running a search, and keeping its result in a bundle."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from retinaflow.framework.steps import Search
from retinaflow.framework.task import TaskData
from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.learn.candidates import MOST_MEMBERS, Scored, Split
from retinaflow.learn.search import ScoredCandidate, SearchResult, merge, search
from retinaflow.learn.splits import Design
from retinaflow.progress import progress


def run_search(task: TaskData, step: Search, y: np.ndarray, design: Design) -> SearchResult:
    learner = task.learner(step)

    def score(splits: list[Split]) -> Iterator[Scored]:
        blocks = learner.score(y, task.groups, splits)
        for block in progress(blocks, "candidates", lambda block: len(block.candidates)):
            yield Scored([each | {"search": step.name} for each in block.candidates], block.scores)

    return search(score, y, design, shortlist_length(task))


def shortlist_length(task: TaskData) -> int:
    return max(MOST_MEMBERS, task.scoring.top or 0)


def save_result(path: Path, result: SearchResult) -> None:
    def members() -> Iterator[tuple[str, object]]:
        yield "leaderboard", result.leaderboard
        yield "shortlists", [[each[:2] for each in shortlist] for shortlist in result.shortlists]
        for fold, shortlist in enumerate(result.shortlists):
            yield str(fold), np.array([each.scores for each in shortlist])

    write_bundle(path, members(), compress=False)


def load_results(task: TaskData) -> SearchResult:
    """The results of all the task's searches together."""
    return merge(saved_results(task), shortlist_length(task))


def saved_results(task: TaskData) -> Iterator[SearchResult]:
    """One for each of the task's searches, in their order."""

    def load(bundle: Bundle) -> SearchResult:
        shortlists = [
            [
                ScoredCandidate(candidate, auc, scores)
                for (candidate, auc), scores in zip(shortlist, bundle[str(fold)], strict=True)
            ]
            for fold, shortlist in enumerate(bundle["shortlists"])
        ]
        return SearchResult(bundle["leaderboard"], shortlists)

    return (load(Bundle(path)) for path in task.files.searches)


def leaderboard_table(result: SearchResult) -> pd.DataFrame:
    table = pd.DataFrame(result.leaderboard)
    return table.sort_values(["auc", "id"], ascending=[False, True], ignore_index=True)
