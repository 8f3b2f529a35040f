import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from retinaflow.learn.pooling import RIDGE, fit_weights, pool


def sources(seed, *strengths, rows=400):
    """Each source's probabilities are the true ones, given its own noisy look at the class."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % 2
    p = expit([s * (s * (y - 0.5) + rng.normal(size=rows)) for s in strengths])
    return np.stack([1 - p, p], axis=2), y, np.arange(rows)


def test_weights_are_those_of_a_logistic_regression_on_the_log_odds():
    probabilities, y, groups = sources(0, 1.5, 1)
    probabilities = expit(2 * logit(probabilities))  # too sure, so that each deserves a half
    x = logit(probabilities[:, :, 1]).T
    reference = LogisticRegression(C=1 / RIDGE, fit_intercept=False, tol=1e-8).fit(x, y)
    weights = fit_weights(probabilities, y, groups)
    assert weights == pytest.approx(reference.coef_[0], abs=1e-3)
    pooled = pool(probabilities, weights, np.array([0.5, 0.5]))
    assert pooled == pytest.approx(reference.predict_proba(x), abs=1e-3)


def test_no_source_is_believed_beyond_its_word():
    probabilities, y, groups = sources(0, 1.5, 1)
    probabilities[1] = expit(logit(probabilities[1]) / 4)
    assert fit_weights(probabilities, y, groups)[1] == 1


def test_a_useless_source_seldom_earns_a_weight_and_a_copy_never():
    earned = []
    for seed in range(60):
        probabilities, y, groups = sources(seed, 1.5, 1, rows=100)
        probabilities[1] = np.random.default_rng(seed).permutation(probabilities[1])
        earned.append(fit_weights(probabilities, y, groups)[1] > 0)
        assert sorted(fit_weights(probabilities[[0, 0]], y, groups)) == [0, 1]
    assert np.mean(earned) <= 0.12


def test_a_second_eye_that_repeats_the_first_adds_no_evidence():
    probabilities, y, groups = sources(1, 1.5, 1, rows=100)
    twice = fit_weights(probabilities.repeat(2, axis=1), y.repeat(2), groups.repeat(2))
    assert twice == pytest.approx(fit_weights(probabilities, y, groups), abs=1e-4)
