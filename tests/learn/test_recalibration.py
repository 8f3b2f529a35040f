import numpy as np
import pytest
from scipy.special import expit

from retinaflow.learn.ensemble import YOUDEN, OperatingPoint, log_odds
from retinaflow.learn.recalibration import recalibrate


def off_by_a_device(rng, rows, strength=2.0):
    """The true log odds, tripled and moved so that nearly every row is called ill."""
    y = np.arange(rows) % 2
    true = strength * (strength * (y - 0.5) + rng.normal(size=rows))
    p = expit(1.5 * true + 8)
    return np.column_stack([1 - p, p]), y, expit(true)


def test_the_true_probabilities_come_back():
    probabilities, y, true = off_by_a_device(np.random.default_rng(0), 2000)
    rows = np.arange(len(y))
    fitted = recalibrate(probabilities, y, rows, rows, OperatingPoint("sensitivity", 0.95))
    after, called = fitted.ensemble.predict(log_odds(probabilities)[None])
    assert np.abs(after[:, 1] - true).mean() < 0.02
    assert called[y == 1].mean() == pytest.approx(0.95, abs=0.01)


def test_its_own_result_is_of_rows_that_had_no_say():
    patient, right = np.arange(24) // 2, []
    for rng in map(np.random.default_rng, range(100)):
        p = rng.random(12)[patient]
        fitted = recalibrate(
            np.column_stack([1 - p, p]), patient % 2, patient, np.arange(24), YOUDEN
        )
        right.append(np.mean(fitted.predicted == patient % 2))
    assert np.mean(right) == pytest.approx(0.5, abs=0.04)
