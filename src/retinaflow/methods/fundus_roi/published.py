"""The paper's protocol: each band of each region is a row, and rows are split at random."""

from collections.abc import Iterator
from itertools import product
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.learn.classifiers import fitting
from retinaflow.learn.classifiers.catalogue import Classifier, Kind
from retinaflow.measure.fundus.region_features import FEATURES, INTENSITY, TEXTURE
from retinaflow.methods.fundus_roi.candidates import region_table
from retinaflow.methods.task import TaskData
from retinaflow.progress import progress
from retinaflow.stats.metrics import fold_metrics

FEATURE_SETS = {"both": FEATURES, "intensity": INTENSITY, "texture": TEXTURE}
FEWEST_REGIONS = 10  # of a class that `max_rows` leaves


def run(task: TaskData, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Some of the repeats. As in the paper, feature sets are compared at the first ratio alone."""
    rows, percents = band_rows(task, settings["max_rows"]), settings["train_percent"]
    designs = [(percent, "both") for percent in percents]
    designs += [(percents[0], "intensity"), (percents[0], "texture")]
    fits = list(product(settings["repeats"], designs, settings["classifiers"].items()))
    runs = [
        {"repeat": repeat, "train_percent": percent, "features": features, "classifier": kind}
        | score_split(rows, FEATURE_SETS[features], kind, tuning, percent, [task.seed, repeat])
        for repeat, (percent, features), (kind, tuning) in progress(fits, "fits")
    ]
    return {"runs": pd.DataFrame(runs)}


def inspect_forest(task: TaskData, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """The protocol's rows, and the out-of-bag error and importance of a forest on all of them."""
    rows = band_rows(task, settings["max_rows"])
    x, y = rows[list(FEATURES)].to_numpy(), rows["y"].to_numpy()
    forest = fitting.fit(
        Classifier(kind="random_forest", **settings["forest"]), x, y, np.arange(len(y)), task.seed
    )
    errors = pd.DataFrame(forest["oob_error"].T, columns=forest["oob_features"].astype(str))
    chosen = {name: [int(forest[f"tuned_{name}"])] for name in ("features", "trees")}
    return {
        "band_rows": rows,
        "out_of_bag": errors,
        "forest": pd.DataFrame(chosen),
        "importance": pd.DataFrame({"feature": FEATURES, "importance": forest["importance"]}),
    }


def band_rows(task: TaskData, most: int) -> pd.DataFrame:
    """`FEATURES` and the class `y`. Where there would be over `most` rows, of random regions."""
    wide = region_table(task.shards["regions"], task.rows, FEATURES).to_numpy()
    bands = wide.shape[1] // len(FEATURES)
    share = max(most / (bands * len(wide)), FEWEST_REGIONS / np.bincount(task.y).min())
    kept = _draw(task.y, share, np.random.default_rng(task.seed))
    rows = pd.DataFrame(wide[kept].reshape(-1, len(FEATURES)), columns=FEATURES)
    return rows.assign(y=np.repeat(task.y[kept], bands))


def score_split(
    rows: pd.DataFrame,
    features: tuple[str, ...],
    kind: Kind,
    tuning: dict[str, Any],
    percent: int,
    seed: list[int],
) -> dict[str, float]:
    """The metrics of one classifier, tuned and trained on a random `percent` of each class."""
    rng = np.random.default_rng([*seed, percent])
    x, y = rows[list(features)].to_numpy(), rows["y"].to_numpy()
    test = _draw(y, 1 - percent / 100, rng)
    each_alone = np.arange(np.sum(~test))
    fitted = fitting.fit(
        Classifier(kind=kind, **tuning), x[~test], y[~test], each_alone, int(rng.integers(2**31))
    )
    scores = fitting.predict(kind, fitted, x[test])
    metrics = fold_metrics(scores[None], y[test], np.zeros(len(scores), int))
    return {name: value.item() for name, value in metrics.items()}


def under_sampled_runs(
    rows: pd.DataFrame, count: int, protocol: dict[str, Any]
) -> Iterator[dict[str, float]]:
    """The leading classifier's repeats, each on `count` of the rows, drawn afresh."""
    for repeat in range(protocol["repeats"]):
        seed = [protocol["seed"], repeat]
        kept = _draw(rows["y"].to_numpy(), count / len(rows), np.random.default_rng([*seed, 1]))
        kind, tuning, percent = (protocol[key] for key in ("kind", "tuning", "train_percent"))
        yield score_split(rows[kept], FEATURES, kind, tuning, percent, seed)


def _draw(y: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Marks a random `share` of each class, rounded up."""
    drawn = np.zeros(len(y), bool)
    for label in np.unique(y):
        members = rng.permutation(np.flatnonzero(y == label))
        drawn[members[: ceil(share * len(members) - 1e-9)]] = True
    return drawn
