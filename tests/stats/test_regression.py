import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, stats
from statsmodels.stats.multitest import multipletests
from support.null_cohorts import null_cohort, null_p

from retinaflow.stats.regression import clustered_regression, false_discovery_rates, unit_variances


def by_the_formulas(y, x, patient):
    """Bell and McCaffrey's standard error and degrees of freedom of the first coefficient."""
    bread = np.linalg.inv(x.T @ x)
    residual_maker = np.eye(len(x)) - x @ bread @ x.T
    columns = []
    for rows in (patient == each for each in np.unique(patient)):
        adjustment = np.linalg.inv(linalg.sqrtm(residual_maker[np.ix_(rows, rows)]))
        columns.append(residual_maker[:, rows] @ adjustment @ x[rows] @ bread[:, 0])
    g = np.column_stack(columns)
    eigenvalues = np.linalg.eigvalsh(g.T @ g)
    return np.linalg.norm(g.T @ y), eigenvalues.sum() ** 2 / np.sum(eigenvalues**2)


def test_single_eyes_match_statsmodels_hc2():
    y, y_class, others, _ = null_cohort(np.random.default_rng(0), 30, ill=0.3)
    found = clustered_regression(y[:, None], y_class[:, None], others, np.arange(len(y)))
    expected = sm.OLS(y, np.column_stack([y_class, others])).fit(cov_type="HC2")
    assert found.value.item() == pytest.approx(expected.params[0])
    assert found.error.item() == pytest.approx(expected.bse[0])


def test_two_equal_groups_of_fellow_eyes_give_the_t_test_of_the_patients_means():
    y = np.random.default_rng(1).normal(size=(12, 2))
    patient = np.repeat(np.arange(12), 2)
    found = clustered_regression(y.reshape(-1, 1), patient[:, None] < 6, np.ones((24, 1)), patient)
    expected = stats.ttest_ind(y[:6].mean(axis=1), y[6:].mean(axis=1))
    assert (found.degrees.item(), found.p.item()) == pytest.approx((10, expected.pvalue))
    assert (found.low.item(), found.high.item()) == pytest.approx(expected.confidence_interval())


def test_fellow_eyes_in_different_classes_give_the_paired_t_test():
    y = np.random.default_rng(2).normal(size=(7, 2))
    ill, patient = np.tile([1, 0], 7)[:, None], np.repeat(np.arange(7), 2)
    found = clustered_regression(y.reshape(-1, 1), ill, np.ones((14, 1)), patient)
    expected = stats.ttest_rel(y[:, 0], y[:, 1])
    assert (found.degrees.item(), found.p.item()) == pytest.approx((6, expected.pvalue))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_any_clusters_and_empty_values_match_the_formulas(seed):
    rng = np.random.default_rng(seed)
    patient = rng.integers(25, size=60)
    x = np.column_stack([rng.normal(size=(60, 2)), np.ones(60), rng.normal(2000, 5, 60)])
    y = np.where(rng.random((60, 4)) < [0, 0, 0.1, 0.3], np.nan, rng.normal(size=(60, 4)))
    found = clustered_regression(y, x[:, :2], np.column_stack([x[:, 2:], 2 * x[:, 3]]), patient)
    for column, rows in enumerate(~np.isnan(y.T)):
        own = y[rows, column]
        assert found.value[:, column] == pytest.approx(sm.OLS(own, x[rows]).fit().params[:2])
        expected = by_the_formulas(own, x[rows], patient[rows])
        assert (found.error[0, column], found.degrees[0, column]) == pytest.approx(expected)


def test_what_cannot_be_estimated_is_empty():
    patient = np.repeat(np.arange(9), 2)
    classes = np.column_stack([patient == 0, np.isin(patient, [1, 2, 3]), np.isin(patient, [4, 5])])
    others = np.column_stack([np.ones(18), classes[:, 2]])  # the third class in disguise
    y = np.column_stack([np.random.default_rng(3).normal(size=18), np.full(18, 0.1), [np.nan] * 18])
    found = clustered_regression(y, classes, others, patient)
    assert np.isnan(unit_variances(classes, others, patient)).tolist() == [True, False, True]
    assert np.argwhere(~np.isnan(found.p)).tolist() == [[1, 0]]
    assert np.argwhere(~np.isnan(found.value)).tolist() == [[1, 0], [1, 1]]
    assert found.value[1, 1] == 0


def test_a_level_that_one_patient_has_is_as_if_that_patient_were_absent():
    y, y_class, others, patient = null_cohort(np.random.default_rng(4), 20)
    rest = patient != 19
    with_level = null_p(y, y_class, np.column_stack([others, ~rest]), patient)
    assert with_level == pytest.approx(null_p(y[rest], y_class[rest], others[rest], patient[rest]))


def test_one_in_twenty_null_cohorts_has_p_under_5_percent():
    rng = np.random.default_rng(5)
    kinds = [{}, {"ill": 0.2}, {"discordant": 0.5}, {"ill": 0.3, "spread": 2}] * 500
    p = np.array([null_p(*null_cohort(rng, rng.integers(20, 201), **kind)) for kind in kinds])
    assert 0.035 < np.mean(p < 0.05) < 0.065


def test_a_small_group_that_lacks_a_lesion_gets_the_mean_of_both_spreads():
    large, is_small = np.r_[np.zeros(20), np.arange(1.0, 11)], np.arange(35) >= 30
    y = np.r_[large, np.zeros(5)][:, None]
    found = clustered_regression(y, is_small[:, None], np.ones((35, 1)), np.arange(35))
    # CR2 stretches a residual by √(n / (n − 1)), and so a patient's weight too.
    weights = np.array([1 / 30, 1 / 5]) * np.sqrt([30 / 29, 5 / 4])
    spread = np.average([large.var(), 0], weights=[30, 5] * weights)
    assert found.error.item() ** 2 == pytest.approx(spread * np.sum([30, 5] * weights**2))
    assert found.error.item() > stats.sem(large)


def test_a_rare_lesion_in_a_small_class_raises_no_false_alarms():
    rng = np.random.default_rng(7)
    lesion = {"ill": 0.15, "shape": lambda noise: 10 * np.clip(noise - 0.84, 0, None)}
    cohorts = (null_cohort(rng, 80, **lesion) for _ in range(600))
    assert np.mean([null_p(*cohort) < 0.05 for cohort in cohorts]) < 0.05


def test_false_discovery_rates_match_statsmodels():
    p = np.random.default_rng(6).random(40).round(2) ** 3
    q = false_discovery_rates(np.insert(p, 7, np.nan))
    assert np.isnan(q[7])
    assert np.delete(q, 7) == pytest.approx(multipletests(p, method="fdr_bh")[1])
