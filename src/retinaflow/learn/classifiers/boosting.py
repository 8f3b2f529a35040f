"""LightGBM and XGBoost. Like AdaBoost, they are stored as trees whose values add up to log odds."""

import re
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic_core import from_json

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers import cart
from retinaflow.learn.classifiers.rows import Rows, softmax
from retinaflow.patches import stop_checking_feature_names

if TYPE_CHECKING:
    from lightgbm import Booster as LightBooster
    from xgboost import Booster as XgBooster

# The libraries' least leaves suit large tables. On a small one they would forbid every split, so
# there a leaf need hold no more than half of an average class.
LIGHTGBM_LEAF_ROWS = 20
LIGHTGBM_BIN_ROWS = 3
XGBOOST_LEAF_HESSIAN = 1.0


def boosted(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes) of `x` (rows, features), from the trees' summed log odds."""
    return softmax(cart.total(arrays, x) + arrays["intercept"])


def fit_lightgbm(rows: Rows, **hyperparameters: Any) -> Arrays:
    """As trees and `intercept`."""
    model = _train_lightgbm(rows, **hyperparameters).model_to_string()
    return _lightgbm_trees(model, rows.classes) | {"intercept": np.zeros(rows.classes)}


def fit_predict_lightgbm(rows: Rows, x: np.ndarray, **hyperparameters: Any) -> np.ndarray:
    booster = _train_lightgbm(rows, **hyperparameters)
    return _probabilities(booster.predict(x, raw_score=True, num_threads=1))


