"""The best classifier of each ring votes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from retinaflow.framework.classification import PAPER_METRICS, Classification, Figures
from retinaflow.framework.task import Context, Outcome, TaskData, metric_table
from retinaflow.learn.nested import FoldResult
from retinaflow.learn.search import ScoredCandidate, best
from retinaflow.stats.auc import within_fold_auc
from retinaflow.stats.predictions import table_metrics


class RingVote(Classification):
    vote = True

    def choose(
        self, shortlist: list[ScoredCandidate], count: int, y: np.ndarray, role: np.ndarray
    ) -> list[ScoredCandidate]:
        """Each ring's best by inner AUC, of the width whose rings do best together."""
        panels: dict[str, dict[int, ScoredCandidate]] = defaultdict(dict)
        for each in best(shortlist, len(shortlist)):
            panels[each.candidate["width"]].setdefault(each.candidate["ring"], each)
        options = [
            [voters[ring] for ring in sorted(voters)] for _, voters in sorted(panels.items())
        ]
        means = [np.mean([each.scores for each in panel], axis=0) for panel in options]
        return options[within_fold_auc(np.array(means), y, role).argmax()]

    def grounds(
        self, fold: FoldResult, probabilities: np.ndarray, classes: list[str]
    ) -> Mapping[str, object]:
        votes = np.array(classes)[fold.ensemble.votes(probabilities)]
        rings = [f"vote_ring_{member['ring']}" for member in fold.members]
        return {
            **super().grounds(fold, probabilities, classes),
            **{f"votes_{name}": (votes == name).sum(axis=0) for name in classes},
            "ring_width": fold.members[0]["width"],
            **dict(zip(rings, votes, strict=True)),
        }

    def published(self, task: TaskData, leaderboard: pd.DataFrame) -> Figures:
        metrics = table_metrics(task.analyses.table("published_vote"), task.classes)
        return {name: metrics[name] for name in PAPER_METRICS}

    def evaluate(self, task: TaskData, context: Context) -> Outcome:
        """With the CNN baselines, on the nested protocol's outer folds, as further protocols."""
        outcome = super().evaluate(task, context)
        if "cnn_nested" not in task.analyses:
            return outcome
        baselines = [
            metric_table(f"cnn_{network}", table_metrics(scored, task.classes))
            for network, scored in task.analyses.table("cnn_nested").groupby("network")
        ]
        return replace(outcome, metrics=pd.concat([outcome.metrics, *baselines]))
