"""Fit any classifier of the catalogue, and predict with it. A fitted model is plain arrays."""

import numpy as np

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers import tuning
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.classifiers.kinds import fit_fixed, predict
from retinaflow.learn.classifiers.rows import Rows

__all__ = ["fit", "predict"]


def fit(
    classifier: Classifier, x: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int
) -> Arrays:
    """Fit a classifier to `x` (rows, features), which may hold NaN, and classes `y` in 0..C-1.

    `groups` numbers the patients: inner folds and bootstrap samples keep a patient's rows
    together. Filling, scaling and tuning see these rows alone.
    """
    rows = Rows(np.asarray(x, float), np.asarray(y, np.int64), groups, int(np.max(y)) + 1, seed)
    fixed = classifier.model_dump(exclude={"kind", "grid", "bayes"}, exclude_none=True)
    tuned = {}
    if classifier.bayes:
        tuned = tuning.bayes(classifier.kind, fixed, rows, classifier.bayes)
    elif classifier.grid:
        tuned = tuning.best_of_grid(classifier.kind, fixed, rows, classifier.grid)
    choices = {f"tuned_{name}": np.array(value) for name, value in tuned.items()}
    return fit_fixed(classifier.kind, fixed | tuned, rows) | choices
