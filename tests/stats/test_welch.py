import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from retinaflow.stats.welch import mean_and_margin, welch


@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(2, 40))
def test_tests_and_intervals_match_scipy(seed, first_runs, second_runs):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(0.9, 0.01, first_runs), rng.normal(0.88, 0.03, second_runs)
    theirs = stats.ttest_ind(first, second, equal_var=False)
    assert welch(first, second)[1:] == pytest.approx((theirs.statistic, theirs.df, theirs.pvalue))
    mean, margin = mean_and_margin(first)
    interval = stats.ttest_1samp(first, 0).confidence_interval()
    assert (mean - margin, mean + margin) == pytest.approx(tuple(interval))


def test_runs_that_never_vary_have_no_p_value():
    assert np.isnan(welch(np.full(30, 0.1), np.full(30, 0.7)).p)
