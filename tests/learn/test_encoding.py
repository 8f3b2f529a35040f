import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import OneHotEncoder

from retinaflow.learn.encoding import fit_one_hot, one_hot


@given(st.integers(0, 10_000))
def test_levels_are_those_of_scikit_learn_on_the_training_rows(seed):
    rng = np.random.default_rng(seed)
    train = np.column_stack([rng.normal(size=60), rng.permutation(60) % 4])
    test = np.column_stack([rng.normal(size=20), rng.integers(6, size=20)])
    encoded = one_hot(fit_one_hot(train, np.array([False, True]), np.arange(60)), test)
    reference = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(train[:, 1:])
    assert np.array_equal(encoded, np.hstack([test[:, :1], reference.transform(test[:, 1:])]))


def test_a_level_of_one_patient_and_a_missing_cell_get_no_column():
    x = np.array([[7], [7], [8], [8], [np.nan], [np.nan]])
    encoder = fit_one_hot(x, np.array([True]), np.array([0, 0, 1, 2, 3, 4]))
    assert one_hot(encoder, x).tolist() == [[0], [0], [1], [1], [0], [0]]
