import os
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError
from support.plain import frequencies, pipeline

from retinaflow.learn.candidates import Split
from retinaflow.learn.kernel import knn, solver
from retinaflow.learn.kernel import search as kernel_search
from retinaflow.learn.kernel.grid import KernelGrid
from retinaflow.learn.kernel.spaces import Block

ROWS = np.arange(60)
SPLITS = [Split(ROWS[fold != ROWS % 5], ROWS[fold == ROWS % 5]) for fold in range(2)]


def cohort(classes=2):
    """A narrow layer, and a wide one with rare and empty bins. Images differ in size."""
    rng = np.random.default_rng(classes)
    y = ROWS % (classes + 1) % classes

    def layer(bins, rarity):
        hidden = rng.normal(size=(60, 6)) + y[:, None] * 0.5
        rate = np.exp(0.1 * hidden @ rng.normal(size=(6, bins)) - rarity * rng.random(bins))
        return rng.poisson(rate * rng.uniform(300, 600, (60, 1))).astype(np.uint32)

    return {"narrow": layer(10, 0), "wide": layer(1300, 14)}, y


def as_blocks(histograms, rows=slice(None)):
    return {layer: Block(counts[rows], True) for layer, counts in histograms.items()}


def scores_by_id(histograms, y, splits, grid=None):
    blocks = kernel_search.search(as_blocks(histograms), y, splits, grid or KernelGrid())
    return {
        candidate["id"]: (candidate, [scores[place] for scores in block.scores])
        for block in blocks
        for place, candidate in enumerate(block.candidates)
    }


@pytest.mark.parametrize("classes", [2, 3])
def test_candidates_of_every_kind_match_a_scikit_learn_pipeline(classes):
    histograms, y = cohort(classes)
    found = list(scores_by_id(histograms, y, SPLITS).values())
    assert len(found) == 3 * 2 * 105
    kinds = set()
    for candidate, scores in found[classes::4]:
        kinds.add((candidate["variant"], candidate.get("kernel") or candidate["metric"]))
        x, (train, test) = frequencies(histograms, candidate["layers"].split(" + ")), SPLITS[1]
        model = pipeline(candidate, tol=1e-8).fit(x[train], y[train])
        if candidate["classifier"] == "knn":
            np.testing.assert_allclose(
                scores[1], model.predict_proba(x[test]), err_msg=candidate["id"]
            )
            continue
        margins = model.set_params(classifier__decision_function_shape="ovo").decision_function(
            x[test]
        )
        if classes == 2:
            expected = np.column_stack([-margins, margins])
        else:  # each class's worst margin; here libsvm's are positive for a pair's first class
            ab, ac, bc = margins.T
            expected = np.minimum([ab, -ab, -ac], [ac, bc, -bc]).T
        # The highest degree magnifies the solver's tolerance for a row beyond the training rows.
        slack = 0.1 if candidate.get("degree") == 9 else 0.01
        np.testing.assert_allclose(
            scores[1], expected, atol=slack, rtol=0.01, err_msg=candidate["id"]
        )
    assert len(kinds) == 2 * 6


def test_a_held_out_row_is_scored_without_the_other_held_out_rows_or_any_of_their_labels():
    histograms, y = cohort()
    before = scores_by_id(histograms, y, SPLITS)
    test = SPLITS[1].test
    y[test] = 1 - y[test]
    for counts in histograms.values():
        counts[test[1:]] = counts[test[1:], ::-1] + 5
    for name, (_, scores) in scores_by_id(histograms, y, SPLITS).items():
        np.testing.assert_array_equal(scores[1][0], before[name][1][1][0])


def test_scores_do_not_depend_on_the_rest_of_the_call():
    histograms, y = cohort()
    everything = scores_by_id(histograms, y, SPLITS)
    grid = KernelGrid(k=[3], C=[50], gamma=[0.01], degree=[3])
    for name, (_, scores) in scores_by_id(
        {"wide": histograms["wide"]}, y, SPLITS[1:], grid
    ).items():
        np.testing.assert_allclose(scores[0], everything[name][1][1], atol=0.01)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_fitted_model_predicts_what_the_search_scored(classes):
    histograms, y = cohort(classes)
    train, test = SPLITS[0]
    found = list(scores_by_id(histograms, y, SPLITS[:1]).values())[::-1]
    chosen = [candidate for candidate, _ in found]
    arrays = kernel_search.fit(as_blocks(histograms, train), y[train], chosen)
    many = np.tile(test, 25)  # more rows than are predicted at once
    predicted = kernel_search.predict(arrays, as_blocks(histograms, many), chosen)
    expected = np.tile([scores[0] for _, scores in found], (1, 25, 1))
    np.testing.assert_allclose(predicted, expected, atol=1e-4, rtol=1e-4)


