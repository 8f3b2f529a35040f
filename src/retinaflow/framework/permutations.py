"""The null distribution of the nested AUC."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from retinaflow.framework.classification import Classification
from retinaflow.framework.searching import run_search
from retinaflow.framework.task import Evaluator, TaskData
from retinaflow.learn.nested import HeldOutRows
from retinaflow.learn.splits import TooFewPatients, nested_design, permute_labels
from retinaflow.progress import progress
from retinaflow.stats.auc import within_fold_auc

SEEDS_A_STUDY = 100_003  # more than there can be draws, so that no two studies' seeds overlap


def permuted_aucs(task: TaskData, evaluator: Evaluator, draws: Sequence[int]) -> pd.DataFrame:
    """The nested AUC of the whole selection, on labels dealt out at random among the patients."""
    assert isinstance(evaluator, Classification)  # only a task with searches has permutations
    areas = []
    for draw in progress(draws, "permutations"):
        y = permute_labels(task.y, task.groups, seed=task.seed * SEEDS_A_STUDY + draw)
        try:
            design = nested_design(y, task.groups, **task.design_options)
        except TooFewPatients:
            continue
        results = (run_search(task, search, y, design) for search in task.searches)
        folds = evaluator.select_among(task, results, y, design)
        tested = HeldOutRows.of(design)
        once = tested.first_of(task.units)
        scores = tested.gather([fold.probabilities for fold in folds])[None, once]
        areas.append(within_fold_auc(scores, y[tested.row[once]], tested.outer_fold[once])[0])
    return pd.DataFrame({"auc": np.array(areas)})
