import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinaflow.learn.splits import (
    TEST,
    UNUSED,
    TooFewPatients,
    assign_folds,
    nested_design,
    permute_labels,
)


@st.composite
def cohorts(draw):
    """Patients of one to three rows, a few of whom have rows of two classes."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    sizes = draw(st.lists(st.integers(5, 30), min_size=2, max_size=4))
    label = np.repeat(np.arange(len(sizes)), sizes)
    groups = np.repeat(np.arange(len(label)), rng.integers(1, 4, len(label)))
    y = label[groups]
    second = np.flatnonzero(groups[1:] == groups[:-1]) + 1
    y[second[::7]] = 0
    order = rng.permutation(len(y))
    return y[order], groups[order]


@given(cohorts(), st.integers(3, 10))
def test_no_patient_straddles_any_split_and_every_fit_sees_every_class(cohort, folds):
    y, groups = cohort
    design = nested_design(y, groups, folds=folds, repeats=2)
    for train, test in design.splits()[0]:
        assert not set(groups[train]) & set(groups[test])
        assert set(y[train]) == set(y[test]) == set(y)
    assert ((design.roles == TEST).sum(axis=0) == 2).all()


@given(cohorts())
def test_lookup_finds_each_row_under_the_right_training_set(cohort):
    design = nested_design(*cohort, folds=4)
    splits, lookup = design.splits()
    scored = [(row, set(train)) for train, test in splits for row in test]
    for role, positions in zip(design.roles, lookup, strict=True):
        for row, position in enumerate(positions):
            assert scored[position] == (row, set(np.flatnonzero((role >= 0) & (role != role[row]))))


def test_ten_nested_folds_take_55_fits():
    assert len(nested_design(np.arange(60) % 2, np.arange(60)).splits()[0]) == 55


def test_a_rare_class_is_spread_evenly():
    y = np.repeat([0, 1], [160, 29])
    fold = assign_folds(y, np.arange(189), 10, seed=1)
    assert np.ptp(np.bincount(fold[y == 1])) == 1
    assert np.ptp(np.bincount(fold[y == 0])) == 0
    assert (fold != assign_folds(y, np.arange(189), 10, seed=2)).any()


def test_few_patients_get_fewer_folds_and_too_few_are_refused():
    assert len(nested_design(np.repeat([0, 1], [20, 4]), np.arange(24)).repeats) == 4
    with pytest.raises(TooFewPatients):
        nested_design(np.repeat([0, 1], [20, 4]), np.r_[np.arange(20), 20, 20, 21, 21])


def test_a_patient_seen_at_the_test_site_does_not_train():
    groups = np.r_[np.arange(30), 0]
    parts = [-1] * 20 + [0] * 11
    role = nested_design(np.arange(31) % 2, groups, test_parts=parts).roles[0]
    assert role[0] == UNUSED
    assert (role[1:20] >= 0).all()
    assert (role[20:] == TEST).all()


def test_permutation_moves_whole_patients():
    groups = np.repeat(np.arange(40), 2)
    y = (groups < 15).astype(int)
    permuted = permute_labels(y, groups, seed=0)
    assert (permuted[::2] == permuted[1::2]).all()
    assert permuted.sum() == y.sum()
    assert (permuted != y).any()
