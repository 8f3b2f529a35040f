"""Each classifier beside the library that defines it."""

import lightgbm
import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler

from retinaflow.learn.classifiers import cart
from retinaflow.learn.classifiers.bagged import EXACT_ROWS, bagged_trees
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.classifiers.fitting import fit, fit_predict, predict
from retinaflow.learn.classifiers.rows import Rows


def problem(classes, rows=150, seed=0):
    """Standardised training rows, their classes, and new rows with theirs."""
    x, y = make_classification(
        rows + 400, 8, n_informative=4, n_classes=classes, flip_y=0.05, random_state=seed
    )
    x = StandardScaler().fit(x[:rows]).transform(x)
    return x[:rows], y[:rows], x[rows:], y[rows:]


def ours(kind, settings, x, y):
    return fit(Classifier(kind=kind, **settings), x, y, np.arange(len(y)), seed=0)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("kind", "settings", "reference"),
    [
        ("logistic_regression", {"C": 0.3}, linear_model.LogisticRegression(C=0.3, tol=1e-10)),
        ("naive_bayes", {}, naive_bayes.GaussianNB()),
        ("knn", {"k": 7}, neighbors.KNeighborsClassifier(7)),
        ("decision_tree", {"depth": 2}, tree.DecisionTreeClassifier(max_depth=2, random_state=0)),
        (
            "decision_tree",
            {"criterion": "entropy", "min_split": 50},
            tree.DecisionTreeClassifier(criterion="entropy", min_samples_split=50, random_state=0),
        ),
        ("adaboost", {"rounds": 30}, ensemble.AdaBoostClassifier(n_estimators=30, random_state=0)),
        ("lightgbm", {"depth": 3}, lightgbm.LGBMClassifier(max_depth=3, n_jobs=1, verbosity=-1)),
    ],
)
def test_probabilities_match(kind, settings, reference, classes):
    x, y, new, _ = problem(classes)
    expected = reference.fit(x, y).predict_proba(new)
    assert predict(kind, ours(kind, settings, x, y), new) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_xgboost_matches_even_on_its_thresholds(classes):
    x, y, new, _ = problem(classes)
    new = np.vstack([new, x])
    reference = xgboost.XGBClassifier(n_estimators=80, max_depth=8, learning_rate=0.05, n_jobs=1)
    expected = reference.fit(x, y).predict_proba(new)
    assert predict("xgboost", ours("xgboost", {}, x, y), new) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2], [0, 2], [1, 1]])
@pytest.mark.parametrize("kind", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("count", [1, 40])
def test_a_boosters_own_scores_are_those_of_its_stored_trees(kind, labels, count):
    x, y, new, _ = problem(len(labels))
    y, new = np.take(labels, y), new[:count]
    x[::7, 0] = new[::3, 1] = np.nan
    at_once = fit_predict(Classifier(kind=kind), x, y, np.arange(len(y)), 0, new)
    assert at_once == pytest.approx(predict(kind, ours(kind, {}, x, y), new), abs=1e-5)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_svm_margins_match(kernel):
    x, y, new, _ = problem(2)
    scores = predict(f"{kernel}_svm", ours(f"{kernel}_svm", {"C": 2}, x, y), new)
    expected = svm.SVC(kernel=kernel, C=2, tol=1e-6).fit(x, y).decision_function(new)
    assert np.log(scores[:, 1] / scores[:, 0]) / 2 == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("classes", [2, 3])
def test_an_svm_fitted_to_some_rows_is_that_of_all_rows(kernel, classes):
    y = np.arange(4000) % classes
    x = np.random.default_rng(0).normal(size=(4000, 3)) + 4 * np.eye(3)[y]
    x = StandardScaler().fit_transform(x)
    arrays = ours(f"{kernel}_svm", {}, x, y)
    reference = svm.SVC(kernel=kernel, tol=1e-6, decision_function_shape="ovo").fit(x, y)
    expected = reference.decision_function(x).reshape(4000, -1) * (1 if classes == 2 else -1)
    features = rbf_kernel(x, arrays["x"], gamma=1 / 3) if kernel == "rbf" else x
    assert features @ arrays["weights"].T + arrays["bias"] == pytest.approx(expected, abs=0.02)


def test_svm_decides_among_three_classes_as_libsvm_does():
    x, y, new, _ = problem(3)
    decided = predict("rbf_svm", ours("rbf_svm", {"scale": 2}, x, y), new).argmax(axis=1)
    assert np.mean(decided == svm.SVC(gamma=1 / (8 * 2**2)).fit(x, y).predict(new)) > 0.97


def test_regression_tree_predicts_the_class_number():
    x, y, new, _ = problem(3)
    scores = predict("regression_tree", ours("regression_tree", {"depth": 2}, x, y), new)
    expected = tree.DecisionTreeRegressor(max_depth=2, random_state=0).fit(x, y).predict(new)
    assert scores @ [0, 1, 2] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        ("random_forest", ensemble.RandomForestClassifier(200, random_state=0)),
        ("extra_trees", ensemble.ExtraTreesClassifier(200, random_state=0)),
        ("bagging", ensemble.RandomForestClassifier(200, max_features=None, random_state=0)),
    ],
)
def test_forests_match_within_their_randomness(kind, reference):
    x, y, new, _ = problem(3)
    arrays = ours(kind, {"trees": 1000}, x, y)
    reference.fit(x, y)
    assert np.abs(predict(kind, arrays, new) - reference.predict_proba(new)).mean() < 0.028
    assert arrays["importance"] == pytest.approx(reference.feature_importances_, abs=0.015)
    nodes = np.mean([member.tree_.node_count for member in reference.estimators_])
    assert len(arrays["feature"]) / 1000 == pytest.approx(nodes, rel=0.04)


