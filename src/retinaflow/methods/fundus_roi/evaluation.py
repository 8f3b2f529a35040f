"""The nested evaluation is the shared one; `published` is read from the paper's runs."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.methods.classification import PAPER_METRICS, Classification
from retinaflow.methods.task import Context, Evaluation, TaskData
from retinaflow.stats.auc import within_fold_auc
from retinaflow.stats.welch import mean_and_margin


class RegionEvaluator(Classification):
    def published(self, task: TaskData, leaderboard: pd.DataFrame) -> dict[str, Any]:
        """The most accurate classifier at the first ratio: means, with their 95% intervals."""
        runs = leading_runs(task.analyses.table("runs"))
        runs = runs[runs["classifier"] == most_accurate(runs)]
        summaries = {name: mean_and_margin(runs[name].to_numpy()) for name in PAPER_METRICS}
        return {
            name: np.clip([mean, mean - margin, mean + margin], 0, 1)
            for name, (mean, margin) in summaries.items()
        }

    def evaluate(self, task: TaskData, context: Context) -> Evaluation:
        evaluation = super().evaluate(task, context)
        area = task.rows["area_px"].to_numpy(float)
        [by_size] = within_fold_auc(np.column_stack([-area, area])[None], task.y, 0 * task.y)
        details = {"size_auc": float(by_size), "protocol": self.settings | {"seed": task.seed}}
        return replace(evaluation, details=evaluation.details | details)


def leading_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Those with all features and the largest training part."""
    return runs[
        (runs["features"] == "both") & (runs["train_percent"] == runs["train_percent"].max())
    ]


def most_accurate(runs: pd.DataFrame) -> str:
    return str(runs.groupby("classifier")["accuracy"].mean().idxmax())
