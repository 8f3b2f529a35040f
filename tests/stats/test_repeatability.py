import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols

from retinaflow.stats.repeatability import repeatability

# Shrout and Fleiss's example: six targets, each rated four times.
RATINGS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


def test_the_published_example():
    found = repeatability(np.reshape(RATINGS, (-1, 1)), np.arange(24) // 4, np.arange(6))
    icc = np.concatenate([found.icc, found.icc_low, found.icc_high])
    assert icc == pytest.approx([0.17, -0.13, 0.72], abs=0.005)
    assert found.repeatability == pytest.approx(2.77 * np.sqrt(6.264), rel=1e-3)


def test_unequal_repeats_and_empty_values_match_an_analysis_of_variance():
    rng = np.random.default_rng(0)
    visit = np.repeat(np.arange(20), rng.integers(2, 5, 20))
    y = rng.normal(size=20)[visit] + rng.normal(0, 0.4, len(visit))
    y[rng.random(len(y)) < 0.25] = np.nan
    found = repeatability(np.column_stack([y, visit, y * np.nan]), visit, np.arange(20))
    rows = pd.DataFrame({"y": y, "visit": visit}).dropna()
    rows = rows[rows.duplicated("visit", keep=False)]
    fit, sizes = ols("y ~ C(visit)", rows).fit(), rows["visit"].value_counts()
    repeats = (len(rows) - np.sum(sizes**2) / len(rows)) / (len(sizes) - 1)
    between = (fit.mse_model - fit.mse_resid) / repeats
    assert (found.samples[0], found.visits[0]) == (len(rows), len(sizes))
    assert found.within_sd[0] == pytest.approx(np.sqrt(fit.mse_resid))
    assert found.icc[0] == pytest.approx(between / (between + fit.mse_resid))
    assert np.isnan([found.icc[1:], found.repeatability[1:]]).all()


@pytest.mark.parametrize("alike", [0, 0.9])
def test_the_intervals_cover_the_truth_however_alike_fellow_eyes_are(alike):
    rng, visit, patient = np.random.default_rng(1), np.arange(60) // 2, np.arange(30) // 2
    eyes = np.sqrt(alike) * rng.normal(size=(15, 4000))[patient]
    eyes += np.sqrt(1 - alike) * rng.normal(size=(30, 4000))
    found = repeatability(eyes[visit] + rng.normal(0, 0.5, (60, 4000)), visit, patient)
    assert np.mean((found.icc_low < 0.8) & (found.icc_high > 0.8)) > 0.94
    limit = 2.772 * 0.5
    covered = (found.repeatability_low < limit) & (found.repeatability_high > limit)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)
