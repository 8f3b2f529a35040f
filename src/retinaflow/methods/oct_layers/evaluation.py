"""The paper's protocol: repeated k-fold on its ten features."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.learn.candidates import Split
from retinaflow.learn.classifiers.catalogue import Kind
from retinaflow.learn.splits import assign_folds
from retinaflow.methods.classification import PAPER_METRICS, Classification
from retinaflow.methods.oct_layers.candidates import LayerGrid
from retinaflow.methods.task import TaskData
from retinaflow.stats.metrics import fold_metrics


def repeated_folds(task: TaskData, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Each classifier's metrics in each repeat, from that repeat's pooled predictions."""
    grid = LayerGrid(settings["grid"], task.seed)
    features = grid.features(task.shards, task.rows)
    tables = []
    for repeat in range(settings["repeats"]):
        fold = assign_folds(task.y, task.groups, settings["folds"], task.seed + repeat)
        splits = [
            Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)
        ]
        y = task.y[np.concatenate([split.test for split in splits])]
        for (candidate,), scores in grid.score(features, task.y, task.groups, splits):
            metrics = fold_metrics(np.concatenate(scores, axis=1), y, np.zeros_like(y))
            row = {"classifier": candidate["classifier"], "repeat": repeat, "folds": len(splits)}
            tables.append(row | {name: value.item() for name, value in metrics.items()})
    return {"published": pd.DataFrame(tables)}


def headline_classifier(repeats: pd.DataFrame) -> Kind:
    """The paper's random forest, or the most accurate classifier if that was not run."""
    accuracy = repeats.groupby("classifier")["accuracy"].mean()
    return "random_forest" if "random_forest" in accuracy else accuracy.idxmax()


class LayerClassification(Classification):
    def published(self, task: TaskData, leaderboard: pd.DataFrame) -> Mapping[str, Any]:
        repeats = task.analyses.table("published")
        chosen = repeats[repeats["classifier"] == headline_classifier(repeats)]
        return {
            name: np.clip(
                chosen[name].mean() + np.array([0, -chosen[name].std(), chosen[name].std()]), 0, 1
            )
            for name in PAPER_METRICS
        }
