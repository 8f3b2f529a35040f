"""The table of classifiers, and the preparation of features that they share."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers import boosting, cart, forests, machines, simple
from retinaflow.learn.classifiers.rows import Rows


class Estimator(NamedTuple):
    fit: Callable[..., Arrays]
    predict: Callable[[Arrays, np.ndarray], np.ndarray]


ESTIMATORS = {
    "logistic_regression": Estimator(simple.fit_logistic, simple.logistic),
    "naive_bayes": Estimator(simple.fit_naive_bayes, simple.naive_bayes),
    "knn": Estimator(simple.fit_neighbours, simple.neighbours),
    "linear_svm": Estimator(machines.fit_linear, machines.linear),
    "rbf_svm": Estimator(machines.fit_rbf, machines.rbf),
    "decision_tree": Estimator(forests.fit_tree, cart.average),
    "regression_tree": Estimator(forests.fit_regression_tree, cart.average),
    "random_forest": Estimator(forests.fit_random_forest, cart.average),
    "extra_trees": Estimator(forests.fit_extra_trees, cart.average),
    "bagging": Estimator(forests.fit_bagging, cart.average),
    "adaboost": Estimator(boosting.fit_adaboost, boosting.boosted),
    "lightgbm": Estimator(boosting.fit_lightgbm, boosting.boosted),
    "xgboost": Estimator(boosting.fit_xgboost, boosting.xgboost),
}


def fit_fixed(kind: str, settings: Mapping[str, Any], rows: Rows) -> Arrays:
    """Fill and standardise the features, and fit a classifier to the classes that are present."""
    known = np.isfinite(rows.x)
    fill = np.zeros(rows.x.shape[1])
    some = known.any(axis=0)
    median = np.median if known.all() else np.nanmedian
    fill[some] = median(np.where(known, rows.x, np.nan)[:, some], axis=0)
    filled = np.where(known, rows.x, fill)
    # An infinite spread silences a feature that was constant in training.
    spread = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), np.inf)
    present = np.bincount(rows.y, minlength=rows.classes) > 0
    arrays = {"fill": fill, "centre": filled.mean(axis=0), "spread": spread, "present": present}
    if present.sum() == 1:
        return arrays
    y = np.cumsum(present)[rows.y] - 1
    ready = rows._replace(x=_standardise(arrays, filled), y=y, classes=int(present.sum()))
    return arrays | ESTIMATORS[kind].fit(ready, **settings)


def predict(kind: str, arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Scores (rows, classes) that sum to 1, of which the greatest is the classifier's decision.

    They are the classifier's own probabilities, not calibrated.
    """
    present = arrays["present"]
    scores = np.tile(present.astype(float), (len(x), 1))
    if present.sum() > 1:
        scores[:, present] = ESTIMATORS[kind].predict(arrays, _standardise(arrays, x))
    return scores


def _standardise(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    filled = np.where(np.isfinite(x), x, arrays["fill"])
    return np.ascontiguousarray((filled - arrays["centre"]) / arrays["spread"])
