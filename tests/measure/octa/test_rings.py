import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinaflow.measure.octa.rings import (
    PERCENTILES,
    ring_map,
    ring_means,
    ring_percentiles,
    without_missing,
)
from retinaflow.methods.octa_rings.settings import ring_edges


@pytest.mark.parametrize(("width", "count"), [(25, 21), (50, 11), (75, 7), (100, 6), (128, 4)])
def test_the_papers_widths_give_its_numbers_of_rings(width, count):
    edges = ring_edges(width, 512)
    assert (len(edges) - 1, edges[1], edges[-1]) == (count, width, 512)


def test_a_pixel_on_an_edge_belongs_to_the_outer_ring():
    assert ring_map((2, 4), (1, 0), ring_edges(1, 2)).tolist() == [[1, 0, 1, 2], [1, 1, 1, 2]]


@given(
    shape=st.tuples(st.integers(1, 60), st.integers(1, 60)),
    centre=st.tuples(st.floats(-10, 70), st.floats(-10, 70)),
    width=st.floats(0.5, 20),
    dtype=st.sampled_from([np.uint8, np.uint16, np.int16, np.float32]),
    levels=st.sampled_from([2, 256, 30000]),
)
def test_statistics_match_numpy(shape, centre, width, dtype, levels):
    image = np.random.default_rng(0).integers(levels, size=shape).astype(dtype)
    edges = ring_edges(width, 30)
    rings = ring_map(shape, centre, edges)
    percentiles = ring_percentiles(image, rings, len(edges) - 1)
    means = ring_means(image, rings, len(edges) - 1)
    y, x = np.indices(shape)
    squared = (x - centre[0]) ** 2 + (y - centre[1]) ** 2
    for ring in range(len(edges) - 1):
        values = image[(edges[ring] ** 2 <= squared) & (squared < edges[ring + 1] ** 2)]
        if values.size:
            assert percentiles[ring] == pytest.approx(np.percentile(values, PERCENTILES), rel=1e-9)
            assert means[ring] == pytest.approx(values.mean(dtype=float))
        else:
            assert np.isnan([*percentiles[ring], means[ring]]).all()


@pytest.mark.parametrize(
    ("centre", "edges"), [((np.nan, 0), [0, 1]), ((0, 0), [1, 2]), ((0, 0), range(300))]
)
def test_impossible_rings_are_refused(centre, edges):
    with pytest.raises(ValueError, match="rings"):
        ring_map((4, 4), centre, np.array(edges, float))


def test_missing_pixels_are_left_out_and_a_ring_that_lacks_too_many_is_empty():
    image = np.random.default_rng(0).integers(256, size=(41, 41), dtype=np.uint8)
    rings, missing = ring_map(image.shape, (20, 20), [0, 4, 20]), np.zeros(image.shape, bool)
    missing[18:23] = True
    found = ring_percentiles(image, without_missing(rings, 2, missing), 2)
    assert np.isnan(found[0]).all()
    assert found[1] == pytest.approx(np.percentile(image[(rings == 1) & ~missing], PERCENTILES))
