import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from skimage.feature import local_binary_pattern

from retinaflow.measure.octa import texture
from retinaflow.measure.octa.brief_pattern import brief_pairs

CIRCLES = [(4, 1), (8, 2), (12, 3), (16, 4), (8, 1), (6, 1.5), (24, 3)]
images = arrays(np.uint8, st.tuples(st.integers(9, 14), st.integers(9, 14)))


def speckle(shape=(90, 53), top=256):
    return np.random.default_rng(0).integers(0, top, shape).astype(np.uint16)


def clear_of_ties(image, points, radius):
    """Inner pixels at which no sample is near the centre; scikit-image rounds its coordinates."""
    margin = math.ceil(radius)
    y, x = np.mgrid[margin : image.shape[0] - margin, margin : image.shape[1] - margin]
    clear = np.ones(y.shape, bool)
    for angle in 2 * np.pi * np.arange(points) / points:
        at = [y + radius * np.sin(angle), x + radius * np.cos(angle)]
        sample = ndimage.map_coordinates(image.astype(float), at, order=1, mode="nearest")
        clear &= np.abs(sample - image[y, x]) > 0.01
    return clear


@pytest.mark.parametrize(("points", "radius"), CIRCLES)
@pytest.mark.parametrize("method", ["default", "uniform"])
def test_lbp_matches_scikit_image_away_from_borders_and_ties(method, points, radius):
    image, margin = speckle(), math.ceil(radius)
    # scikit-image goes round anticlockwise.
    theirs = local_binary_pattern(image[::-1], points, radius, method)[::-1]
    clear = clear_of_ties(image, points, radius)
    assert clear.mean() > 0.9
    inner = theirs[margin:-margin, margin:-margin]
    ours = texture.Lbp(points, radius, riu2=method == "uniform").codes(image)
    np.testing.assert_array_equal(ours[clear], inner[clear])


@given(images, st.sampled_from(CIRCLES[:6]), st.booleans(), st.integers(1, 300))
def test_a_histogram_counts_the_code_map(image, circle, riu2, copies):
    lbp, wide = texture.Lbp(*circle, riu2), np.tile(image, (2, copies))
    expected = np.bincount(lbp.codes(wide).ravel(), minlength=lbp.bins)
    np.testing.assert_array_equal(lbp.histogram(wide), expected)


def test_bits_start_on_the_right_go_clockwise_and_a_tie_is_one():
    image = np.array([[0, 1, 0], [2, 5, 5], [0, 9, 0]])
    assert texture.Lbp(4, 1).codes(image).tolist() == [[0b0011]]


@pytest.mark.parametrize(("points", "radius"), [*CIRCLES, (32, 4)])
def test_a_flat_image_is_all_ties(points, radius):
    flat = np.full((11, 11), 77, np.uint8)
    assert (texture.Lbp(points, radius).codes(flat) == 2**points - 1).all()
    assert (texture.Lbp(points, radius, riu2=True).codes(flat) == points).all()


@pytest.mark.parametrize(("points", "radius"), CIRCLES[:5])
def test_riu2_survives_a_quarter_turn_exactly_even_among_ties(points, radius):
    image = speckle((90, 90), top=4)
    turned = texture.Lbp(points, radius, riu2=True).codes(np.rot90(image))
    np.testing.assert_array_equal(
        turned, np.rot90(texture.Lbp(points, radius, riu2=True).codes(image))
    )


@given(images, st.sampled_from(CIRCLES))
def test_lbp_ignores_gain_and_offset(image, circle):
    brighter = image.astype(np.uint16) * 200 + 31
    assert (texture.Lbp(*circle).codes(image) == texture.Lbp(*circle).codes(brighter)).all()


@pytest.mark.parametrize(("size", "count"), [(4, 4), (5, 8), (6, 12), (7, 16)])
def test_brief_matches_the_papers_formulas(size, count):
    image = speckle((20, 23)).astype(float)
    pairs = brief_pairs(size, count, seed=42)
    sigma = (image - ndimage.gaussian_filter(image, texture.NOISE_BLUR_PX)).std()
    expected = np.zeros(2**count, int)
    for y in range(20 - size + 1):
        for x in range(23 - size + 1):
            patch = image[y : y + size, x : x + size]
            tests = [patch[tuple(a)] - patch[tuple(b)] > 3 * sigma for a, b in pairs]
            expected[sum(tests[i - 1] * 2 ** (i - 1) for i in range(1, count + 1))] += 1
    assert texture.noise_level(image) == pytest.approx(sigma, rel=1e-5)
    np.testing.assert_array_equal(texture.Brief(size, pairs).histogram(image), expected)


@given(st.integers(3, 9), st.integers(1, 16), st.integers(0, 2**32))
def test_brief_pairs_are_seeded_distinct_and_inside_the_patch(size, count, seed):
    pairs = brief_pairs(size, count, seed)
    np.testing.assert_array_equal(pairs, brief_pairs(size, count, seed))
    unordered = {frozenset(map(tuple, pair)) for pair in pairs}
    assert len(unordered) == count and all(len(pair) == 2 for pair in unordered)
    assert np.min(pairs) >= 0 and np.max(pairs) < size


def test_an_image_smaller_than_the_circle_is_refused():
    with pytest.raises(ValueError, match="at least 9 px"):
        texture.Lbp(16, 4).codes(np.zeros((8, 30)))


@pytest.mark.parametrize(
    "descriptor",
    [texture.Lbp(8, 2), texture.Lbp(8, 2, riu2=True), texture.Brief(4, brief_pairs(4, 4, 0))],
)
def test_missing_pixels_are_as_if_they_were_cut_off(descriptor):
    image = speckle().astype(np.uint8)
    missing = np.zeros(image.shape, bool)
    assert np.array_equal(descriptor.histogram(image, missing), descriptor.histogram(image))
    missing[70:] = missing[:, :5] = True
    counts = descriptor.histogram(np.where(missing, np.uint8(255), image), missing)
    assert np.array_equal(counts, descriptor.histogram(image[:70, 5:]))
