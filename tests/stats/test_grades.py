import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from retinaflow.stats.grades import grade_metrics, kappa_estimate
from retinaflow.study.settings import TaskSettings
from retinaflow.study.tasks import build_task


def graded(rng, patients, noise, grades=4):
    """Two eyes of each patient, which share their grade and most of their error."""
    patient = np.repeat(np.arange(patients), 2)
    y = rng.integers(grades, size=patients)[patient]
    error = noise * (rng.normal(size=patients)[patient] + rng.normal(size=len(y)) / 2)
    return y, (y + error).round().clip(0, grades - 1).astype(int), patient


@given(st.integers(0, 10_000), st.integers(2, 6), st.floats(0.1, 5))
def test_kappa_matches_scikit_learn(seed, grades, noise):
    y, predicted, patient = graded(np.random.default_rng(seed), 25, noise, grades)
    value, low, high, _ = kappa_estimate(y, predicted, grades, patient)
    expected = cohen_kappa_score(y, predicted, labels=range(grades), weights="quadratic")
    assert value == pytest.approx(expected)
    assert -1 <= low < value <= high + 1e-12


def test_a_patients_influence_is_what_leaving_them_out_changes():
    y, predicted, patient = graded(np.random.default_rng(0), 400, noise=1)
    whole = kappa_estimate(y, predicted, 4, patient)
    for one in range(5):
        rest = cohen_kappa_score(y[patient != one], predicted[patient != one], weights="quadratic")
        assert whole.influence[one] == pytest.approx(whole.value - rest, rel=0.03, abs=1e-5)


@pytest.mark.parametrize("noise", [0.25, 0.8, 4])
def test_the_interval_covers_the_truth(noise):
    rng = np.random.default_rng(0)
    truth = cohen_kappa_score(*graded(rng, 100_000, noise)[:2], weights="quadratic")
    cohorts = (graded(rng, 30, noise) for _ in range(400))
    found = np.array([kappa_estimate(y, p, 4, patient)[1:3] for y, p, patient in cohorts])
    assert np.mean((found[:, 0] <= truth) & (truth <= found[:, 1])) >= 0.93
    assert np.mean(found[:, 1] - found[:, 0]) < 0.7


def test_errors_are_counted_by_distance():
    y, predicted = np.array([0, 0, 1, 2, 2]), np.array([0, 2, 0, 1, 2])
    found = grade_metrics(y, predicted, 3, np.arange(5))
    assert (found["off_by_1"].value, found["off_by_2"].value) == (0.4, 0.2)


def test_ordered_classes_stand_as_written():
    written = {"classes": ["none", "mild", "severe"]}
    for ordered, expected in ((True, written["classes"]), (False, ["mild", "none", "severe"])):
        task = build_task("t", TaskSettings(**written, ordered=ordered), [], None)
        assert list(task.classes) == expected
