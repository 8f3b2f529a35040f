import numpy as np
import pytest
from scipy.special import expit
from sklearn.neural_network import MLPClassifier

from retinaflow.learn import perceptron


def test_its_arrays_predict_as_the_fitted_network_does(monkeypatch):
    seen, partial_fit = [], MLPClassifier.partial_fit

    def spy(network, x, y, **keys):
        seen.append(partial_fit(network, x, y, **keys).predict_proba(x)[:, 1])

    monkeypatch.setattr(MLPClassifier, "partial_fit", spy)
    x = np.random.default_rng(0).normal(5, 3, (5000, 4)).astype(np.float32)
    arrays = perceptron.fit_perceptron([(x, x[:, 0] > 5)], seed=0)
    assert expit(perceptron.log_odds(arrays, x.T)) == pytest.approx(seen[0], abs=1e-5)


def test_it_learns_a_ring_and_ignores_a_constant():
    x = np.random.default_rng(0).normal(size=(11, 20_000, 3)).astype(np.float32)
    x[..., 2] = 7
    y = np.hypot(x[..., 0], x[..., 1]) < 1
    arrays = perceptron.fit_perceptron(zip(x[:10], y[:10], strict=True), seed=0)
    assert np.mean((perceptron.log_odds(arrays, x[10].T) > 0) == y[10]) > 0.97
