"""The paper's protocol: repeated k-fold on its ten features."""

import numpy as np
import pandas as pd

from retinaflow.framework.classification import PAPER_METRICS, Classification, Figures, with_spread
from retinaflow.framework.task import TaskData
from retinaflow.learn.candidates import Split
from retinaflow.learn.classifiers.catalogue import Kind
from retinaflow.learn.splits import assign_folds
from retinaflow.methods.oct_layers.steps import RepeatedFolds
from retinaflow.stats.metrics import fold_metrics


def repeated_folds(task: TaskData, step: RepeatedFolds) -> dict[str, pd.DataFrame]:
    """Each classifier's metrics in each repeat, from that repeat's pooled predictions."""
    learner = step.search.learner(task.features, task.rows, task.seed)
    tables = []
    for repeat in range(step.repeats):
        fold = assign_folds(task.y, task.groups, step.folds, task.seed + repeat)
        splits = [
            Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)
        ]
        y = task.y[np.concatenate([split.test for split in splits])]
        for (candidate,), scores in learner.score(task.y, task.groups, splits):
            metrics = fold_metrics(np.concatenate(scores, axis=1), y, np.zeros_like(y))
            row = {"classifier": candidate["classifier"], "repeat": repeat, "folds": len(splits)}
            tables.append(row | {name: value.item() for name, value in metrics.items()})
    return {"published": pd.DataFrame(tables)}


def headline_classifier(repeats: pd.DataFrame) -> Kind:
    """The paper's random forest, or the most accurate classifier if that was not run."""
    accuracy = repeats.groupby("classifier")["accuracy"].mean()
    return "random_forest" if "random_forest" in accuracy else accuracy.idxmax()


class LayerClassification(Classification):
    def published(self, task: TaskData, leaderboard: pd.DataFrame) -> Figures:
        repeats = task.analyses.table("published")
        chosen = repeats[repeats["classifier"] == headline_classifier(repeats)]
        return {
            name: with_spread(chosen[name].mean(), chosen[name].std()) for name in PAPER_METRICS
        }
