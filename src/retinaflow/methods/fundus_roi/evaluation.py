"""The nested evaluation is the shared one; `published` is read from the paper's runs."""

import numpy as np
import pandas as pd

from retinaflow.framework.classification import PAPER_METRICS, Classification, Figures, with_spread
from retinaflow.framework.task import Context, Outcome, TaskData
from retinaflow.stats.auc import within_fold_auc
from retinaflow.stats.welch import mean_and_margin


class RegionEvaluator(Classification):
    def published(self, task: TaskData, leaderboard: pd.DataFrame) -> Figures:
        """The most accurate classifier at the first ratio: means, with their 95% intervals."""
        runs = leading_runs(task.analyses.table("runs"))
        runs = runs[runs["classifier"] == most_accurate(runs)]
        return {
            name: with_spread(*mean_and_margin(runs[name].to_numpy())) for name in PAPER_METRICS
        }

    def evaluate(self, task: TaskData, context: Context) -> Outcome:
        outcome = super().evaluate(task, context)
        area = task.rows["area_px"].to_numpy(float)
        [by_size] = within_fold_auc(np.column_stack([-area, area])[None], task.y, 0 * task.y)
        outcome.details["size_auc"] = float(by_size)
        return outcome


def leading_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Those with all features and the largest training part."""
    return runs[
        (runs["features"] == "both") & (runs["train_percent"] == runs["train_percent"].max())
    ]


def most_accurate(runs: pd.DataFrame) -> str:
    return str(runs.groupby("classifier")["accuracy"].mean().idxmax())
