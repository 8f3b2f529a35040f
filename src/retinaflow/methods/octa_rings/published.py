"""The paper's own procedure: one split, on whose test part each ring's classifier is picked."""

from collections import defaultdict

import numpy as np
import pandas as pd

from retinaflow.framework.task import TaskData
from retinaflow.learn.candidates import Candidate, Split
from retinaflow.learn.splits import complete_folds
from retinaflow.methods.octa_rings.steps import SplitAndVote
from retinaflow.stats.metrics import fold_metrics
from retinaflow.stats.predictions import prediction_columns

SHOWN = ("accuracy", "precision", "sensitivity", "f1")


def paper_split(task: TaskData, parts: int) -> Split:
    return _splits(task, parts, task.seed)[0]


def split_and_vote(task: TaskData, step: SplitAndVote) -> dict[str, pd.DataFrame]:
    learner = step.search.learner(task.features, task.rows, task.seed)

    def score(candidates: list[Candidate], split: Split) -> np.ndarray:
        train, test = split
        arrays = learner.take(train).fit(task.y[train], task.groups[train], candidates)
        return learner.take(test).predict(arrays, candidates)

    split, candidates = paper_split(task, step.protocol.parts), learner.candidates()
    truth = task.y[split.test]
    scores = np.concatenate([score([candidate], split) for candidate in candidates])
    metrics = fold_metrics(scores, truth, np.zeros(len(truth), int))
    table = pd.DataFrame(candidates).assign(**{k: metrics[k][:, 0] for k in (*SHOWN, "auc")})
    usable = table[np.isfinite(scores).all(axis=(1, 2))]
    ranked = usable.sort_values(["accuracy", "auc", "id"], ascending=[False, False, True])
    panels = defaultdict(list)
    for number, width in ranked.drop_duplicates("vote_group").sort_index()["width"].items():
        panels[width].append(number)
    chosen = max(panels.values(), key=lambda panel: np.mean(majority(scores[panel]) == truth))

    members, by_fold = [candidates[number] for number in chosen], {}
    for fold, part in enumerate(_splits(task, step.protocol.folds, task.seed + 1), 1):
        by_fold[f"fold {fold}"] = (score(members, part).argmax(axis=2) == task.y[part.test]).mean(1)
    vote = prediction_columns(scores[chosen].mean(axis=0), majority(scores[chosen]), task.classes)
    return {
        "published_candidates": table.assign(chosen=table.index.isin(chosen)),
        "published_vote": task.rows.iloc[split.test].assign(repeat=0, fold=0, **vote),
        "published_folds": pd.DataFrame(members)[["ring", "classifier"]].assign(**by_fold),
    }


def majority(scores: np.ndarray) -> np.ndarray:
    """Decisions from scores (member, row, class). A tie goes to the higher mean probability."""
    tally = np.eye(scores.shape[2])[scores.argmax(axis=2)].sum(axis=0)
    return (tally + scores.mean(axis=0) / 2).argmax(axis=1)


def _splits(task: TaskData, folds: int, seed: int) -> list[Split]:
    fold = complete_folds(task.y, task.groups, folds, seed)
    return [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
