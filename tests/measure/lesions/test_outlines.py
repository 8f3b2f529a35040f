import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.special import expit
from skimage.measure import label

from retinaflow.measure.exports.choices import Box
from retinaflow.measure.lesions import outlines
from retinaflow.measure.lesions.outlines import RULES, SMALLEST, THRESHOLDS, Rule
from retinaflow.measure.lesions.planes import Planes

seeds = st.integers(0, 1000)


def noise(seed, shape=(40, 50)):
    smooth = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return (2 * smooth / smooth.std()).astype(np.float32)


def over(box):
    return Planes(np.zeros(0), np.zeros(0), np.zeros(0), box)


@given(seeds, st.sampled_from(RULES))
def test_a_rule_is_tried_as_it_is_drawn_and_as_scikit_image_would(seed, rule):
    odds, traced = noise(seed), noise(seed + 1) > 0
    parts = label(expit(odds) > rule.threshold, connectivity=2)
    expected = (parts > 0) & (np.bincount(parts.ravel())[parts] >= rule.smallest)
    drawn = outlines.outline(odds, rule, over(Box(0, 0, 50, 40)), odds.shape)
    assert (drawn == expected).all()
    counts = outlines.try_rules(odds, traced)[RULES.index(rule)]
    assert counts.tolist() == [expected.sum(), (expected & traced).sum()]


def test_an_outline_is_placed_in_its_box_and_its_size_is_in_cells():
    odds = np.full((10, 10), -5, np.float32)
    odds[2:6, 2:6] = odds[8, 8] = 5
    drawn = outlines.outline(odds, Rule(0.5, 4), over(Box(100, 20, 140, 40)), (60, 200))
    rows, columns = np.nonzero(drawn)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (24, 31, 108, 123)


def test_agreement_by_hand():
    traced = np.array([[1, 1, 1, 0, 1, 0, 0, 0, 1]], bool)
    found = np.array([[1, 0, 1, 0, 0, 0, 1, 0, 1]], bool)
    assert outlines.agreement(found, traced) == (4, 5, 3, 3, 2, 1)
    assert outlines.agreement(found & False, traced) == (0, 5, 0, 3, 0, 0)


def test_specks_are_dropped_while_that_costs_next_to_nothing():
    dice = np.zeros((len(THRESHOLDS), len(SMALLEST)))
    dice[4, :5] = 0.7, 0.7005, 0.6995, 0.699, 0.69
    assert outlines.best_rule(dice.ravel()) == (THRESHOLDS[4], SMALLEST[3])


def test_the_usual_threshold_is_left_only_as_far_as_the_tracings_ask():
    dice = np.zeros((len(THRESHOLDS), len(SMALLEST)))
    dice[:6, 0] = 0.7, 0.71, 0.705, 0.703, 0.69, 0.6
    assert outlines.best_rule(dice.ravel()).threshold == 0.4


def test_uncertainty_is_the_share_that_could_go_either_way():
    odds = np.full((100, 100), -9, np.float32)
    assert outlines.uncertainty(odds, 0.5) == 0
    odds[:10], odds[10:20] = 9, 0.1
    assert 0.49 < outlines.uncertainty(odds, 0.5) < 0.5
