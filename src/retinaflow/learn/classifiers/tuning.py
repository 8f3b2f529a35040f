"""Find the hyperparameters of least loss. A loss is a function of hyperparameters by name."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np

from retinaflow.learn.classifiers.catalogue import Kind, Value

GRID_STEP = 1.5  # the factor between neighbouring values

# Searched on a log scale; whole numbers where the limits are.
SPACES: dict[Kind, dict[str, tuple[float, float]]] = {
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
    loss: Callable[..., float], grid: Mapping[str, Sequence[Value]]
) -> dict[str, Value]:
    """The combination of the `grid`'s values with the least `loss`; the first of equals."""
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return min(choices, key=lambda choice: loss(**choice))


def bayes(loss: Callable[..., float], kind: Kind, trials: int, seed: int) -> dict[str, Value]:
    """Search a kind's `SPACES` for the least `loss`, then a grid of one step each way around that.

    The `trials` are Optuna's Parzen-estimator search (Bergstra et al. 2011), a third at random.
    """
    import optuna

    space = SPACES.get(kind)
    if not space:
        return {}

    def objective(trial: optuna.Trial) -> float:
        for name, (low, high) in space.items():
            if isinstance(low, int):
                trial.suggest_int(name, low, int(high), log=True)
            else:
                trial.suggest_float(name, low, high, log=True)
        return loss(**trial.params)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=trials // 3 + 1)
    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, n_trials=trials)
    grid = {}
    for name, best in study.best_params.items():
        near = np.clip([best, best / GRID_STEP, best * GRID_STEP], *space[name])
        grid[name] = (near.round().astype(int) if isinstance(best, int) else near).tolist()
    return best_of_grid(loss, grid)
