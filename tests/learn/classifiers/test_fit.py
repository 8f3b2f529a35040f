"""What every kind promises, and the tuning inside a fit."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support.places import MODELS

from retinaflow.framework.learners import under
from retinaflow.learn.classifiers.catalogue import TITLES, Classifier
from retinaflow.learn.classifiers.fitting import fit, predict
from retinaflow.learn.classifiers.tuning import SPACES

RANDOM = np.random.default_rng(0)
Y = np.arange(120) % 3
X = RANDOM.normal(size=(120, 4)) + 3 * np.eye(4)[Y]
EACH = np.arange(120)


@pytest.mark.parametrize("kind", TITLES)
def test_learns_from_awkward_features_into_plain_arrays(kind):
    x = np.column_stack([X * 1e6, np.full(120, 0.1), np.full(120, np.nan)])
    x[::11, 3] = np.nan
    arrays = fit(Classifier(kind=kind), x[:90], Y[:90], EACH[:90], seed=1)
    scores = predict(kind, arrays, x[90:])
    assert np.mean(scores.argmax(axis=1) == Y[90:]) > 0.7
    assert scores.sum(axis=1) == pytest.approx(1)
    assert all(array.dtype.kind in "biuf" for array in arrays.values())

    again = fit(Classifier(kind=kind), x[:90], Y[:90], EACH[:90], seed=1)
    x[:, 4:] = 1e9  # features that never varied in training
    assert predict(kind, again, x[90:]) == pytest.approx(scores, abs=1e-12)


@pytest.mark.parametrize("kind", TITLES)
def test_an_absent_class_scores_zero(kind):
    some = Y != 1
    scores = predict(
        kind, fit(Classifier(kind=kind), X[some], Y[some], EACH[some], seed=1), X[some]
    )
    assert not scores[:, 1].any()
    assert np.mean(scores.argmax(axis=1) == Y[some]) > 0.9


@pytest.mark.parametrize("kind", TITLES)
def test_features_that_say_nothing_give_finite_scores(kind):
    arrays = fit(Classifier(kind=kind), np.ones((6, 2)), np.arange(6) % 2, np.arange(6), seed=1)
    assert np.isfinite(predict(kind, arrays, X[:, :2])).all()


@pytest.mark.parametrize("kind", TITLES)
@pytest.mark.parametrize("sizes", [(3, 3), (3, 3, 3), (18, 3), (20, 19), (20, 20), (14, 14, 14)])
def test_a_small_table_is_learnt_from(kind, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    x = 10 * np.eye(len(sizes))[y] + np.random.default_rng(0).random((len(y), len(sizes)))
    scores = predict(kind, fit(Classifier(kind=kind), x, y, EACH[: len(y)], seed=0), x)
    for label in range(len(sizes)):
        assert roc_auc_score(y == label, scores[:, label]) > 0.9


def test_a_missing_value_takes_the_training_median():
    arrays = fit(Classifier(kind="logistic_regression"), X, Y, EACH, seed=0)
    scores = predict("logistic_regression", arrays, np.array([[np.nan] * 4, np.median(X, axis=0)]))
    assert scores[0] == pytest.approx(scores[1])


@pytest.mark.parametrize(
    ("kind", "settings", "curve"),
    [
        ("random_forest", {"tune_features": [1, 4]}, "oob_error"),
        ("decision_tree", {"tune_folds": 5}, "cv_error"),
        ("adaboost", {"tune_folds": 5}, "cv_error"),
    ],
)
def test_tuning_keeps_patients_apart(kind, settings, curve):
    """Copies of a row give its random label away, unless they stay together."""
    patient = np.repeat(np.arange(40), 6)
    x, y = np.random.default_rng(1).normal(size=(40, 4))[patient], patient % 2
    assert fit(Classifier(kind=kind, **settings), x, y, np.arange(240), seed=0)[curve].min() < 0.1
    assert fit(Classifier(kind=kind, **settings), x, y, patient, seed=0)[curve].min() > 0.25


def test_the_tuned_forest_is_the_one_with_the_least_error():
    arrays = fit(
        Classifier(kind="random_forest", trees=60, tune_features=[1, 3, 99]), X, Y, EACH, seed=0
    )
    assert arrays["oob_features"].tolist() == [1, 3, 4]
    curve = arrays["oob_error"][arrays["oob_features"] == arrays["tuned_features"]][0]
    assert curve[len(arrays["roots"]) - 1] == arrays["oob_error"].min()


def test_a_tuned_tree_stops_before_it_fits_noise():
    y = (X[:, 3] > 0) ^ (EACH % 12 == 0)
    assert (
        fit(Classifier(kind="decision_tree", tune_folds=10), X, y, EACH, seed=0)["tuned_depth"] == 1
    )


@pytest.mark.parametrize("settings", [{"grid": {"scale": [8, 0.25, 0.001]}}, {"bayes": 15}])
def test_search_finds_the_narrow_kernel_that_stripes_need(settings):
    x = np.random.default_rng(0).uniform(0, 6, (240, 1))
    y = x[:, 0].astype(int) % 2

    def accuracy(settings):
        arrays = fit(Classifier(kind="rbf_svm", **settings), x[:120], y[:120], EACH, seed=0)
        return np.mean(predict("rbf_svm", arrays, x[120:]).argmax(axis=1) == y[120:])

    assert accuracy({}) < 0.8 < 0.9 < accuracy(settings)


@pytest.mark.parametrize("kind", SPACES)
def test_every_search_space_fits_its_classifier(kind):
    for end in (0, 1):
        settings = {name: limits[end] for name, limits in SPACES[kind].items()}
        assert np.isfinite(
            predict(kind, fit(Classifier(kind=kind, **settings), X, Y, EACH, seed=0), X)
        ).all()


@pytest.mark.parametrize("kind", TITLES)
def test_arrays_of_model_format_1_still_predict_the_same(kind):
    with np.load(MODELS / "classifiers-1.npz") as saved:
        arrays = under(kind, dict(saved))
    assert predict(kind, arrays, arrays["new"]) == pytest.approx(arrays["expected"])
