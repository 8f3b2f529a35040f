"""Whether the way in which the scans were taken could explain a result."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from retinaflow.methods.task import TaskData
from retinaflow.stats.intervals import auc_estimate


def acquisition_aucs(task: TaskData, acquisition: pd.DataFrame) -> pd.DataFrame:
    """How well each fact of acquisition predicts the label, by the classes' shares at its level."""
    fold, member_of = task.design.roles[-1], np.eye(len(task.classes))[task.y]
    table = []
    for name, cells in acquisition.items():
        level, levels = pd.factorize(task.rows["sample"].map(cells))
        if len(levels) > 1:
            counts = np.zeros((fold.max() + 1, len(levels), len(task.classes)))
            np.add.at(counts, (fold, level), member_of)
            elsewhere = (counts.sum(axis=0) - counts + member_of.mean(axis=0))[fold, level]
            shares = elsewhere / elsewhere.sum(axis=1, keepdims=True)
            auc = auc_estimate(shares, task.y, task.groups, fold)
            table.append((name, *auc[:3], _association_p(level, task)))
    aucs = pd.DataFrame(table, columns=["factor", "auc", "low", "high", "p"])
    return aucs.assign(confounds=(aucs["p"] < 0.01) & (aucs["auc"] >= 0.6))


def _association_p(level: np.ndarray, task: TaskData) -> float:
    """Pearson's test of level against class, counting a patient once in each cell."""
    _, level, y = np.unique([task.groups, level, task.y], axis=1)
    observed = pd.crosstab(level, y).to_numpy()
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    freedom = (observed.shape[0] - 1) * (observed.shape[1] - 1)
    return float(chdtrc(freedom, ((observed - expected) ** 2 / expected).sum()))