@given(st.integers(0, 10_000), st.integers(6, 300), st.integers(2, 4))
def test_a_forests_first_cut_is_as_good_as_any(seed, count, classes):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(count, 3)).round(1), random.integers(classes, size=count)
    [(grown, weight)] = bagged_trees(Rows(x, y, np.arange(count), classes, seed), 1, 1, 3)

    def impurity(shares):
        return weight @ (1 - (shares**2).sum(axis=1))

    reference = tree.DecisionTreeClassifier(max_depth=1).fit(x, y, sample_weight=weight)
    assert impurity(cart.total(grown, x)) == pytest.approx(impurity(reference.predict_proba(x)))


def test_a_forest_that_samples_its_cuts_is_as_accurate():
    x, y, new, truth = problem(2, rows=2 * EXACT_ROWS)
    arrays = ours("random_forest", {}, x, y)
    reference, again = (ensemble.RandomForestClassifier(random_state=n).fit(x, y) for n in (0, 1))
    scores, expected = predict("random_forest", arrays, new), reference.predict_proba(new)
    by_chance = np.abs(again.predict_proba(new) - expected).mean()
    assert np.abs(scores - expected).mean() < 1.15 * by_chance
    assert roc_auc_score(truth, scores[:, 1]) > roc_auc_score(truth, expected[:, 1]) - 0.005
    assert arrays["importance"] == pytest.approx(reference.feature_importances_, abs=0.015)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_errors_that_tune_rounds_and_depth_match(classes):
    x, y, _, _ = problem(classes, rows=300)
    x[:, ::2] = x[:, ::2] > 0  # so that many values are equal
    by_rounds, by_depth = np.zeros(12), np.zeros(2)
    for test in Rows(x, y, np.arange(300), classes, 0).held_out(10):
        boosted = ensemble.AdaBoostClassifier(n_estimators=12, random_state=0).fit(
            x[~test], y[~test]
        )
        by_rounds += [np.sum(each != y[test]) for each in boosted.staged_predict(x[test])]
        for depth in (1, 2):
            grown = tree.DecisionTreeClassifier(
                criterion="entropy", max_depth=depth, random_state=0
            )
            by_depth[depth - 1] += np.sum(grown.fit(x[~test], y[~test]).predict(x[test]) != y[test])
    errors = ours("adaboost", {"rounds": 12, "tune_folds": 10}, x, y)["cv_error"]
    assert 300 * errors == pytest.approx(by_rounds)
    settings = {"criterion": "entropy", "depth": 2, "tune_folds": 10}
    assert 300 * ours("decision_tree", settings, x, y)["cv_error"] == pytest.approx(by_depth)


def test_out_of_bag_error_matches():
    x, y, _, _ = problem(2, rows=600)
    arrays = ours("random_forest", {"trees": 150, "tune_features": []}, x, y)
    reference = ensemble.RandomForestClassifier(150, oob_score=True, random_state=0).fit(x, y)
    assert arrays["oob_error"][0, -1] == pytest.approx(1 - reference.oob_score_, abs=0.02)


@given(st.integers(0, 10_000), st.integers(4, 40), st.sampled_from(["gini", "entropy"]))
def test_a_full_tree_gives_each_distinct_row_its_class_shares(seed, rows, criterion):
    random = np.random.default_rng(seed)
    x, y = random.integers(3, size=(rows, 2)).astype(float), random.integers(3, size=rows)
    same = (x[:, None] == x).all(axis=2)
    expected = same @ np.eye(y.max() + 1)[y] / same.sum(axis=1, keepdims=True)
    arrays = ours("decision_tree", {"criterion": criterion}, x, y)
    assert predict("decision_tree", arrays, x) == pytest.approx(expected)
