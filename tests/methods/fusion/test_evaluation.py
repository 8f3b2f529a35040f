import numpy as np
import pytest
from support.fused import fuse_arrays

from retinaflow.learn.splits import TEST
from retinaflow.methods.fusion.evaluation import nested_metrics


def test_the_labels_of_a_test_fold_have_no_say_in_its_predictions():
    rng, y = np.random.default_rng(1), np.arange(120) % 2
    x = rng.normal(size=(2, 120, 4)) + 0.8 * y[:, None]
    sources = {"a": x[0], "b": [x[1]]}
    task, folds, weights = fuse_arrays(sources, y, np.arange(120), folds=3)
    test = task.design.roles[0] == TEST
    _, again, weights_again = fuse_arrays(
        sources, y, np.arange(120), 3, scored_y=np.where(test, 1 - y, y)
    )
    assert weights[0].all() and np.array_equal(weights[0], weights_again[0])
    first, second = folds["fusion"], again["fusion"]
    assert np.array_equal(first[0].probabilities[test], second[0].probabilities[test])
    assert np.array_equal(first[0].predicted, second[0].predicted)
    assert not np.array_equal(first[1].probabilities, second[1].probabilities)


def test_made_up_labels_score_chance_though_both_eyes_are_alike():
    patient, areas = np.arange(80) // 2, []
    for draw in range(20):
        rng = np.random.default_rng(draw)
        x = rng.normal(size=(3, 40, 12))[:, patient] + rng.normal(0, 0.05, (3, 80, 12))
        y = rng.permutation(40)[patient] % 2
        task, folds, _ = fuse_arrays(dict(zip("abc", x, strict=True)), y, patient, 3, draw)
        areas.append(nested_metrics(task, folds["fusion"])["auc"].value)
    assert np.mean(areas) == pytest.approx(0.5, abs=0.06)