def _train_lightgbm(
    rows: Rows, rounds: int = 100, depth: int = 1, leaves: int = 31, rate: float = 0.1
) -> "LightBooster":
    """LightGBM (Ke et al. 2017).

    It grows `rounds` trees for each class, of at most `depth` levels and `leaves` leaves, and
    multiplies their values by the learning `rate`.
    """
    import lightgbm

    leaf_rows = max(1, len(rows.y) // (2 * rows.classes))
    parameters = {
        "objective": "binary" if rows.classes == 2 else "multiclass",
        "num_class": 1 if rows.classes == 2 else rows.classes,
        "max_depth": depth,
        "num_leaves": leaves,
        "learning_rate": rate,
        "min_data_in_leaf": min(LIGHTGBM_LEAF_ROWS, leaf_rows),
        "min_data_in_bin": min(LIGHTGBM_BIN_ROWS, leaf_rows),
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "verbosity": -1,
    }
    booster = lightgbm.Booster(parameters, lightgbm.Dataset(rows.x, rows.y, params=parameters))
    for _ in range(rounds):  # lightgbm.train's callbacks cost a fifth of a small fit
        booster.update()
    return booster


def _lightgbm_trees(model: str, classes: int) -> Arrays:
    """From its text format. Each tree's splits come first, and its leaves after them."""

    def joined(key: str, kind: type) -> np.ndarray:
        return np.array(" ".join(re.findall(f"\n{key}=(.*)", model)).split(), kind)

    splits = joined("num_leaves", int) - 1
    sizes = 2 * splits + 1
    is_split = np.repeat(np.tile([True, False], len(sizes)), np.c_[splits, splits + 1].ravel())
    feature, children = np.full(len(is_split), -1), np.zeros((len(is_split), 2), int)
    threshold, value = np.zeros((2, len(is_split)))
    feature[is_split] = joined("split_feature", int)
    threshold[is_split] = joined("threshold", float)
    value[~is_split] = joined("leaf_value", float)
    child = np.c_[joined("left_child", int), joined("right_child", int)]  # leaf n is written ~n
    children[is_split] = np.where(child < 0, np.repeat(splits, splits)[:, None] + ~child, child)
    return _class_trees(feature, threshold, children, value, sizes, classes)


def fit_xgboost(rows: Rows, **hyperparameters: Any) -> Arrays:
    """As trees and `intercept`."""
    model = _train_xgboost(rows, **hyperparameters).save_raw("json")
    return _xgboost_trees(model, rows.classes) | {"intercept": _prior(rows)}


def fit_predict_xgboost(rows: Rows, x: np.ndarray, **hyperparameters: Any) -> np.ndarray:
    booster, start = _train_xgboost(rows, **hyperparameters), _margins(rows, len(x))
    return _probabilities(booster.inplace_predict(x, predict_type="margin", base_margin=start))


def _train_xgboost(rows: Rows, rounds: int = 80, depth: int = 8, rate: float = 0.05) -> "XgBooster":
    """XGBoost (Chen and Guestrin 2016).

    It grows `rounds` trees for each class, of at most `depth` levels, and multiplies their values
    by the learning `rate`.
    """
    import xgboost

    parameters = {"max_depth": depth, "eta": rate, "nthread": 1, "objective": "binary:logistic"}
    if rows.classes > 2:
        parameters |= {"objective": "multi:softprob", "num_class": rows.classes}
    rarest = np.bincount(rows.y).min() / len(rows.y)
    leaf_hessian = rarest * (1 - rarest) * len(rows.y) / (2 * rows.classes)
    parameters["min_child_weight"] = min(XGBOOST_LEAF_HESSIAN, leaf_hessian)
    data = xgboost.DMatrix(rows.x, rows.y, base_margin=_margins(rows, len(rows.y)), nthread=1)
    booster = xgboost.Booster(parameters, [data])
    stop_checking_feature_names(booster)
    for number in range(rounds):  # xgboost.train ends with a copy that costs a sixth of a small fit
        booster.update(data, number)
    return booster


def _prior(rows: Rows) -> np.ndarray:
    """Each class's log odds against the first. XGBoost's own start differs between its releases."""
    logs = np.log(np.bincount(rows.y))
    return logs - logs[0]


def _margins(rows: Rows, count: int) -> np.ndarray:
    """The prior as XGBoost takes it, for so many rows."""
    prior = _prior(rows)
    return np.tile(prior[1:] if rows.classes == 2 else prior, (count, 1))


def _probabilities(margins: Any) -> np.ndarray:
    """From a booster's log odds, which for two classes are the second's alone."""
    log_odds = np.asarray(margins, float)
    return softmax(np.c_[np.zeros(len(log_odds)), log_odds] if log_odds.ndim == 1 else log_odds)


def _xgboost_trees(model: bytearray, classes: int) -> Arrays:
    trees = from_json(model)["learner"]["gradient_booster"]["model"]["trees"]

    def joined(key: str, kind: type) -> np.ndarray:
        return np.fromiter(chain.from_iterable(tree[key] for tree in trees), kind)

    children = np.c_[joined("left_children", int), joined("right_children", int)]
    feature = np.where(children[:, 0] < 0, -1, joined("split_indices", int))
    value = joined("split_conditions", np.float32)  # a threshold, except at a leaf
    threshold = np.nextafter(value, np.float32(-np.inf))  # it sends equal values right
    sizes = np.array([len(tree["left_children"]) for tree in trees])
    return _class_trees(feature, threshold, children, value, sizes, classes)


def xgboost(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """As `boosted`. The thresholds are training values in single precision, so `x` is too."""
    return boosted(arrays, x.astype(np.float32).astype(float))


def _class_trees(
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
    sizes: np.ndarray,
    classes: int,
) -> Arrays:
    """From the nodes of all trees, end to end, and each tree's number of them.

    Boosters grow a tree for each class in turn, or for the second of two classes.
    """
    tree = np.repeat(np.arange(len(sizes)), sizes)
    values = np.zeros((len(tree), classes))
    values[np.arange(len(tree)), 1 if classes == 2 else tree % classes] = value
    return {
        "feature": feature.astype(np.int32),
        "threshold": threshold.astype(float),
        "children": children.astype(np.int32),
        "value": values,
        "roots": sizes.cumsum() - sizes,
    }
