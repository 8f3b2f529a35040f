import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm
from sklearn import metrics as reference

from retinaflow.learn.novelty import fit_novelty, is_novel
from retinaflow.stats.auc import within_fold_auc
from retinaflow.stats.intervals import (
    auc_estimate,
    paired_difference,
    permutation_p,
    ratio_estimate,
)
from retinaflow.stats.metrics import estimate_metrics, fold_metrics

seeds = st.integers(0, 10_000)


def noisy_probabilities(seed, classes, rows=90, signal=1.0):
    y = np.arange(rows) % classes
    noise = np.random.default_rng(seed).normal(size=(rows, classes))
    odds = np.exp((noise + signal * np.eye(classes)[y]).round())  # rounded, to make ties
    return y, odds / odds.sum(axis=1, keepdims=True)


@given(seeds, st.integers(2, 4))
def test_metrics_match_scikit_learn(seed, classes):
    y, p = noisy_probabilities(seed, classes)
    said, names = p.argmax(axis=1), list("abcd"[:classes])
    found = estimate_metrics(y, p, said, names, np.arange(len(y)), np.zeros_like(y))
    average = "binary" if classes == 2 else "macro"
    (tn, fp), (fn, _) = reference.multilabel_confusion_matrix(y, said).transpose(1, 2, 0)
    ranked = slice(1, None) if classes == 2 else slice(None)
    expected = {
        "auc": reference.roc_auc_score(y, p[:, 1] if classes == 2 else p, multi_class="ovr"),
        "accuracy": reference.accuracy_score(y, said),
        "balanced_accuracy": reference.balanced_accuracy_score(y, said),
        "sensitivity": reference.recall_score(y, said, average=average),
        "precision": reference.precision_score(y, said, average=average),
        "f1": reference.f1_score(y, said, average=average),
        "specificity": (tn / (tn + fp))[ranked].mean(),
        "npv": (tn / (tn + fn))[ranked].mean(),
    }
    plain = fold_metrics(p[None], y, np.zeros_like(y))
    for name, value in expected.items():
        assert found[name].value == pytest.approx(value)
        assert plain[name].item() == pytest.approx(value)
    assert found["brier"].value == pytest.approx(
        reference.brier_score_loss(y, p, scale_by_half=True)
    )
    assert all(0 <= e.low <= e.value <= e.high <= 1 and e.low < e.high for e in found.values())


def test_pairs_are_counted_within_folds():
    # Fold 0 orders its one pair rightly. Fold 1 has a right, a tied and a wrong one.
    score = np.array([0, 1, 10, 11, 12, 11, 99])
    y, fold = np.array([0, 1, 0, 0, 0, 1, 0]), np.array([0, 0, 1, 1, 1, 1, -1])
    assert within_fold_auc(np.c_[-score, score][None], y, fold) == [2.5 / 4]


@pytest.mark.parametrize("hits", [0, 7, 30, 40])
def test_independent_rows_get_wilsons_interval(hits):
    found = ratio_estimate(np.arange(40) < hits, np.ones(40), np.arange(40))
    assert found[1:3] == pytest.approx(binomtest(hits, 40).proportion_ci(method="wilson"), abs=3e-3)


def test_copies_of_an_eye_do_not_narrow_an_interval():
    y, p = noisy_probabilities(0, 2)
    patient = np.arange(len(y))
    once = estimate_metrics(y, p, p.argmax(axis=1), "ab", patient, patient % 5)
    y, p, patient = (np.repeat(values, 3, axis=0) for values in (y, p, patient))
    thrice = estimate_metrics(y, p, p.argmax(axis=1), "ab", patient, patient % 5)
    for name in ("auc", "accuracy", "sensitivity"):
        assert thrice[name][:3] == pytest.approx(once[name][:3], abs=1e-3)


@pytest.mark.parametrize("likeness", [0, 0.7])
def test_the_interval_holds_for_many_regions_of_few_patients(likeness):
    """Each patient's lesions stand out by an amount of their own."""
    patient, y = np.repeat(np.arange(12), 40), np.arange(480) % 2
    truth = norm.cdf(2 / np.sqrt(2 + likeness**2))
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        score = rng.normal(size=480) + y * rng.normal(2, likeness, 12)[patient]
        found.append(auc_estimate(np.c_[-score, score], y, patient, patient % 4)[1:3])
    low, high = np.transpose(found)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    assert np.mean(high - low) < 0.2


def test_a_perfect_result_keeps_an_interval():
    y = np.arange(56) % 2
    found = auc_estimate(np.eye(2)[y], y, np.arange(56), np.arange(56) // 6)
    assert 0.8 < found.low < 0.97
    assert found.value == found.high == 1


def test_paired_difference_finds_a_real_gain_and_seldom_a_false_one():
    def p_value(seed, gain):
        y, first = noisy_probabilities(seed, 2, signal=1 + gain)
        _, second = noisy_probabilities(seed + 1000, 2)
        areas = (auc_estimate(p, y, np.arange(90), np.zeros(90, int)) for p in (first, second))
        difference = paired_difference(*areas)
        assert (difference.p < 0.05) == (difference.low > 0 or difference.high < 0)
        return difference.p

    assert sum(p_value(seed, 0) < 0.05 for seed in range(200)) <= 16
    assert sum(p_value(seed, 1.5) < 0.05 for seed in range(20)) >= 15


def test_permutation_p_counts_the_real_draw():
    assert permutation_p(0.8, np.array([0.5, 0.9, 0.6, 0.8])).value == 3 / 5


def test_a_permutation_without_an_auc_counts_on_neither_side():
    assert permutation_p(0.8, np.array([0.5, np.nan, 0.9, np.nan, 0.6])).value == 2 / 4


def test_only_far_rows_are_novel():
    rng = np.random.default_rng(0)
    model = fit_novelty(rng.normal(size=(100, 20)))
    assert not is_novel(model, rng.normal(size=(200, 20))).any()
    assert is_novel(model, rng.normal(3, size=(20, 20))).all()
