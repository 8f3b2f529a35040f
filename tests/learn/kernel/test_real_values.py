"""Blocks of real values in the kernel search, alone and beside counts."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.plain import TotalVarianceTen, frequencies, pipeline

from retinaflow.learn.candidates import Split
from retinaflow.learn.kernel.grid import KernelGrid
from retinaflow.learn.kernel.search import fit, predict, search
from retinaflow.learn.kernel.spaces import Block

Y = np.arange(120) % 2
SPLIT = TRAIN, TEST = Split(np.arange(80), np.arange(80, 120))
GRID = KernelGrid(k=[9], C=[1], gamma=[0.1], degree=[3])


def hidden(columns, signal, seed):
    """Six hidden causes, of which the first is `signal` deviations higher in class 1."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(120, 6)) + signal * np.outer(Y, np.eye(6)[0])
    return causes @ rng.normal(size=(6, columns)) + rng.normal(size=(120, columns)), rng


def real(columns, signal=1):
    """Columns of both signs, with units from 1e-9 to 1e9, and gaps."""
    x, rng = hidden(columns, signal, seed=1)
    x[rng.random(x.shape) < 0.03] = np.nan
    return Block(x * 10.0 ** rng.integers(-9, 10, columns), counts=False)


def counts(bins, signal=1):
    x, rng = hidden(bins, signal, seed=2)
    return Block(rng.poisson(500 * np.exp(0.05 * x)), counts=True)


def joined(blocks):
    """The candidates that use every block, with their scores."""
    return [
        (candidate, scores)
        for scored in search(blocks, Y, [SPLIT], GRID)
        for candidate, scores in zip(scored.candidates, scored.scores[0], strict=True)
        if candidate["layers"] == " + ".join(blocks)
    ]


def prepared(block, variant):
    """One block by scikit-learn, with a total variance of ten."""
    steps = [SimpleImputer(strategy="median"), StandardScaler(), TotalVarianceTen()]
    x = frequencies({0: block.values}, [0]) if block.counts else block.values
    steps = steps[2:] if block.counts and variant == "whole" else steps
    return make_pipeline(*steps).fit(x[TRAIN]).transform(x)


@pytest.mark.parametrize(
    "blocks",
    [
        {"narrow": real(5)},
        {"wide": real(1100)},
        {"narrow": real(5), "few bins": counts(10)},
        {"narrow": real(5), "many bins": counts(1100), "wide": real(200)},
    ],
    ids=" + ".join,
)
def test_scores_match_scikit_learn_on_blocks_of_equal_variance(blocks):
    found = joined(blocks)
    assert len(found) == 2 * GRID.size
    for candidate, scores in found:
        variant, metric = candidate["variant"], candidate.get("metric", "euclidean")
        if variant == "whole" and metric != "euclidean" and len(blocks) > 1:
            continue  # each metric has its own weights
        x = np.hstack([prepared(block, variant) for block in blocks.values()]) / len(blocks) ** 0.5
        x = PCA(0.95).fit(x[TRAIN]).transform(x) if variant == "pca" else x
        model = pipeline(candidate, tol=1e-8)[-1].fit(x[TRAIN], Y[TRAIN])
        is_knn = isinstance(model, KNeighborsClassifier)
        expected = (
            model.predict_proba(x[TEST])[:, 1] if is_knn else model.decision_function(x[TEST])
        )
        np.testing.assert_allclose(scores[:, 1], expected, atol=0.01, err_msg=candidate["id"])


@pytest.mark.parametrize(("columns", "bins"), [(6, 4096), (1280, 10)])
@pytest.mark.parametrize("informative", ["values", "counts"])
def test_no_block_drowns_another(columns, bins, informative):
    blocks = {
        "values": real(columns, signal=8 * (informative == "values")),
        "counts": counts(bins, signal=8 * (informative == "counts")),
    }
    for candidate, scores in joined(blocks):
        assert roc_auc_score(Y[TEST], scores[:, 1]) > 0.85, candidate["id"]


def test_a_held_out_row_is_filled_and_scaled_without_the_other_held_out_rows():
    blocks = {"values": real(5), "counts": counts(10)}
    blocks["values"].values[TEST[0], 0] = np.nan
    before = joined(blocks)
    blocks["values"].values[TEST[1:]] *= -7
    for (_, old), (_, new) in zip(before, joined(blocks), strict=True):
        np.testing.assert_array_equal(new[0], old[0])


def test_a_fitted_model_keeps_real_values_and_predicts_what_the_search_scored():
    blocks = {"values": real(5), "counts": counts(100)}
    blocks["values"].values[0, :2] = 0.7, -1.3
    chosen, expected = zip(*joined(blocks), strict=True)
    train, test = (
        {name: block._replace(values=block.values[rows]) for name, block in blocks.items()}
        for rows in SPLIT
    )
    arrays = fit(train, Y[TRAIN], list(chosen))
    assert arrays["values_0"][0, :2].tolist() == [0.7, -1.3]
    np.testing.assert_allclose(predict(arrays, test, list(chosen)), expected, atol=1e-4)


def test_a_block_that_never_varied_in_training_changes_no_neighbour():
    idle = np.column_stack([np.full(120, np.nan), np.full(120, 0.1)])
    idle[TEST] = np.random.default_rng(0).normal(size=(40, 2))
    alone, both = joined({"a": real(5)}), joined({"a": real(5), "idle": Block(idle, False)})
    for (candidate, without), (_, scores) in zip(alone, both, strict=True):
        assert np.isfinite(scores).all()
        assert candidate["classifier"] == "svm" or (scores == without).all()


def test_real_values_are_never_taken_for_counts():
    with pytest.raises(ValueError, match="whole numbers"):
        joined({"a": Block(np.tile([0.7, -1.3], (120, 1)), counts=True)})
