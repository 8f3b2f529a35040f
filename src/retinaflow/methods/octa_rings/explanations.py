"""Each eye's votes and LIME weights by ring, from the outer fold's model that never saw it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from retinaflow.framework.learners import TableLearner
from retinaflow.framework.searching import load_results
from retinaflow.framework.task import TaskData
from retinaflow.learn import lime
from retinaflow.learn.candidates import Split
from retinaflow.learn.nested import FoldResult
from retinaflow.methods.octa_rings.evaluation import RingVote
from retinaflow.methods.octa_rings.steps import RingExplanations
from retinaflow.progress import progress


def explain_rings(task: TaskData, step: RingExplanations) -> dict[str, pd.DataFrame]:
    """A table of sample, label, predicted, width, ring, vote and `seed_N`, for the first repeat."""
    folds = RingVote().select(task, load_results(task), task.y, task.design)
    learner = step.search.learner(task.features, task.rows, task.seed)
    splits, names, tables = task.design.outer_splits(), np.array(task.classes), []
    seeds = [task.seed + number for number in range(step.lime.seeds)]
    for number in progress(step.share(np.flatnonzero(task.design.repeats == 0)), "folds"):
        fold, split = folds[number], splits[number]
        votes, weights = explain_fold(
            learner, task.y, task.groups, fold, split, seeds, step.lime.samples
        )
        eyes = task.rows.iloc[split.test][["sample", "label"]]
        tables += [
            eyes.assign(
                predicted=names[fold.predicted[split.test]],
                width=member["width"],
                ring=member["ring"],
                vote=names[vote],
                **{f"seed_{seed}": values for seed, values in zip(seeds, weight, strict=True)},
            )
            for member, vote, weight in zip(fold.members, votes, weights, strict=True)
        ]
    return {"lime": pd.concat(tables, ignore_index=True)} if tables else {}


def explain_fold(
    learner: TableLearner,
    y: np.ndarray,
    groups: np.ndarray,
    fold: FoldResult,
    split: Split,
    seeds: list[int],
    samples: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Votes (member, test row), and the mean absolute weight of each member's features in the
    probability of the predicted class (member, seed, test row)."""
    train, test = split
    arrays = learner.take(train).fit(y[train], groups[train], fold.members)
    own = [learner.columns(member["set"]) for member in fold.members]
    features, [source] = pd.concat(own, axis=1), learner.search.sources
    x = features.to_numpy(float)

    def members(rows: np.ndarray) -> np.ndarray:
        drawn = replace(learner, frames={source: pd.DataFrame(rows, columns=features.columns)})
        scores = drawn.predict(arrays, fold.members)
        return fold.ensemble.member_probabilities(scores)

    def mean(rows: np.ndarray) -> np.ndarray:
        return members(rows).mean(axis=0)

    every = np.abs(lime.explain(mean, x[train], x[test], seeds, samples))
    weights = every[:, np.arange(len(test)), fold.predicted[test]]
    by_ring = np.split(weights, np.cumsum([table.shape[1] for table in own])[:-1], axis=2)
    return fold.ensemble.votes(members(x[test])), np.array([w.mean(axis=2) for w in by_ring])
