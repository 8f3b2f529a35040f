import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from retinaflow.learn.scaling import fit_scaler, standardise


@given(st.integers(0, 10**6), st.integers(3, 30))
def test_it_matches_a_median_imputer_and_a_standard_scaler(seed, rows):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows + 5, 4)) * [1e-6, 1, 1, 1e9]
    x[2:][rng.random((rows + 3, 4)) < 0.4] = np.nan
    reference = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(x[:rows])
    found = standardise(fit_scaler(x[:rows]), x)
    np.testing.assert_allclose(found, reference.transform(x), atol=1e-8)


def test_columns_that_were_constant_or_unknown_stay_silent():
    scaler = fit_scaler(np.array([[0.1, np.nan, 1], [0.1, np.inf, 3], [np.nan, np.nan, -np.inf]]))
    assert standardise(scaler, np.array([[5.0, 5, np.inf]])).tolist() == [[0, 0, 0]]
