"""The metrics of a classifier, from its decisions and its probabilities."""

from collections.abc import Sequence

import numpy as np

from retinaflow.stats.auc import ranked_classes, within_fold_auc
from retinaflow.stats.grades import grade_metrics
from retinaflow.stats.intervals import Estimate, auc_estimate, fold_dependence, ratio_estimate


def _ratios(
    y: np.ndarray, predicted: np.ndarray, n_classes: int
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each metric of decisions (..., row) as hits and chances (..., row, class)."""
    called = predicted[..., None] == np.arange(n_classes)
    true = np.broadcast_to(y[:, None] == np.arange(n_classes), called.shape)
    present = np.unique(y)
    ranked = ranked_classes(n_classes) if n_classes == 2 else present
    right = (predicted == y)[..., None]
    balanced = (called & true)[..., present], true[..., present]
    called, true = called[..., ranked], true[..., ranked]
    return {
        "accuracy": (right, np.ones_like(right)),
        "balanced_accuracy": balanced,
        "sensitivity": (called & true, true),
        "specificity": (~called & ~true, ~true),
        "precision": (called & true, called),
        "npv": (~called & ~true, ~called),
        "f1": (2 * (called & true), called.astype(int) + true),
    }


def estimate_metrics(
    y: np.ndarray,
    probabilities: np.ndarray,
    predicted: np.ndarray,
    classes: Sequence[str],
    patient: np.ndarray,
    fold: np.ndarray,
    repeat: np.ndarray | None = None,
    ordered: bool = False,
) -> dict[str, Estimate]:
    """Every metric with its 95% interval.

    Parameters
    ----------
    y, predicted : (rows,) int arrays
        True classes and decisions.
    probabilities : (rows, classes) array
    classes : sequence of str
        Of two, the second is the positive one. More are averaged, each against the rest.
    patient, fold, repeat
        As for `auc_estimate`.
    ordered : bool
        Whether the classes are grades, in their order. That adds `grade_metrics`.

    Returns
    -------
    dict of Estimate
        By the metric's name. All but kappa lie between 0 and 1.
    """
    estimates = {"auc": auc_estimate(probabilities, y, patient, fold, repeat)}
    ratios = _ratios(y, predicted, len(classes))
    errors = (probabilities - np.eye(len(classes))[y]) ** 2
    ratios["brier"] = errors.sum(axis=1) / 2, np.ones(len(y))
    if len(classes) > 2:
        for label, name in enumerate(classes):
            ratios[f"sensitivity_{name}"] = (predicted == label) & (y == label), y == label
    # A row that is predicted once in each repeat is still one row.
    repeats = 1 if repeat is None else len(np.unique(repeat))
    weight = 1 / repeats
    dependence = float(fold_dependence(np.nan_to_num(estimates["auc"].value, nan=0.5), fold))
    for name, (hits, chances) in ratios.items():
        estimates[name] = ratio_estimate(hits * weight, chances * weight, patient, dependence)
    if ordered:
        estimates |= grade_metrics(y, predicted, len(classes), patient, repeats, dependence)
    return estimates


def fold_metrics(scores: np.ndarray, y: np.ndarray, fold: np.ndarray) -> dict[str, np.ndarray]:
    """Plain cross-validation as papers report it. A model's decision is its greatest score.

    Parameters
    ----------
    scores : (models, rows, classes) array
    y, fold : (rows,) int arrays

    Returns
    -------
    dict of (models, folds) arrays
        By the metric's name.
    """
    columns: dict[str, list[np.ndarray]] = {"auc": []}
    for rows in (fold == part for part in np.unique(fold)):
        part = scores[:, rows]
        columns["auc"].append(within_fold_auc(part, y[rows], fold[rows]))
        for name, (hits, chances) in _ratios(y[rows], part.argmax(axis=2), part.shape[2]).items():
            ratio = hits.sum(axis=1) / chances.sum(axis=1).clip(min=1)
            columns.setdefault(name, []).append(ratio.mean(axis=1))
    return {name: np.stack(values, axis=1) for name, values in columns.items()}
