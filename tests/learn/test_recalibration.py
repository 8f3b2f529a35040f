import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from retinaflow.learn.ensemble import OperatingPoint
from retinaflow.learn.recalibration import (
    LocalRows,
    cross_validate,
    decider,
    fit_recalibration,
    recalibrated_scores,
)


def local_rows(p, x, y, patient=None):
    own = np.arange(len(y))
    return LocalRows(np.column_stack([1 - p, p]), x, y, own if patient is None else patient, own)


def off_by_a_device(rng, rows, features=3):
    """The true log odds, magnified and moved so that nearly every row is called ill."""
    y = np.arange(rows) % 2
    true = 2 * (2 * (y - 0.5) + rng.normal(size=rows))
    return local_rows(expit(1.5 * true + 8), rng.normal(size=(rows, features)), y), expit(true)


def predict(arrays, rows):
    return decider(arrays).predict(recalibrated_scores(arrays, rows.probabilities, rows.x))


def test_the_true_probabilities_come_back():
    rows, true = off_by_a_device(np.random.default_rng(0), 2000)
    after, called = predict(fit_recalibration(rows, OperatingPoint("sensitivity", 0.95)), rows)
    assert np.abs(after[:, 1] - true).mean() < 0.02
    assert called[rows.y == 1].mean() == pytest.approx(0.95, abs=0.01)


def test_with_many_rows_the_correction_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    old, x = rng.normal(size=3000), rng.uniform(size=(3000, 2))
    y = (rng.random(3000) < expit(old + 3 * x[:, 0] - 2)).astype(int)
    rows, both = local_rows(expit(old), x, y), np.column_stack([old, x])
    reference = LogisticRegression(C=1e6).fit(both, y).predict_proba(both)
    assert predict(fit_recalibration(rows), rows)[0] == pytest.approx(reference, abs=0.005)


def test_the_features_are_used_only_where_they_add_to_the_model():
    needless, right = [], []
    for rng in map(np.random.default_rng, range(20)):
        rows, _ = off_by_a_device(rng, 230, features=40)
        needless.append(fit_recalibration(rows.take(np.arange(30)))["correction"] > 0)
        rows = local_rows(rng.random(230), rows.x + 0.7 * rows.y[:, None], rows.y)
        called = predict(fit_recalibration(rows.take(np.arange(30))), rows)[1]
        right.append(np.mean((called == rows.y)[30:]))
    assert np.mean(needless) <= 0.2 and np.mean(right) > 0.9


def test_a_model_that_says_the_same_of_all_gives_the_classes_shares():
    rows = local_rows(np.full(40, 0.999), np.empty((40, 0)), (np.arange(40) < 10).astype(int))
    assert predict(fit_recalibration(rows), rows)[0][:, 1] == pytest.approx(0.25, abs=0.01)


def test_its_own_result_is_of_patients_who_had_no_say():
    patient, right = np.arange(24) // 2, []
    for rng in map(np.random.default_rng, range(25)):
        p, x = rng.random(12)[patient], rng.normal(size=(12, 30))[patient]
        tested = cross_validate(local_rows(p, x, patient % 2, patient))
        right.append(np.mean(tested.predicted == patient % 2))
    assert np.mean(right) == pytest.approx(0.5, abs=0.08)
