"""Each eye's votes and LIME weights by ring, from the outer fold's model that never saw it."""

from typing import Any

import numpy as np
import pandas as pd

from retinaflow.learn import lime
from retinaflow.learn.candidates import Split
from retinaflow.learn.nested import FoldResult
from retinaflow.methods.octa_rings.candidates import RingClassifiers
from retinaflow.methods.octa_rings.evaluation import RingVote
from retinaflow.methods.standings import load_standings
from retinaflow.methods.task import TaskData
from retinaflow.progress import progress


def explain_rings(task: TaskData, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """A table of sample, label, predicted, width, ring, vote and `seed_N`, for the first repeat."""
    trials = RingVote({}).trials(task, load_standings(task), task.y, task.design)
    grid = RingClassifiers(task.files.searches[0][0].settings, task.seed)
    features = grid.features(task.shards, task.rows)
    splits, names, tables = task.design.outer_splits(), np.array(task.classes), []
    seeds = [task.seed + number for number in range(settings["seeds"])]
    for number in progress(np.flatnonzero(task.design.repeats == 0).tolist(), "folds"):
        trial, split = trials[number], splits[number]
        votes, weights = explain_trial(
            grid, features, task.y, task.groups, trial, split, seeds, settings["samples"]
        )
        eyes = task.rows.iloc[split.test][["sample", "label"]]
        tables += [
            eyes.assign(
                predicted=names[trial.predicted[split.test]],
                width=member["width"],
                ring=member["ring"],
                vote=names[vote],
                **{f"seed_{seed}": values for seed, values in zip(seeds, weight, strict=True)},
            )
            for member, vote, weight in zip(trial.members, votes, weights, strict=True)
        ]
    return {"lime": pd.concat(tables, ignore_index=True)}


def explain_trial(
    grid: RingClassifiers,
    features: pd.DataFrame,
    y: np.ndarray,
    groups: np.ndarray,
    trial: FoldResult,
    split: Split,
    seeds: list[int],
    samples: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Votes (member, test row), and the mean absolute weight of each member's features in the
    probability of the predicted class (member, seed, test row)."""
    train, test = split
    arrays = grid.fit(features.iloc[train], y[train], groups[train], trial.members)
    own = [grid.columns(member, features) for member in trial.members]
    columns = [name for names in own for name in names]
    x = features[columns].to_numpy(float)

    def members(rows: np.ndarray) -> np.ndarray:
        scores = grid.predict(arrays, pd.DataFrame(rows, columns=columns), trial.members)
        return trial.ensemble.member_probabilities(scores)

    def mean(rows: np.ndarray) -> np.ndarray:
        return members(rows).mean(axis=0)

    every = np.abs([lime.explain(mean, x[train], x[test], seed, samples) for seed in seeds])
    weights = every[:, np.arange(len(test)), trial.predicted[test]]
    by_ring = np.split(weights, np.cumsum([len(names) for names in own])[:-1], axis=2)
    return trial.ensemble.votes(members(x[test])), np.array([w.mean(axis=2) for w in by_ring])
