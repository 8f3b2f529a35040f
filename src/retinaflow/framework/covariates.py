"""Whether covariates could explain a result, and how it holds in their subgroups."""

import math
from itertools import count

import numpy as np
import pandas as pd

from retinaflow.framework.task import TaskData
from retinaflow.learn.classifiers import fitting
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.nested import FoldResult, HeldOutRows
from retinaflow.stats.intervals import Estimate, auc_estimate, paired_difference
from retinaflow.stats.predictions import table_metrics
from retinaflow.study.sheet_cells import MOST_LEVELS, is_quantity, number
from retinaflow.study.small_cells import cells_to_hide, pooled, too_few


def as_numbers(cells: pd.Series) -> pd.Series | None:
    """A covariate as numbers, unless it has words or is a code of a few levels."""
    return cells.map(number).astype(float) if is_quantity(str(cells.name), cells) else None


def _encoded(cells: pd.Series) -> np.ndarray:
    values = as_numbers(cells)
    if values is not None:
        return values.to_numpy()[:, None]
    common = cells.value_counts().sort_index().nlargest(50).index
    return (cells.to_numpy()[:, None] == common.to_numpy()).astype(float)


def covariate_aucs(
    task: TaskData, trials: list[FoldResult], covariates: pd.DataFrame
) -> pd.DataFrame:
    """Logistic regression on the covariates, with and without the images, on the task's folds.

    The images enter as each trial's inner predictions, so the test rows stay unseen.
    """
    if covariates.columns.empty:
        return pd.DataFrame()
    known = {name: _encoded(task.rows["sample"].map(cells)) for name, cells in covariates.items()}
    tested = HeldOutRows.of(task.design)
    once = tested.first_of(task.units)
    rows = tested.row[once]

    def auc(per_trial: list[np.ndarray]) -> Estimate:
        scores = tested.gather(per_trial)[once]
        return auc_estimate(
            scores, task.y[rows], task.groups[rows], tested.fold[once], tested.repeat[once]
        )

    def regression(columns: list[np.ndarray], images: bool = False) -> Estimate:
        per_trial = []
        for (train, _), trial in zip(task.design.outer_splits(), trials[:-1], strict=True):
            logits = np.log(trial.probabilities)
            x = np.hstack([*columns, logits[:, 1:] - logits[:, :1]] if images else columns)
            fitted = fitting.fit(
                Classifier(kind="logistic_regression"),
                x[train],
                task.y[train],
                task.groups[train],
                task.seed,
            )
            scores = pd.DataFrame(fitting.predict("logistic_regression", fitted, x))
            per_trial.append(scores.groupby(task.units).transform("mean").to_numpy())
        return auc(per_trial)

    alone, both = regression(list(known.values())), regression(list(known.values()), images=True)
    gain = paired_difference(both, alone)
    table = [(f"{name} alone", *regression([x])[:3], np.nan) for name, x in known.items()]
    table = (table if len(known) > 1 else []) + [
        ("covariates alone", *alone[:3], np.nan),
        ("images alone", *auc([trial.probabilities for trial in trials])[:3], np.nan),
        ("images and covariates", *both[:3], np.nan),
        ("gain from the images", *gain),
    ]
    return pd.DataFrame(table, columns=["model", "auc", "low", "high", "p"])


def has_few_levels(cells: pd.Series) -> bool:
    return cells[cells != ""].nunique() <= MOST_LEVELS


def subgroups(rows: pd.DataFrame, cells: pd.Series) -> pd.DataFrame:
    """The rows in a subgroup, with its name as `level`: a value, or a side of the median."""
    values = as_numbers(cells)
    if values is None:
        rows = rows.assign(level=rows["sample"].map(cells))
        return pooled(rows[(rows["level"] != "") & has_few_levels(cells)])
    above = values.dropna() > values.median()
    if not above.any():
        return rows[:0].assign(level="")
    cut = _roundest(values[values <= values.median()].max(), values[values > values.median()].min())
    sides = above.map({False: f"≤ {cut:.12g}", True: f"> {cut:.12g}"})
    rows = rows.assign(level=rows["sample"].map(sides)).dropna(subset="level")
    return rows[:0] if any(too_few(side) for _, side in rows.groupby("level")) else rows


def _roundest(low: float, high: float) -> float:
    """The number with the fewest decimals from `low` to just below `high`.

    It parts the samples as the median does, which is itself one patient's value.
    """
    cuts = (math.ceil(round(low * 10**digits, 6)) / 10**digits for digits in count())
    return next(cut for cut in cuts if cut < high)


def total_tells_of_few(rows: pd.DataFrame) -> bool:
    """Whether a figure by patient for all classes, set against those of each, tells of too few.

    A patient with eyes in two classes counts in both, and once in all. So subtraction gives the
    figure of such patients, and that of the patients outside any one class.
    """
    in_several = rows.groupby("group")["label"].transform("nunique") > 1
    outside = (
        rows[~rows["group"].isin(own["group"])] for _, own in rows.groupby("label", sort=False)
    )
    return bool(in_several.any()) and any(map(too_few, [rows[in_several], *outside]))


def totals_tell_of_few(rows: pd.DataFrame) -> bool:
    """The same for the counts of any `level`. One hidden total would follow from the others."""
    return any(total_tells_of_few(own) for _, own in rows.groupby("level"))


def subgroup_metrics(
    scored: pd.DataFrame, classes: list[str], covariates: pd.DataFrame
) -> pd.DataFrame:
    """Each subgroup's patients, its rows of each class as `n_CLASS`, and its metrics."""
    table = []
    for name, cells in covariates.items():
        members = subgroups(scored, cells)
        hidden, telling = cells_to_hide(members)[1], totals_tell_of_few(members)
        for level, rows in members.groupby("level"):
            patients = np.nan if telling else rows["patient"].nunique()
            labels = rows.loc[rows["repeat"] == 0, "label"]
            cases = [np.nan if level in hidden else (labels == each).sum() for each in classes]
            metrics = table_metrics(rows, classes)
            for metric in ("auc", "sensitivity", "specificity"):
                # The interval of a share tells how many patients of the class it was counted on.
                shown = metric == "auc" or level not in hidden
                estimate = metrics[metric][:3] if shown else (np.nan,) * 3
                table.append((name, level, patients, *cases, metric, *estimate))
    counts = ["patients", *(f"n_{each}" for each in classes)]
    columns = ["covariate", "subgroup", *counts, "metric", "value", "low", "high"]
    return pd.DataFrame(table, columns=columns).astype(dict.fromkeys(counts, "Int64"))