def test_a_model_keeps_only_the_layers_that_it_uses():
    histograms, y = cohort()
    chosen = [scores_by_id(histograms, y, SPLITS[:1])["wide | pca | SVM linear C=1"][0]]
    arrays = kernel_search.fit(as_blocks(histograms), y, chosen)
    assert "counts_0" not in arrays and arrays["counts_1"].dtype == np.uint16
    assert (
        kernel_search.predict(arrays, as_blocks(histograms), chosen)[0].argmax(axis=1) == y
    ).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_a_fit_that_does_not_converge_scores_nan(classes, monkeypatch):
    monkeypatch.setattr(solver, "STEPS_PER_ROW", 0)
    for candidate, scores in scores_by_id(*cohort(classes), SPLITS[:1]).values():
        assert np.isnan(scores[0]).all() == (candidate["classifier"] == "svm")


def test_identical_rows_and_fewer_rows_than_k_give_finite_scores():
    histograms = {"flat": np.ones((6, 3), np.uint32), "empty": np.zeros((6, 40), np.uint32)}
    found = scores_by_id(histograms, ROWS[:6] % 2, [Split(ROWS[:4], ROWS[4:6])])
    for _, (scores,) in found.values():
        assert np.isfinite(scores).all() and (scores[0] == scores[1]).all()


def test_neighbours_at_equal_distance_come_in_row_order():
    distances = np.random.default_rng(0).integers(0, 5, (20, 30)).astype(float)
    shares = knn.class_shares(distances, np.arange(30), np.arange(1, 10))
    place = distances.argsort(kind="stable").argsort()
    np.testing.assert_array_equal(shares > 0, [place < k for k in range(1, 10)])


def test_a_model_of_format_1_with_three_classes_keeps_scikit_learns_votes():
    histograms, y = cohort(3)
    (train, test), x = SPLITS[0], frequencies(histograms, ["narrow"])
    chosen = {"layers": "narrow", "variant": "pca", "classifier": "svm", "kernel": "linear", "C": 1}
    arrays = kernel_search.fit(as_blocks(histograms, train), y[train], [chosen])
    old = {name: arrays[name] for name in ("labels", "machines", "variance_kept", "counts_0")}
    (scores,) = kernel_search.predict(old, as_blocks(histograms, test), [chosen])
    expected = pipeline(chosen, tol=1e-8).fit(x[train], y[train]).decision_function(x[test])
    np.testing.assert_allclose(scores, expected, atol=0.01)


SEARCH = """
import hashlib
import numpy as np
from retinaflow.learn.candidates import Split
from retinaflow.learn.kernel.grid import KernelGrid
from retinaflow.learn.kernel.search import search
from retinaflow.learn.kernel.spaces import Block

rng, rows = np.random.default_rng(0), np.arange(150)
blocks = {str(bins): Block(rng.poisson(50, (150, bins)), True) for bins in (10, 300)}
for scored in search(blocks, rows % 2, [Split(rows[:120], rows[120:])], KernelGrid()):
    print(hashlib.sha256(scored.scores[0].tobytes()).hexdigest())
"""


def test_fresh_and_cached_code_agree_to_the_last_digit(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh = subprocess.check_output([sys.executable, "-c", SEARCH], env=environment)
    assert len(fresh.split()) == 6 and any(tmp_path.rglob("*.nbc"))
    assert subprocess.check_output([sys.executable, "-c", SEARCH], env=environment) == fresh


def test_a_grid_is_sorted_and_cannot_be_empty():
    assert KernelGrid(C=[10, 1, 1.0]).C == (1, 10)
    with pytest.raises(ValidationError, match="no classifier"):
        KernelGrid(k=[], kernels=[])
