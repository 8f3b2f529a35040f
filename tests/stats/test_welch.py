import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from retinaflow.stats.welch import mean_and_margin, welch


def test_welch_worked_by_hand():
    """The means' variances are 1 and 1, so t is 3/√2 on 2 degrees, where p = 1 − t/√(2 + t²)."""
    found = welch(np.array([3.0, 5]), np.array([0.0, 2]))
    assert found == pytest.approx((3, 3 / 2**0.5, 2, 1 - 3 / 13**0.5))


def test_welch_allows_for_unequal_variances():
    assert welch(np.array([0.0, 0, 0, 0]), np.array([1.0, 2, 3])).degrees == pytest.approx(2)


@given(st.integers(0, 10**6), st.integers(2, 40))
def test_intervals_match_scipy(seed, runs):
    first = np.random.default_rng(seed).normal(0.9, 0.01, runs)
    mean, margin = mean_and_margin(first)
    interval = stats.ttest_1samp(first, 0).confidence_interval()
    assert (mean - margin, mean + margin) == pytest.approx(tuple(interval))


def test_runs_that_never_vary_have_no_p_value():
    assert np.isnan(welch(np.full(30, 0.1), np.full(30, 0.7)).p)
