"""The best classifier of each ring votes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.learn.search import ScoredCandidate, best
from retinaflow.methods.classification import PAPER_METRICS, Classification
from retinaflow.methods.task import Context, Evaluation, TaskData, metric_table
from retinaflow.stats.auc import within_fold_auc
from retinaflow.stats.predictions import table_metrics


class RingVote(Classification):
    vote = True

    def choose(
        self, entries: list[ScoredCandidate], count: int, y: np.ndarray, role: np.ndarray
    ) -> list[ScoredCandidate]:
        """Each ring's best by inner AUC, of the width whose rings do best together."""
        panels: dict[str, dict[int, ScoredCandidate]] = defaultdict(dict)
        for entry in best(entries, len(entries)):
            panels[entry.candidate["width"]].setdefault(entry.candidate["ring"], entry)
        options = [[seats[ring] for ring in sorted(seats)] for _, seats in sorted(panels.items())]
        means = [np.mean([entry.scores for entry in panel], axis=0) for panel in options]
        return options[within_fold_auc(np.array(means), y, role).argmax()]

    def published(self, task: TaskData, leaderboard: pd.DataFrame) -> Mapping[str, Any]:
        metrics = table_metrics(task.analyses.table("published_vote"), task.classes)
        return {name: metrics[name] for name in PAPER_METRICS}

    def evaluate(self, task: TaskData, context: Context) -> Evaluation:
        """With the CNN baselines, on the nested protocol's outer folds, as further protocols."""
        evaluation = super().evaluate(task, context)
        if "cnn_nested" not in task.analyses:
            return evaluation
        baselines = [
            metric_table(f"cnn_{network}", table_metrics(scored, task.classes))
            for network, scored in task.analyses.table("cnn_nested").groupby("network")
        ]
        return replace(evaluation, metrics=pd.concat([evaluation.metrics, *baselines]))
