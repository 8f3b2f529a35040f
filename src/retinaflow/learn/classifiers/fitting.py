"""Fit any classifier of the catalogue, and predict with it. A fitted model is plain arrays."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers import boosting, cart, forests, machines, simple, tuning
from retinaflow.learn.classifiers.adaboost import fit_adaboost
from retinaflow.learn.classifiers.catalogue import Classifier, Kind, Value
from retinaflow.learn.classifiers.rows import Rows
from retinaflow.learn.scaling import fit_scaler, standardise

TUNING_FOLDS = 5
BRIER_SHARE = 1e-3  # of the tuning loss: few rows make many ties in the error, which this breaks


class Estimator(NamedTuple):
    """What every kind of classifier provides. Both see standardised features without gaps."""

    fit: Callable[..., Arrays]  # of Rows, and hyperparameters by name
    predict: Callable[[Arrays, np.ndarray], np.ndarray]  # probabilities (rows, classes)
    # Both at once, of Rows, new rows and hyperparameters, where making the arrays takes long.
    fit_predict: Callable[..., np.ndarray] | None = None


ESTIMATORS: dict[Kind, Estimator] = {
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
    "adaboost": Estimator(fit_adaboost, boosting.boosted),
    "lightgbm": Estimator(boosting.fit_lightgbm, boosting.boosted, boosting.fit_predict_lightgbm),
    "xgboost": Estimator(boosting.fit_xgboost, boosting.xgboost, boosting.fit_predict_xgboost),
}


def fit(
    classifier: Classifier, x: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int
) -> Arrays:
    """Fill and standardise the features, tune the classifier if it asks, and fit it.

    Parameters
    ----------
    classifier : Classifier
    x : (rows, features) array
        The training rows, in any units. NaN is a missing value.
    y : (rows,) int array
        Classes from 0. One that is absent will score 0.
    groups : (rows,) int array
        Patients. Inner folds and bootstrap samples keep a patient's rows together.
    seed : int

    Returns
    -------
    dict of arrays
        The model, with `tuned_NAME` for each hyperparameter that was chosen.
    """
    rows = _rows(x, y, groups, seed)
    tuned = _tuned(classifier, rows)
    choices = {f"tuned_{name}": np.array(value) for name, value in tuned.items()}
    hyperparameters = classifier.hyperparameters() | tuned
    return _fit(classifier.kind, hyperparameters, *_standardised(rows)) | choices


def predict(kind: Kind, arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """The classifier's own probabilities, not calibrated. The greatest is its decision.

    Parameters
    ----------
    kind : Kind
    arrays : dict of arrays
        From `fit`.
    x : (rows, features) array
        In the units of the training rows. NaN takes their median.

    Returns
    -------
    (rows, classes) array
    """
    present = arrays["present"]
    scores = np.tile(present.astype(float), (len(x), 1))
    if present.sum() > 1:
        scores[:, present] = ESTIMATORS[kind].predict(arrays, standardise(arrays, x))
    return scores


def fit_predict(
    classifier: Classifier,
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    seed: int,
    new: np.ndarray,
) -> np.ndarray:
    """`fit`, and `predict` the rows `new`. For a model that is not kept, this can be quicker."""
    rows = _rows(x, y, groups, seed)
    hyperparameters = classifier.hyperparameters() | _tuned(classifier, rows)
    return _fit_predict(classifier.kind, hyperparameters, *_standardised(rows), new)


def _rows(x: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int) -> Rows:
    return Rows(np.asarray(x, float), np.asarray(y, np.int64), groups, int(np.max(y)) + 1, seed)


def _tuned(classifier: Classifier, rows: Rows) -> dict[str, Value]:
    """The hyperparameters that it asks to have chosen."""
    if not (classifier.bayes or classifier.grid):
        return {}
    loss = _tuning_loss(classifier.kind, classifier.hyperparameters(), rows)
    if classifier.bayes:
        return tuning.bayes(loss, classifier.kind, classifier.bayes, rows.seed)
    return tuning.best_of_grid(loss, classifier.grid or {})


def _standardised(rows: Rows) -> tuple[Rows, Arrays]:
    """The rows as estimators take them, and the arrays by which new rows are made alike."""
    present = np.bincount(rows.y, minlength=rows.classes) > 0
    arrays = fit_scaler(rows.x) | {"present": present}
    y = np.cumsum(present)[rows.y] - 1  # numbered without the absent classes
    return rows._replace(x=standardise(arrays, rows.x), y=y, classes=int(present.sum())), arrays


def _fit(kind: Kind, hyperparameters: Mapping[str, object], rows: Rows, arrays: Arrays) -> Arrays:
    return arrays | ESTIMATORS[kind].fit(rows, **hyperparameters) if rows.classes > 1 else arrays


def _fit_predict(
    kind: Kind, hyperparameters: Mapping[str, object], rows: Rows, arrays: Arrays, x: np.ndarray
) -> np.ndarray:
    at_once = ESTIMATORS[kind].fit_predict
    if at_once and len(x) and rows.classes > 1 and arrays["present"].all():
        return at_once(rows, standardise(arrays, x), **hyperparameters)
    return predict(kind, _fit(kind, hyperparameters, rows, arrays), x)


def _tuning_loss(kind: Kind, fixed: Mapping[str, object], rows: Rows) -> Callable[..., float]:
    """A choice's cross-validated error, with classes weighted equally so that a rare one counts."""
    tests = rows.held_out(TUNING_FOLDS)
    folds = [(_standardised(rows.take(~test)), rows.take(test)) for test in tests]
    counts = np.bincount(rows.y)

    @cache
    def loss(**choice: Value) -> float:
        total = 0.0
        for train, test in folds:
            scores = _fit_predict(kind, {**fixed, **choice}, *train, test.x)
            brier = ((scores - np.eye(rows.classes)[test.y]) ** 2).sum(axis=1)
            wrong = scores.argmax(axis=1) != test.y
            total += ((wrong + BRIER_SHARE * brier) / counts[test.y]).sum()
        return total / rows.classes

    return loss
