import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt

from retinaflow.measure.drawing import brush_stroke, curve_through, join_points, move_boundary
from retinaflow.measure.fundus.regions import find_regions, relabelled
from retinaflow.measure.memo import remembered, remembering

seeded = settings(derandomize=True, max_examples=40, deadline=None)
clicks = st.dictionaries(st.integers(0, 99), st.floats(1, 200), min_size=1, max_size=8)


@seeded
@given(clicks)
def test_a_curve_meets_its_points_and_stays_within_their_span(points):
    curve = curve_through(list(points.items()), 100)
    assert curve[list(points)] == pytest.approx(list(points.values()), abs=1e-9)
    assert list(np.flatnonzero(np.isfinite(curve))) == list(range(min(points), max(points) + 1))
    assert min(points.values()) - 1e-9 <= np.nanmin(curve)
    assert np.nanmax(curve) <= max(points.values()) + 1e-9


@seeded
@given(st.lists(st.tuples(st.integers(0, 3), clicks), max_size=6))
def test_boundaries_never_cross(edits):
    lines = np.repeat(np.array([[20.0], [60], [100], [140]]), 100, axis=1)
    for number, points in edits:
        move_boundary(lines, number, curve_through(list(points.items()), 100))
        assert lines[number, list(points)] == pytest.approx(list(points.values()), abs=1e-9)
    assert (np.diff(lines, axis=0) >= 0).all()


def test_lone_points_are_joined_and_whole_stretches_are_not():
    points, stretches = np.full((2, 60), np.nan)
    points[[10, 20, 30]] = 5, 10, 15
    stretches[5:15], stretches[40:50] = 7, 9
    assert join_points(points)[10:31] == pytest.approx(np.arange(10, 31) / 2)
    assert np.isnan(join_points(points)[[9, 31]]).all()
    np.testing.assert_array_equal(join_points(stretches), stretches)


def test_a_brush_covers_what_lies_within_its_radius_of_its_path():
    path = np.ones((50, 80), bool)
    path[20, 10:61] = path[20:50, 60] = False
    expected = distance_transform_edt(path, sampling=(1 / 3.2, 1 / 6.3)) <= 1
    covered = brush_stroke([(10, 20), (60, 20), (60, 70)], (6.3, 3.2), (50, 80))
    np.testing.assert_array_equal(covered, expected)


def test_paint_joins_the_region_that_it_touches_and_keeps_touching_regions_apart():
    labels = np.array([[7, 9, 0, 0, 0, 0]] * 2)
    mask = np.array([[1, 1, 1, 0, 1, 1]] * 2, bool)
    assert sorted(find_regions(relabelled(labels, mask)).areas) == [2, 4, 4]


def test_results_are_kept_only_while_remembering_and_only_for_the_same_arguments():
    calls = []

    @remembered
    def total(values):
        calls.append(1)
        return values.sum()

    with remembering({}):
        assert [total(np.arange(n)) for n in (3, 3, 4)] == [3, 3, 6]
    total(np.arange(3))
    assert len(calls) == 3
