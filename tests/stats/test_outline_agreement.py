import numpy as np
import pytest
from scipy.stats import ttest_1samp

from retinaflow.stats.outlines import bland_altman, concordance, pooled_share


@pytest.mark.parametrize("patients", [5, 20])
def test_the_interval_of_pooled_dice_covers_the_truth_where_a_few_hold_most_lesions(patients):
    rng = np.random.default_rng(0)
    sizes = rng.lognormal(8, 1.3, (300, patients))
    mean = np.clip(0.1 * np.log(sizes) - 0.2, 0.1, 0.9)  # large lesions are outlined better
    hits = sizes * rng.beta(12 * mean, 12 * (1 - mean))
    truth = hits.sum() / sizes.sum()
    found = [pooled_share(*own, np.arange(patients)) for own in zip(hits, sizes, strict=True)]
    assert np.mean([each.low <= truth <= each.high for each in found]) > 0.92
    assert np.median([each.high - each.low for each in found]) < 2 / np.sqrt(patients)


def test_more_scans_of_the_same_patients_narrow_nothing():
    hits, chances, patient = np.array([50.0, 70, 20]), np.array([90.0, 80, 60]), np.arange(3)
    repeated = pooled_share(np.tile(hits, 9), np.tile(chances, 9), np.tile(patient, 9))
    assert repeated == pytest.approx(pooled_share(hits, chances, patient))


def test_one_patient_gives_no_information_and_none_gives_no_value():
    assert pooled_share(np.array([1.0, 0]), np.array([4.0, 0]), np.arange(2)) == (0.25, 0, 1)
    assert np.isnan(pooled_share(np.zeros(2), np.zeros(2), np.arange(2))).all()


def test_bland_altman_against_scipy():
    found, traced = np.random.default_rng(0).normal(5, 1, (2, 12))
    bias, lower, upper = bland_altman(found, traced, np.arange(12))
    assert bias[1:] == pytest.approx(ttest_1samp(found - traced, 0).confidence_interval())
    assert upper - lower == pytest.approx(2 * 1.96 * np.std(found - traced, ddof=1), rel=1e-4)


def test_concordance_by_hand():
    values = np.array([1.0, 2, 3])
    assert concordance(values, values) == 1
    assert concordance(values + 1, values) == pytest.approx(2 * (2 / 3) / (4 / 3 + 1))
