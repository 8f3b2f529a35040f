"""The job at a task's fan-in: metrics, predictions, table 1 and the final model."""

from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.io.atomic import write_bytes
from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.io.results import details_path, save_table
from retinaflow.learn.nested import HeldOutRows
from retinaflow.methods.acquisition import picture_factors
from retinaflow.methods.cohort_table import cohort_table, counts
from retinaflow.methods.model import Card, Model
from retinaflow.methods.task import Context, Evaluation, TaskData
from retinaflow.methods.work import TaskFiles
from retinaflow.study.quality import sizes

Cells = dict[str, dict[str, str]]  # by column, then by sample


def evaluate_task(
    output: Path,
    files: TaskFiles,
    evaluator: str,
    settings: dict[str, Any],
    quality: str,
    covariates: Cells,
    acquisition: Cells,
    card: dict[str, Any],
    recipes: dict[str, dict[str, Any]],
    rows_recipe: str | None,
) -> None:
    task, folder = TaskData(files), output.parent
    pictures = Bundle(quality)["pictures"]
    pictures = pictures[pictures["sample"].isin(task.rows["sample"])]
    context = Context(
        pd.DataFrame(dict(sorted(covariates.items()))).reindex(task.rows["sample"].unique()),
        picture_factors(pictures).join(pd.DataFrame(acquisition)),
    )
    result: Evaluation = resolve_name(evaluator)(settings).evaluate(task, context)

    needed = sorted({*result.fitted.recipes, *filter(None, [rows_recipe])})
    model_card = Card(
        **card,
        version=version("retinaflow"),
        recipes={name: recipes[name] for name in needed},
        evaluator=settings,
        sizes=sorted(set(sizes(pictures))),
        picture_hashes=sorted(set(pictures.loc[~pictures["blank"], "hash"])),
        picture_simhashes=sorted(set(pictures["simhash"]) - {""}),
    )
    Model(model_card, result.fitted).save(folder / "model.zip")
    tested = HeldOutRows.of(task.design)
    folds = task.rows.iloc[tested.row].assign(repeat=tested.repeat, fold=tested.fold)
    folds = folds[["sample", "patient", "repeat", "fold"]].drop_duplicates()
    tables = {
        "folds": folds.sort_values(["repeat", "sample"]),
        "cohort": cohort_table(task.rows, task.classes, context.covariates),
        "predictions": result.predictions,
        "metrics": result.metrics,
    }
    facts = {"rows": task.rows, "tested": counts(task.rows.iloc[np.unique(tested.row)])}
    write_bytes(folder / "leaderboard.parquet", result.leaderboard.to_parquet(index=False))
    write_bundle(details_path(folder), (tables | facts | result.details).items())
    for name, table in tables.items():
        save_table(table, folder / f"{name}.csv")
