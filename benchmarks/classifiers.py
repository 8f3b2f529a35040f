"""Our classifiers, SVM solver and converters beside the libraries', on generated tables.

Each ratio is the library's processor time over ours. Both sides fill and scale in the same way.
"""

from timing import cpu_seconds  # isort: skip

import subprocess
import sys
import warnings
from functools import partial
from unittest.mock import patch

import lightgbm
import numpy as np
import xgboost
from sklearn import ensemble, neighbors, svm, tree
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

from retinaflow.learn.candidates import Split
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.classifiers.fitting import ESTIMATORS, Estimator, fit, predict
from retinaflow.learn.kernel.grid import KernelGrid
from retinaflow.learn.kernel.search import search
from retinaflow.learn.kernel.spaces import Block

# rows, features, classes, and how far the classes lie apart
SHAPES = {
    "tiny": (40, 9, 2, 1),
    "wide": (300, 1280, 3, 1),
    "tall": (5000, 19, 2, 1),
    "tall, easy": (5000, 5, 2, 4),
}
ONE_RING = (170, 18, 3, 1)
RING_KINDS = sorted(ESTIMATORS.keys() - {"naive_bayes", "linear_svm", "regression_tree"})

TREES = {
    "decision_tree": lambda: tree.DecisionTreeClassifier(),
    "random_forest": lambda trees=100: ensemble.RandomForestClassifier(trees),
    "extra_trees": lambda trees=100: ensemble.ExtraTreesClassifier(trees),
    "bagging": lambda trees=50: ensemble.RandomForestClassifier(trees, max_features=None),
    "adaboost": lambda rounds=100: ensemble.AdaBoostClassifier(n_estimators=rounds),
}
LIBRARY = TREES | {
    "regression_tree": lambda: tree.DecisionTreeRegressor(min_samples_split=10),
    "knn": lambda: neighbors.KNeighborsClassifier(),
    "linear_svm": lambda: svm.SVC(kernel="linear"),
    "rbf_svm": lambda: svm.SVC(),
    "lightgbm": lambda rounds=100: lightgbm.LGBMClassifier(
        n_estimators=rounds,
        max_depth=1,
        n_jobs=1,
        verbosity=-1,
        min_child_samples=10,  # as ours on the tiny shape, so that it grows trees there
    ),
    "xgboost": lambda rounds=80: xgboost.XGBClassifier(
        n_estimators=rounds, max_depth=8, learning_rate=0.05, n_jobs=1
    ),
}
# These keep the larger shapes quick.
FEWER = {"bagging": {"trees": 10}, "adaboost": {"rounds": 10}, "xgboost": {"rounds": 10}}


def table(rows, features, classes, apart):
    """Training rows, their classes, and a quarter as many new rows."""
    x, y = make_classification(
        rows + rows // 4,
        features,
        n_informative=5,
        n_redundant=0,
        n_classes=classes,
        class_sep=apart,
        flip_y=0.01 if apart == 1 else 0,
        random_state=0,
    )
    return x[:rows], y[:rows], x[rows:]


def by_library(kinds):
    """A context in which the library fits and predicts for these kinds."""

    def estimator(make):
        return Estimator(
            lambda rows, **given: {"model": make(**given).fit(rows.x, rows.y)},
            lambda arrays, x: arrays["model"].predict(x)[:, None],
        )

    return patch.dict(ESTIMATORS, {kind: estimator(LIBRARY[kind]) for kind in kinds})


def ratio(work, library):
    """`work` is timed by turns, without and within the context that `library()` gives."""
    ours, theirs = [], []
    while len(ours) < 5 and (len(ours) < 2 or sum(theirs) < 1):
        ours.append(cpu_seconds(work))
        with library():
            theirs.append(cpu_seconds(work))
    return min(theirs) / min(ours)


def fit_and_predict(classifiers, x, y, new):
    for classifier in classifiers:
        predict(classifier.kind, fit(classifier, x, y, np.arange(len(y)), 0), new)


def fit_ratio(classifiers, shape, replaced):
    return ratio(
        partial(fit_and_predict, classifiers, *table(*shape)), partial(by_library, replaced)
    )


def libsvm(kernel, positive, penalties):
    """In place of `solver.solve`. Its fits are cut off, which flatters it."""
    weights, biases = np.zeros((len(penalties), len(positive))), np.zeros(len(penalties))
    for number, penalty in enumerate(penalties):
        model = svm.SVC(C=penalty, kernel="precomputed", max_iter=10**5).fit(kernel, positive)
        weights[number, model.support_], biases[number] = model.dual_coef_[0], model.intercept_[0]
    return weights, biases


def solver_ratio(rows, *shape):
    """Of a whole kernel search on one split, with 2,000 rows at most."""
    x, y, _ = table(min(rows, 2000), *shape)
    splits = [Split(*np.split(np.arange(len(y)), [len(y) * 4 // 5]))]
    return ratio(
        lambda: list(search({"x": Block(x, counts=False)}, y, splits, KernelGrid(), ["whole"])),
        lambda: patch("retinaflow.learn.kernel.svm.solve", libsvm),
    )


def import_seconds(module):
    """In a fresh process that has already loaded what every search needs."""
    code = (
        "import time, pandas, scipy.special, scipy.linalg, numba; start = time.process_time();"
        f"import {module}; print(time.process_time() - start)"
    )
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(2))


def show(name, values):
    print(f"{name:34}", *(f"{value:11.2f}" for value in values), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'one fit and prediction':34}", *(f"{name:>11}" for name in SHAPES))
    for kind in LIBRARY:
        alone = [Classifier(kind=kind, **FEWER.get(kind, {}))]
        show(kind, [fit_ratio(alone, shape, [kind]) for shape in SHAPES.values()])
    show("kernel search with libsvm", [solver_ratio(*shape) for shape in SHAPES.values()])

    show("knn on 2,000 × 500", [fit_ratio([Classifier(kind="knn")], (2000, 500, 2, 1), ["knn"])])

    print("all ten classifiers of a ring, with the library for")
    ring = [Classifier(kind=kind) for kind in RING_KINDS]
    for kinds in (list(TREES), ["knn"], ["rbf_svm"], ["lightgbm", "xgboost"]):
        show(" ".join(kinds)[:34], [fit_ratio(ring, ONE_RING, kinds)])

    print("milliseconds for one fit and prediction, by scikit-learn")
    for kind in ("logistic_regression", "naive_bayes"):
        seconds = []
        for x, y, new in (table(*shape) for shape in SHAPES.values()):
            work = partial(fit_and_predict, [Classifier(kind=kind)], x, y, new)
            seconds.append(cpu_seconds(work, repeats=3))
        show(kind, np.multiply(seconds, 1000))

    print("seconds to import")
    for module in ("sklearn.linear_model", "sklearn.ensemble", "scipy.stats", "lightgbm"):
        show(module, [import_seconds(module)])
