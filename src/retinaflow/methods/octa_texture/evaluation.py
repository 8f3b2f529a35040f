"""The usual evaluation, and the principal components' variance for the report."""

import numpy as np
import pandas as pd

from retinaflow.framework.classification import Classification, Figures
from retinaflow.framework.searches import KernelSearch
from retinaflow.framework.task import Context, Outcome, TaskData
from retinaflow.learn.candidates import Split
from retinaflow.learn.kernel.grid import layer_combinations
from retinaflow.learn.kernel.spaces import PrincipalComponents


class TextureEvaluator(Classification):
    def published(self, task: TaskData, leaderboard: pd.DataFrame) -> Figures:
        return super().published(task, best_first(leaderboard))

    def evaluate(self, task: TaskData, context: Context) -> Outcome:
        outcome = super().evaluate(task, context)
        outcome.details["components"] = _components(task, outcome.leaderboard)
        return outcome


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
    search = next(each for each in task.searches if each.name == best["search"])
    assert isinstance(search, KernelSearch)  # no other has principal components
    blocks = search.learner(task.features, task.rows, task.seed).blocks
    layers = layer_combinations(list(blocks))[best["layers"]]
    principal = PrincipalComponents(blocks, search.pca_variance)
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
