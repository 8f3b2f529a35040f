import numpy as np
import pytest
from lime.lime_tabular import LimeTabularExplainer

from retinaflow.learn.lime import explain

TRAIN = np.random.default_rng(0).gamma(3, size=(150, 6)).round(1)


def model(x):
    p = 1 / (1 + np.exp(x[:, 0] - 0.5 * x[:, 3] - (x[:, 4] > 3)))
    return np.column_stack([1 - p, p])


def test_weights_match_the_lime_package():
    reference = LimeTabularExplainer(TRAIN, random_state=0)
    for row, weights in zip(
        TRAIN[:3], explain(model, TRAIN, TRAIN[:3], [0], 20000)[0], strict=True
    ):
        found = reference.explain_instance(row, model, num_features=6, num_samples=20000)
        assert weights[1] == pytest.approx([w for _, w in sorted(found.local_exp[1])], abs=0.02)


def test_a_step_at_the_top_quartile_weighs_its_height():
    cut = np.percentile(TRAIN[:, 2], 75)
    [weights] = explain(lambda x: 0.6 * (x[:, 2:3] > cut), TRAIN, np.full((1, 6), 99), seeds=[0])
    assert weights[0, 0] == pytest.approx([0, 0, 0.6, 0, 0, 0], abs=0.005)


def test_an_explanation_depends_on_its_seed_and_not_on_other_rows():
    [together] = explain(model, TRAIN, TRAIN[:4], seeds=[1])
    other_seed, alone = explain(model, TRAIN, TRAIN[2:3], seeds=[2, 1])
    assert alone[0] == pytest.approx(together[2], abs=1e-12)
    assert other_seed[0] != pytest.approx(together[2], abs=1e-4)


def test_constant_and_missing_features_weigh_nothing():
    train = TRAIN.copy()
    train[:, 1], train[:, 2], train[::3, 0] = 7, np.nan, np.nan
    [weights] = explain(model, train, train[:2], seeds=[0])
    assert np.isfinite(weights).all()
    assert weights[:, :, 1:3] == pytest.approx(0, abs=1e-9)
