"""The paper's protocol: each band of each region is a row, and rows are split at random."""

from collections.abc import Iterator
from itertools import product
from math import ceil

import numpy as np
import pandas as pd

from retinaflow.framework.task import Tables, TaskData
from retinaflow.learn.classifiers import fitting
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.measure.fundus.region_features import FEATURES, INTENSITY, TEXTURE
from retinaflow.methods.fundus_roi.columns import of_all_bands
from retinaflow.methods.fundus_roi.steps import ForestInspection, OnBandRows, RandomSplits
from retinaflow.progress import progress
from retinaflow.stats.metrics import fold_metrics

FEATURE_SETS = {"both": FEATURES, "intensity": INTENSITY, "texture": TEXTURE}
FEWEST_REGIONS = 10  # of a class that `max_rows` leaves


def random_splits(task: TaskData, step: RandomSplits) -> Tables:
    """Some of the repeats. As in the paper, feature sets are compared at the first ratio alone."""
    rows, percents = band_rows(task, step), step.train_percent
    designs = [(percent, "both") for percent in percents]
    designs += [(percents[0], "intensity"), (percents[0], "texture")]
    fits = list(product(step.repeats, designs, step.classifiers))
    runs = [
        {"repeat": repeat, "train_percent": percent, "features": features, "classifier": each.kind}
        | score_split(rows, FEATURE_SETS[features], each, percent, [task.seed, repeat])
        for repeat, (percent, features), each in progress(fits, "fits")
    ]
    return {"runs": pd.DataFrame(runs)}


def inspect_forest(task: TaskData, step: ForestInspection) -> Tables:
    """The protocol's rows, and the out-of-bag error and importance of a forest on all of them."""
    rows = band_rows(task, step)
    x, y = rows[list(FEATURES)].to_numpy(), rows["y"].to_numpy()
    forest = fitting.fit(step.classifiers[0], x, y, np.arange(len(y)), task.seed)
    errors = pd.DataFrame(forest["oob_error"].T, columns=forest["oob_features"].astype(str))
    chosen = {name: [int(forest[f"tuned_{name}"])] for name in ("features", "trees")}
    return {
        "band_rows": rows,
        "out_of_bag": errors,
        "forest": pd.DataFrame(chosen),
        "importance": pd.DataFrame({"feature": FEATURES, "importance": forest["importance"]}),
    }


def band_rows(task: TaskData, step: OnBandRows) -> pd.DataFrame:
    """`FEATURES`, the class `y` and the `region`. Beyond `max_rows`, of random regions."""
    wide = of_all_bands(task.features.table(step.regions, task.rows).frame(), FEATURES).to_numpy()
    bands = wide.shape[1] // len(FEATURES)
    share = max(step.max_rows / (bands * len(wide)), FEWEST_REGIONS / np.bincount(task.y).min())
    kept = _draw(task.y, share, np.random.default_rng(task.seed))
    rows = pd.DataFrame(wide[kept].reshape(-1, len(FEATURES)), columns=FEATURES)
    return rows.assign(y=np.repeat(task.y[kept], bands), region=rows.index // bands)


def score_split(
    rows: pd.DataFrame,
    features: tuple[str, ...],
    classifier: Classifier,
    percent: int,
    seed: list[int],
) -> dict[str, float]:
    """The metrics of one classifier, tuned and trained on a random `percent` of each class."""
    rng = np.random.default_rng([*seed, percent])
    x, y = rows[list(features)].to_numpy(), rows["y"].to_numpy()
    test = _draw(y, 1 - percent / 100, rng)
    each_alone = np.arange(np.sum(~test))
    fitted = fitting.fit(classifier, x[~test], y[~test], each_alone, int(rng.integers(2**31)))
    scores = fitting.predict(classifier.kind, fitted, x[test])
    metrics = fold_metrics(scores[None], y[test], np.zeros(len(scores), int))
    return {name: value.item() for name, value in metrics.items()}


def under_sampled_runs(
    rows: pd.DataFrame, count: int, classifier: Classifier, percent: int, repeats: int, seed: int
) -> Iterator[dict[str, float]]:
    """One classifier's repeats, each on `count` of the rows, drawn afresh."""
    for repeat in range(repeats):
        rng = np.random.default_rng([seed, repeat, 1])
        kept = _draw(rows["y"].to_numpy(), count / len(rows), rng)
        yield score_split(rows[kept], FEATURES, classifier, percent, [seed, repeat])


def _draw(y: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Marks a random `share` of each class, rounded up."""
    drawn = np.zeros(len(y), bool)
    for label in np.unique(y):
        members = rng.permutation(np.flatnonzero(y == label))
        drawn[members[: ceil(share * len(members) - 1e-9)]] = True
    return drawn
