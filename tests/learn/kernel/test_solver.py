import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.svm import SVC

from retinaflow.learn.kernel import solver
from retinaflow.learn.kernel.kernels import Space

PENALTIES = np.array([0.1, 1, 5, 10, 50, 100])
KERNELS = [("linear", 0), ("rbf", 1e-5), ("rbf", 0.01), ("rbf", 1), ("poly", 2), ("poly", 9)]


def space_of(x):
    x = x - x.mean(axis=0)
    return Space(x @ x.T, np.square(x).sum(axis=1), np.empty((3, 0, len(x))))


def overlapping(rows, columns, share=0.3):
    positive = np.arange(rows) < share * rows
    return np.random.default_rng(1).normal(size=(rows, columns)) + positive[:, None], positive


def test_kernels_match_scikit_learn():
    x = overlapping(30, 4)[0]
    x -= x.mean(axis=0)
    for gamma in (1e-5, 0.1, 30):
        found = space_of(x).kernel("rbf", gamma)
        np.testing.assert_allclose(found, rbf_kernel(x, gamma=gamma), rtol=1e-11, atol=1e-25)
    for degree in range(2, 16):
        expected = polynomial_kernel(x, degree=degree, gamma=1 / (4 * x.var()), coef0=0)
        np.testing.assert_allclose(space_of(x).kernel("poly", degree), expected, rtol=1e-9)


def test_two_points_worked_by_hand():
    kernel = np.outer([1.0, 3.0], [1.0, 3.0])
    weights, biases = solver.solve(kernel, np.array([False, True]), np.array([0.1, 10]))
    np.testing.assert_allclose(weights, [[-0.1, 0.1], [-0.5, 0.5]])
    np.testing.assert_allclose(biases, [-0.4, -2])


@pytest.mark.parametrize("shape", KERNELS[:5])
@pytest.mark.parametrize(("columns", "share"), [(2, 0.3), (10, 0.5), (200, 0.2)])
def test_decisions_match_libsvm(shape, columns, share):
    x, positive = overlapping(80, columns, share)
    kernel = space_of(x).kernel(*shape)
    for penalty, weights, bias in zip(
        PENALTIES, *solver.solve(kernel, positive, PENALTIES), strict=True
    ):
        reference = SVC(kernel="precomputed", C=penalty, tol=1e-7).fit(kernel, positive)
        np.testing.assert_allclose(
            kernel @ weights + bias, reference.decision_function(kernel), atol=0.02
        )


def test_a_flat_kernel_is_solved_finely_enough_to_rank_rows():
    x, positive = overlapping(80, 5)
    order = np.random.default_rng(0).permutation(80)
    kernel = space_of(x).kernel("rbf", 1e-5)
    first = kernel @ solver.solve(kernel, positive, PENALTIES)[0][0]
    again = (
        kernel[:, order] @ solver.solve(kernel[order][:, order], positive[order], PENALTIES)[0][0]
    )
    assert np.ptp(first - again) < 0.01 * np.ptp(first) < 1e-5


@settings(max_examples=300)
@given(
    st.integers(0, 2**32),
    st.integers(2, 120),
    st.sampled_from([1, 2, 5, 40]),
    st.sampled_from(KERNELS),
    st.sampled_from(["normal", "tied", "heavy tails", "all equal"]),
)
@example(0, 118, 1, ("poly", 9), "tied")
@example(5825, 49, 2, ("poly", 9), "tied")  # Newton steps that are nearly all rounding
@example(2915, 99, 1, ("poly", 9), "heavy tails")
def test_every_fit_meets_the_conditions_for_an_optimum(seed, rows, columns, shape, kind):
    rng = np.random.default_rng(seed)
    x = rng.standard_t(3 if kind == "heavy tails" else 100, (rows, columns))
    x = {"tied": x.round(), "all equal": 0 * x}.get(kind, x)
    positive = rng.permutation(rows) < rng.integers(1, rows)
    kernel, y = space_of(x).kernel(*shape), np.where(positive, 1, -1)
    for penalty, beta, bias in zip(
        PENALTIES, *solver.solve(kernel, positive, PENALTIES), strict=True
    ):
        alpha, margin = y * beta, y * (kernel @ beta + bias)
        slack = solver.TOLERANCE + 1e-13 * np.abs(kernel) @ np.abs(beta)
        assert np.isfinite(bias) and abs(beta.sum()) < 1e-8 * penalty
        assert alpha.min() >= 0 and alpha.max() <= penalty
        assert (margin > 1 - slack)[alpha < penalty].all()
        assert (margin < 1 + slack)[alpha > 0].all()


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="both classes"):
        solver.solve(np.eye(3), np.ones(3, bool), PENALTIES)
