"""Fitting and predicting with the shared classifiers, beside the libraries that define them."""

from timing import cpu_seconds  # isort: skip

import numpy as np
from lightgbm import LGBMClassifier
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.classifiers.fitting import fit, predict

REFERENCES = {
    "logistic_regression": linear_model.LogisticRegression(),
    "naive_bayes": naive_bayes.GaussianNB(),
    "knn": neighbors.KNeighborsClassifier(),
    "linear_svm": svm.SVC(kernel="linear"),
    "rbf_svm": svm.SVC(),
    "decision_tree": tree.DecisionTreeClassifier(),
    "random_forest": ensemble.RandomForestClassifier(),
    "extra_trees": ensemble.ExtraTreesClassifier(),
    "bagging": ensemble.BaggingClassifier(n_estimators=50),
    "adaboost": ensemble.AdaBoostClassifier(n_estimators=100),
    "lightgbm": LGBMClassifier(max_depth=1, n_jobs=1, verbosity=-1),
    "xgboost": XGBClassifier(n_estimators=80, max_depth=8, learning_rate=0.05, n_jobs=1),
}


def compare(kind, rows, features):
    x, y = make_classification(rows + rows // 4, features, n_informative=5, random_state=0)
    x, y, new = x[:rows], y[:rows], x[rows:]
    repeats = 3 if rows < 1000 else 1
    ours = cpu_seconds(
        lambda: predict(kind, fit(Classifier(kind=kind), x, y, np.arange(rows), 0), new), repeats
    )
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), REFERENCES[kind])
    theirs = cpu_seconds(lambda: pipeline.fit(x, y).predict(new), repeats)
    print(f"{kind:20} {ours * 1e3:8.1f} ms, library {theirs * 1e3:8.1f} ms, {theirs / ours:5.1f}x")


for shape in [(170, 9), (5000, 19)]:
    print("{} rows, {} features".format(*shape))
    for name in REFERENCES:
        compare(name, *shape)
