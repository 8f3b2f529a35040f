import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinaflow.measure.oct.raster import INFERIOR_FIRST, Raster


def test_maps_worked_by_hand():
    values = np.array([[1, 2, 3], [4, 5, 6]])
    assert INFERIOR_FIRST.upright(values, 200, 10).values.tolist() == [[4, 5, 6], [1, 2, 3]]
    upwards_from_the_left = Raster(along=(0, -1), across=(1, 0)).upright(values, 200, 10)
    assert upwards_from_the_left.values.tolist() == [[3, 6], [2, 5], [1, 4]]
    assert (upwards_from_the_left.row_um, upwards_from_the_left.column_um) == (10, 200)


@given(st.integers(0, 3), st.just(0) | st.floats(16, 74), st.sampled_from([1, -1]))
def test_a_spot_lands_where_it_is_on_the_fundus(quarters, degrees, hand):
    along = np.exp(1j * np.radians(90 * quarters + degrees))
    across = hand * 1j * along
    places = 20 * np.arange(-150, 151) * along + 100 * np.arange(-30, 31)[:, None] * across
    spot = np.abs(places - (1500 - 800j)) < 400
    raster = Raster((along.real, along.imag), (across.real, across.imag))
    values, row_um, column_um = raster.upright(spot, 100, 20)
    middle = np.argwhere(values == 1).mean(axis=0) - (np.array(values.shape) - 1) / 2
    assert middle * [row_um, column_um] == pytest.approx([-800, 1500], abs=30)
