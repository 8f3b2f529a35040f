"""Classifiers for tables of features, whose fitted models are plain arrays.

| kind | settings, with their defaults |
| --- | --- |
| `logistic_regression` | `C=1` |
| `naive_bayes` | |
| `knn` | `k=5` |
| `linear_svm`, `rbf_svm` | `C=1`; RBF: `scale=1`, the kernel's width over `gamma="scale"`'s |
| `decision_tree` | `criterion="gini"`, `depth=None`, `min_split=2`, `tune_folds=0` |
| `regression_tree` | `depth=None`, `min_split=10` |
| `random_forest` | `trees=100`, `depth=None`, `features=None`, `tune_features=None` |
| `extra_trees` | `trees=100`, `depth=None`, `features=None` |
| `bagging` | `trees=50`, `depth=None` |
| `adaboost` | `rounds=100`, `rate=1`, `tune_folds=0` |
| `lightgbm` | `rounds=100`, `depth=1`, `leaves=31`, `rate=0.1` |
| `xgboost` | `rounds=80`, `depth=8`, `rate=0.05` |

Every kind also takes `grid={setting: [values]}`, and `bayes=TRIALS`. Both choose settings by
cross-validation inside the fit, and leave their choice in the arrays as `tuned_SETTING`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers import tuning
from retinaflow.learn.classifiers.kinds import KINDS, fit_fixed, predict
from retinaflow.learn.classifiers.rows import Rows

__all__ = ["KINDS", "fit", "predict"]


def fit(
    kind: str,
    settings: Mapping[str, Any],
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    seed: int,
) -> Arrays:
    """Fit a classifier to `x` (rows, features), which may hold NaN, and classes `y` in 0..C-1.

    `groups` numbers the patients: inner folds and bootstrap samples keep a patient's rows
    together. Filling, scaling and tuning see these rows alone.
    """
    rows = Rows(np.asarray(x, float), np.asarray(y, np.int64), groups, int(np.max(y)) + 1, seed)
    fixed = dict(settings)
    grid, trials = fixed.pop("grid", None), fixed.pop("bayes", 0)
    tuned = {}
    if trials:
        tuned = tuning.bayes(kind, fixed, rows, trials)
    elif grid:
        tuned = tuning.best_of_grid(kind, fixed, rows, grid)
    choices = {f"tuned_{name}": np.array(value) for name, value in tuned.items()}
    return fit_fixed(kind, fixed | tuned, rows) | choices
