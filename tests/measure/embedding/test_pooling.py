import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.networks import tiny_weights

from retinaflow.measure.embedding.pooling import (
    Pooled,
    evidence_map,
    pool_picture,
    pool_volume,
    side_by_side,
)
from retinaflow.measure.embedding.preparing import Prepared
from retinaflow.measure.embedding.transformer import Transformer

NETWORK = Transformer(tiny_weights())


def pool_whole(pixels):
    return pool_picture(NETWORK, Prepared.in_one_zone(pixels))


def pooled(values, patch=0):
    return Pooled(np.array(values), np.zeros(len(values), int), np.full((len(values), 2), patch))


@given(st.integers(3, 6), st.integers(3, 6), st.integers(0, 99))
def test_a_mirror_image_has_the_same_features(rows, columns, seed):
    random = np.random.default_rng(seed)
    pixels, zones = random.random((14 * rows, 14 * columns, 3)), random.random((2, rows, columns))
    left = pool_picture(NETWORK, Prepared(pixels, zones < 0.4))
    right = pool_picture(NETWORK, Prepared(pixels[:, ::-1], zones[..., ::-1] < 0.4))
    assert np.isfinite(left.values).all()
    np.testing.assert_allclose(left.values, right.values, atol=1e-5)


def test_each_zone_gives_half_the_features_from_its_own_patches():
    zones = np.zeros((2, 4, 5), bool)
    zones[0, 1, :4] = zones[1, 3, 1:] = True
    found = pool_picture(NETWORK, Prepared(np.random.default_rng(0).random((56, 70, 3)), zones))
    inner, outer = np.split(found.patches, 2)
    assert set(inner.flat) == {5, 6, 7, 8} and set(outer.flat) == {16, 17, 18, 19}


def test_the_evidence_lies_on_the_lesion_and_not_on_its_mirror_image():
    healthy = np.full((14 * 6, 14 * 10, 3), 0.3)
    ill = healthy.copy()
    ill[14:42, 14:42] = np.random.default_rng(0).random((28, 28, 1))
    found = pool_whole(ill)
    rise = found.values - pool_whole(healthy).values
    [evidence] = evidence_map(found.pictures, found.patches, rise, rise)
    assert sorted(np.argsort(evidence)[-4:]) == [11, 12, 21, 22]


def test_evidence_worked_by_hand():
    pictures, patches = np.array([0, 1, 1]), np.array([[0, 2], [1, 1], [0, 2]])
    evidence = evidence_map(pictures, patches, np.array([2, 1, -5]), np.array([3, -1, 1]))
    assert evidence.tolist() == [[3, 0, 3], [0, -1, 0]]


def test_a_volume_keeps_each_features_highest_quarter():
    volume = pool_volume([pooled([n, -n], patch=10 + n) for n in range(8)])
    assert volume.values.tolist() == [6.5, -0.5]
    assert volume.pictures.tolist() == [7, 0]
    assert volume.patches[:, 0].tolist() == [17, 10]


def test_a_denser_raster_of_the_same_eye_has_the_same_features():
    bscans = [pooled(values) for values in np.random.default_rng(0).normal(size=(8, 5))]
    assert pool_volume(bscans * 3).values == pytest.approx(pool_volume(bscans).values)


def test_layers_keep_their_own_features():
    first, second = (pool_whole(np.full((42, 42, 3), grey)) for grey in (0.2, 0.8))
    both = side_by_side([first, second])
    assert both.values[both.pictures == 1].tolist() == second.values.tolist()
