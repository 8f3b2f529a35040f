"""The texture search in plain scikit-learn: the reference of the tests and the benchmarks."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


class TotalVarianceTen(TransformerMixin, BaseEstimator):
    def fit(self, x, y=None):
        self.mean_, self.scale_ = x.mean(axis=0), np.sqrt(10 / x.var(axis=0).sum())
        return self

    def transform(self, x):
        return (x - self.mean_) * self.scale_


def frequencies(histograms, layers):
    return np.hstack([histograms[n] / histograms[n].sum(axis=1, keepdims=True) for n in layers])


def pipeline(candidate, **svm_settings):
    if candidate["variant"] == "whole":
        features = TotalVarianceTen()
    else:
        features = make_pipeline(VarianceThreshold(), StandardScaler(), PCA(0.95))
    if candidate["classifier"] == "knn":
        classifier = KNeighborsClassifier(candidate["k"], metric=candidate["metric"])
    else:
        given = {
            key: candidate[key] for key in ("kernel", "C", "gamma", "degree") if key in candidate
        }
        classifier = SVC(**given, **svm_settings)
    return Pipeline([("features", features), ("classifier", classifier)])
