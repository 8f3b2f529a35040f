"""Tables of predictions, and their metrics."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from retinaflow.stats.intervals import Estimate
from retinaflow.stats.metrics import estimate_metrics


def prediction_columns(
    probabilities: np.ndarray, predicted: np.ndarray, classes: Sequence[str]
) -> dict[str, np.ndarray]:
    """`predicted` and `p_CLASS`, from probabilities (rows, classes) and class numbers (rows,)."""
    columns = {f"p_{name}": probabilities[:, label] for label, name in enumerate(classes)}
    return {"predicted": np.array(classes)[predicted]} | columns


def scored_rows(predictions: pd.DataFrame) -> pd.DataFrame:
    """One row for each unit that a model scored: its samples share their averaged probabilities."""
    return predictions.drop_duplicates(["repeat", "fold", "unit", "label"], ignore_index=True)


def table_metrics(
    scored: pd.DataFrame, classes: Sequence[str], ordered: bool = False
) -> dict[str, Estimate]:
    """`estimate_metrics` of columns label, predicted, p_CLASS, group (patient), fold and repeat."""
    y, predicted = (pd.Index(classes).get_indexer(scored[name]) for name in ("label", "predicted"))
    probabilities = scored[[f"p_{name}" for name in classes]].to_numpy()
    group, fold, repeat = (scored[name].to_numpy() for name in ("group", "fold", "repeat"))
    return estimate_metrics(y, probabilities, predicted, classes, group, fold, repeat, ordered)
