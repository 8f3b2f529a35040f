from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from retinaflow.measure.oct.filters import (
    band_mean,
    blur_known,
    percentile,
    smooth,
    spline,
    straight_fit,
)
from retinaflow.measure.oct.paths import shortest_path


@given(st.integers(0, 10_000), st.floats(0, 0.3), st.integers(1, 3))
def test_shortest_path_is_as_cheap_as_the_best_of_all_paths(seed, stiffness, reach):
    rng = np.random.default_rng(seed)
    cost = rng.random((6, 5))

    def totals(paths):
        steps = np.diff(paths)
        total = cost[paths, np.arange(5)].sum(axis=1) + stiffness * (steps**2).sum(axis=1)
        return np.where(np.abs(steps).max(axis=1) <= reach, total, np.inf)

    path = shortest_path(cost, stiffness, margin=1, reach=reach)
    every = np.array(list(product(range(1, 5), repeat=5)))
    assert abs(totals(path[None])[0] - totals(every).min()) < 1e-5


@given(st.integers(0, 10_000), st.integers(2, 30), st.floats(0, 100))
def test_percentiles_and_straight_lines_are_numpys(seed, count, percent):
    x, y = np.random.default_rng(seed).normal(size=(2, count))
    assert np.isclose(percentile(y, percent), np.percentile(y, percent))
    assert np.allclose(straight_fit(x, y, 2 * x), np.polyval(np.polyfit(x, y, 1), 2 * x))


def test_filters_on_values_worked_by_hand():
    image = np.arange(12, dtype=np.float32).reshape(6, 2)
    assert band_mean(image, np.array([1, 4]), np.array([3, 4])).tolist() == [3, 9]
    assert np.allclose(smooth(np.arange(9.0), 2), np.arange(9))
    holed = np.array([[2, np.nan, 2, 2]])
    assert np.allclose(blur_known(holed, 0, 1), holed, equal_nan=True)


@given(st.integers(0, 10_000), st.floats(0.5, 5))
def test_the_spline_solves_its_least_squares_problem(seed, length):
    rng = np.random.default_rng(seed)
    line, weights = rng.normal(size=20), rng.uniform(0.01, 1, 20)
    bends = length**2 * np.diff(np.eye(20), 2, axis=0)
    system = np.vstack([np.diag(weights**0.5), bends])
    expected = np.linalg.lstsq(system, np.r_[weights**0.5 * line, np.zeros(18)])[0]
    assert np.allclose(spline(line, weights, length), expected)
