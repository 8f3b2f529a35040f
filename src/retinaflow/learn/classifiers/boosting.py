"""LightGBM and XGBoost. Like AdaBoost, they are stored as trees whose values add up to log odds."""

import json

import numpy as np
from numpy.typing import ArrayLike

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers import cart
from retinaflow.learn.classifiers.rows import Rows, softmax

# The libraries' least leaves suit large tables. On a small one they would forbid every split, so
# there a leaf need hold no more than half of an average class.
LIGHTGBM_LEAF_ROWS = 20
LIGHTGBM_BIN_ROWS = 3
XGBOOST_LEAF_HESSIAN = 1.0


def boosted(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes) of `x` (rows, features), from the trees' summed log odds."""
    return softmax(cart.total(arrays, x) + arrays["intercept"])


def fit_lightgbm(
    rows: Rows, rounds: int = 100, depth: int = 1, leaves: int = 31, rate: float = 0.1
) -> Arrays:
    """LightGBM (Ke et al. 2017), as trees and `intercept`.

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
    data = lightgbm.Dataset(rows.x, rows.y)
    booster = lightgbm.train(parameters, data, rounds, keep_training_booster=True)
    trees = []
    for number, tree in enumerate(booster.dump_model()["tree_info"]):
        nodes, children = [tree["tree_structure"]], []
        for node in nodes:  # which grows as it is read
            children.append((len(nodes), len(nodes) + 1))
            nodes += [node[side] for side in ("left_child", "right_child") if side in node]
        feature = [node.get("split_feature", -1) for node in nodes]
        threshold = [node.get("threshold", 0) for node in nodes]
        value = [node.get("leaf_value", 0) for node in nodes]
        trees.append(_class_tree(feature, threshold, children, value, number, rows.classes))
    return cart.join(trees) | {"intercept": np.zeros(rows.classes)}


def fit_xgboost(rows: Rows, rounds: int = 80, depth: int = 8, rate: float = 0.05) -> Arrays:
    """XGBoost (Chen and Guestrin 2016), as trees and `intercept`.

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
    # Starting from the prior ourselves: XGBoost's own intercept differs between its releases.
    prior = np.log(np.bincount(rows.y))
    prior -= prior[0]
    start = np.tile(prior[1:] if rows.classes == 2 else prior, (len(rows.y), 1))
    data = xgboost.DMatrix(rows.x, rows.y, base_margin=start, nthread=1)
    booster = xgboost.Booster(parameters, [data])
    for number in range(rounds):  # xgboost.train ends with a copy that costs a sixth of a small fit
        booster.update(data, number)
    model = json.loads(booster.save_raw("json"))
    trees = []
    for number, tree in enumerate(model["learner"]["gradient_booster"]["model"]["trees"]):
        children = np.column_stack([tree["left_children"], tree["right_children"]])
        feature = np.where(children[:, 0] < 0, -1, tree["split_indices"])
        value = np.array(tree["split_conditions"], np.float32)  # a threshold, except at a leaf
        threshold = np.nextafter(value, np.float32(-np.inf))  # it sends equal values right
        trees.append(_class_tree(feature, threshold, children, value, number, rows.classes))
    return cart.join(trees) | {"intercept": prior}


def xgboost(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """As `boosted`. The thresholds are training values in single precision, so `x` is too."""
    return boosted(arrays, x.astype(np.float32).astype(float))


def _class_tree(
    feature: ArrayLike,
    threshold: ArrayLike,
    children: ArrayLike,
    value: ArrayLike,
    number: int,
    classes: int,
) -> Arrays:
    """Boosters grow a tree for each class in turn, or for the second of two classes."""
    values = np.zeros((np.size(value), classes))
    values[:, 1 if classes == 2 else number % classes] = value
    return {
        "feature": np.array(feature, np.int32),
        "threshold": np.array(threshold, float),
        "children": np.array(children, np.int32),
        "value": values,
    }
