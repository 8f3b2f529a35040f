"""Running one search job, and keeping its standings in a bundle."""

from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.learn.candidates import Scored, Split
from retinaflow.learn.search import MOST_MEMBERS, ScoredCandidate, SearchResult, merge, search
from retinaflow.learn.splits import Design
from retinaflow.methods.grid import Grid
from retinaflow.methods.task import TaskData
from retinaflow.methods.work import Work
from retinaflow.progress import progress


class Search:
    """One part of a task's candidates, with its features loaded."""

    def __init__(self, task: TaskData, work: Work) -> None:
        self.task, self.work = task, work
        self.grid: Grid = resolve_name(task.files.grid)(work.settings, task.seed)
        shards = {recipe: task.shards[recipe] for recipe in work.recipes}
        self.features = self.grid.features(shards, task.rows)

    def run(self, y: np.ndarray, design: Design) -> SearchResult:
        def score(splits: list[Split]) -> Iterator[Scored]:
            blocks = self.grid.score(self.features, y, self.task.groups, splits)
            for block in progress(blocks, "candidates", lambda block: len(block.candidates)):
                named = [{**candidate, "search": self.work.name} for candidate in block.candidates]
                yield Scored(named, block.scores)

        return search(score, y, design, shortlist_length(self.task))


def shortlist_length(task: TaskData) -> int:
    return max(MOST_MEMBERS, task.files.top or 0)


def save_standings(path: Path, standings: SearchResult) -> None:
    def members() -> Iterator[tuple[str, Any]]:
        yield "leaderboard", standings.leaderboard
        yield "entries", [[entry[:2] for entry in entries] for entries in standings.shortlists]
        for trial, entries in enumerate(standings.shortlists):
            yield str(trial), np.array([entry.scores for entry in entries])

    write_bundle(path, members(), compress=False)


def load_standings(task: TaskData) -> SearchResult:
    """The standings of all the task's searches together."""

    def load(bundle: Bundle) -> SearchResult:
        shortlists = [
            [
                ScoredCandidate(candidate, auc, scores)
                for (candidate, auc), scores in zip(entries, bundle[str(trial)], strict=True)
            ]
            for trial, entries in enumerate(bundle["entries"])
        ]
        return SearchResult(bundle["leaderboard"], shortlists)

    return merge((load(Bundle(path)) for _, path in task.files.searches), shortlist_length(task))


def leaderboard_table(standings: SearchResult) -> pd.DataFrame:
    table = pd.DataFrame(standings.leaderboard)
    return table.sort_values(["auc", "id"], ascending=[False, True], ignore_index=True)
