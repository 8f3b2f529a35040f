"""The usual evaluation, and the principal components' variance for the report."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.learn.candidates import Split
from retinaflow.learn.kernel.grid import layer_combinations
from retinaflow.learn.kernel.spaces import PrincipalComponents
from retinaflow.methods.classification import Classification
from retinaflow.methods.standings import Search
from retinaflow.methods.task import Context, Evaluation, TaskData


class TextureEvaluator(Classification):
    def published(self, task: TaskData, leaderboard: pd.DataFrame) -> Mapping[str, Any]:
        return super().published(task, best_first(leaderboard))

    def evaluate(self, task: TaskData, context: Context) -> Evaluation:
        evaluation = super().evaluate(task, context)
        evaluation.details["components"] = _components(task, evaluation.leaderboard)
        return evaluation


def best_first(leaderboard: pd.DataFrame) -> pd.DataFrame:
    """By AUC, then balanced accuracy: an SVM may rank rows well and yet call them all alike."""
    keys = leaderboard[["auc", "balanced_accuracy"]].round(12)
    return leaderboard.loc[keys.sort_values(list(keys), ascending=False, kind="stable").index]


def _components(task: TaskData, leaderboard: pd.DataFrame) -> pd.DataFrame:
    """Of the best PCA candidate's features on all rows. Empty if there is no such candidate."""
    reduced = best_first(leaderboard[leaderboard["variant"] == "pca"])
    if reduced.empty:
        return pd.DataFrame({"component": []})
    best = reduced.iloc[0]
    work = next(work for work, _ in task.files.searches if work.name == best["search"])
    layers = layer_combinations(work.settings["layers"])[best["layers"]]
    principal = PrincipalComponents(Search(task, work).features, work.settings["pca_variance"])
    everything = Split(np.arange(len(task.y)), np.arange(0))
    points, shares = next(principal.components(everything, [layers]))
    number = np.arange(1, len(shares) + 1)
    return pd.DataFrame(
        {
            "descriptor": best["descriptor"],
            "layers": best["layers"],
            "component": number,
            "share_of_variance": shares,
            "kept": number <= points.shape[1],
        }
    )
