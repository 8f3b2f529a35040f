"""Choose a classifier's settings by cross-validation on its own training rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from retinaflow.learn.classifiers.kinds import fit_fixed, predict
from retinaflow.learn.classifiers.rows import Rows

FOLDS = 5
GRID_STEP = 1.5

# Searched on a log scale; whole numbers where the limits are.
SPACES: dict[str, dict[str, tuple[float, float]]] = {
    "logistic_regression": {"C": (1e-3, 1e3)},
    "knn": {"k": (1, 25)},
    "linear_svm": {"C": (1e-2, 1e2)},
    "rbf_svm": {"C": (1e-2, 1e3), "scale": (0.1, 10.0)},
    "decision_tree": {"depth": (1, 80), "min_split": (2, 40)},
    "regression_tree": {"depth": (1, 80), "min_split": (2, 40)},
    "random_forest": {"trees": (25, 300), "depth": (2, 30)},
    "extra_trees": {"trees": (25, 300), "depth": (2, 30)},
    "bagging": {"trees": (10, 150), "depth": (2, 30)},
    "adaboost": {"rounds": (10, 300), "rate": (0.05, 1.5)},
    "lightgbm": {"rounds": (20, 300), "depth": (1, 8), "rate": (0.01, 0.3)},
    "xgboost": {"rounds": (20, 200), "depth": (1, 10), "rate": (0.01, 0.3)},
}


def best_of_grid(
    kind: str, fixed: Mapping[str, Any], rows: Rows, grid: Mapping[str, Sequence[Any]]
) -> dict[str, Any]:
    """The combination of the grid's values with the least error; the first of equals."""
    return _best(_error(kind, fixed, rows), grid)


def bayes(kind: str, fixed: Mapping[str, Any], rows: Rows, trials: int) -> dict[str, Any]:
    """Optuna's Parzen-estimator search, then a grid of one step each way around its best."""
    import optuna

    space, error = SPACES.get(kind), _error(kind, fixed, rows)
    if not space:
        return {}

    def objective(trial: optuna.Trial) -> float:
        for name, (low, high) in space.items():
            if isinstance(low, int):
                trial.suggest_int(name, low, int(high), log=True)
            else:
                trial.suggest_float(name, low, high, log=True)
        return error(**trial.params)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=rows.seed % 2**32, n_startup_trials=trials // 3 + 1)
    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, n_trials=trials)
    grid = {}
    for name, best in study.best_params.items():
        near = np.clip([best, best / GRID_STEP, best * GRID_STEP], *space[name])
        grid[name] = (near.round().astype(int) if isinstance(best, int) else near).tolist()
    return _best(error, grid)


def _best(error: Callable[..., float], grid: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return min(choices, key=lambda choice: error(**choice))


def _error(kind: str, fixed: Mapping[str, Any], rows: Rows) -> Callable[..., float]:
    """Settings' cross-validated error, with classes weighted equally so that a rare one counts.

    Few rows make many ties, which a small share of the Brier score breaks.
    """
    folds, counts = rows.folds(FOLDS), np.bincount(rows.y)

    @cache
    def error(**choice: Any) -> float:
        loss = 0.0
        for train, test in folds:
            scores = predict(kind, fit_fixed(kind, {**fixed, **choice}, train), test.x)
            brier = ((scores - np.eye(rows.classes)[test.y]) ** 2).sum(axis=1)
            loss += (((scores.argmax(axis=1) != test.y) + brier / 1000) / counts[test.y]).sum()
        return loss / rows.classes

    return error
