"""The metrics of a classifier, from its decisions and its probabilities."""

from collections.abc import Sequence

import numpy as np

from retinaflow.stats.auc import ranked_classes, within_fold_auc
from retinaflow.stats.intervals import Estimate, auc_estimate, fold_dependence, ratio_estimate


def _ratios(
    y: np.ndarray, predicted: np.ndarray, n_classes: int
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each metric of decisions (..., row) as hits and chances (..., row, class)."""
    said = predicted[..., None] == np.arange(n_classes)
    true = np.broadcast_to(y[:, None] == np.arange(n_classes), said.shape)
    present = np.unique(y)
    ranked = ranked_classes(n_classes) if n_classes == 2 else present
    right = (predicted == y)[..., None]
    balanced = (said & true)[..., present], true[..., present]
    said, true = said[..., ranked], true[..., ranked]
    return {
        "accuracy": (right, np.ones_like(right)),
        "balanced_accuracy": balanced,
        "sensitivity": (said & true, true),
        "specificity": (~said & ~true, ~true),
        "precision": (said & true, said),
        "npv": (~said & ~true, ~said),
        "f1": (2 * (said & true), said.astype(int) + true),
    }


def estimate_metrics(
    y: np.ndarray,
    probabilities: np.ndarray,
    predicted: np.ndarray,
    classes: Sequence[str],
    patient: np.ndarray,
    fold: np.ndarray,
    repeat: np.ndarray | None = None,
) -> dict[str, Estimate]:
    """Every metric with its interval. With two classes the second is the positive one."""
    estimates = {"auc": auc_estimate(probabilities, y, patient, fold, repeat)}
    ratios = _ratios(y, predicted, len(classes))
    errors = (probabilities - np.eye(len(classes))[y]) ** 2
    ratios["brier"] = errors.sum(axis=1) / 2, np.ones(len(y))
    if len(classes) > 2:
        for label, name in enumerate(classes):
            ratios[f"sensitivity_{name}"] = (predicted == label) & (y == label), y == label
    # A row that is predicted once in each repeat is still one row.
    weight = 1 if repeat is None else 1 / len(np.unique(repeat))
    dependence = float(fold_dependence(np.nan_to_num(estimates["auc"].value, nan=0.5), fold))
    for name, (hits, chances) in ratios.items():
        estimates[name] = ratio_estimate(hits * weight, chances * weight, patient, dependence)
    return estimates


def fold_metrics(scores: np.ndarray, y: np.ndarray, fold: np.ndarray) -> dict[str, np.ndarray]:
    """Plain cross-validation as papers report it: each metric as (model, fold).

    `scores` is (model, row, class), and a model's decision is its greatest score.
    """
    columns: dict[str, list[np.ndarray]] = {"auc": []}
    for rows in (fold == part for part in np.unique(fold)):
        part = scores[:, rows]
        columns["auc"].append(within_fold_auc(part, y[rows], fold[rows]))
        for name, (hits, chances) in _ratios(y[rows], part.argmax(axis=2), part.shape[2]).items():
            ratio = hits.sum(axis=1) / chances.sum(axis=1).clip(min=1)
            columns.setdefault(name, []).append(ratio.mean(axis=1))
    return {name: np.stack(values, axis=1) for name, values in columns.items()}
