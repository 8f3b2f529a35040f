import mahotas
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from retinaflow.measure.fundus.region_features import (
    FEATURES,
    TEXTURE,
    region_features,
    region_profiles,
)
from retinaflow.measure.fundus.regions import find_regions

seeds = st.integers(0, 2**32 - 1)


def features(image, mask=None, **settings):
    image = np.array(image)
    regions = find_regions(np.ones(image.shape, bool) if mask is None else np.array(mask))
    [[values]] = region_features(image[..., None], regions, **settings)
    return dict(zip(FEATURES, values, strict=True))


def blob(rng):
    """A ragged region with holes, on a picture that is anything from noisy to smooth."""
    mask = np.hypot(*np.mgrid[-12:13, -12:13]) < rng.uniform(5, 14)
    parts, _ = ndimage.label(mask & (rng.random(mask.shape) < 0.9))
    image = ndimage.gaussian_filter(rng.random(mask.shape), rng.uniform(0, 3))
    return (image * 60_000).astype(np.uint16), parts == np.bincount(parts[parts > 0]).argmax()


def quantised(image, mask, levels):
    """From 1 inside the mask, and 0 outside."""
    steps = (image.astype(int) - image[mask].min()) * levels // np.ptp(image[mask])
    return (np.minimum(steps, levels - 1) + 1) * mask


@given(seeds, st.sampled_from([2, 8, 16]), st.sampled_from([1, 2]))
def test_features_match_mahotas_and_numpy(seed, levels, distance):
    image, mask = blob(np.random.default_rng(seed))
    theirs = mahotas.features.haralick(
        quantised(image, mask, levels),
        ignore_zeros=True,
        distance=distance,
        use_x_minus_y_variance=True,
        return_mean=True,
    )
    theirs[3] *= 2  # the paper adds the variances of rows and columns
    inside = image[mask]
    intensity = [f(inside) for f in (np.mean, np.median, np.max, np.min, np.std, np.ptp)]
    expected = [*intensity, *theirs[[0, 1, 2, 3, 4, 5, 6, 8, 7, 9, 10, 12]]]
    ours = features(image, mask, levels=levels, distance=distance)
    assert list(ours.values())[:-1] == pytest.approx(expected, abs=1e-7)


@given(seeds)
def test_maximal_correlation_is_the_root_of_the_second_eigenvalue_of_q(seed):
    image, mask = blob(np.random.default_rng(seed))
    roots = []
    for direction in range(4):
        counts = mahotas.features.texture.cooccurence(quantised(image, mask, 8), direction)[1:, 1:]
        p = counts[counts.any(axis=1)][:, counts.any(axis=0)] / counts.sum()
        q = (p / p.sum(axis=1)[:, None]) @ (p / p.sum(axis=0)).T
        roots.append(np.sqrt(np.sort(np.linalg.eigvals(q).real)[-2]))
    assert features(image, mask)["maximal_correlation"] == pytest.approx(np.mean(roots), abs=1e-6)


def test_a_line_one_pixel_wide_has_the_values_worked_by_hand():
    # Levels 1, 1, 8, 8 make three pairs: p(1,1) = p(8,8) = 1/3 and p(1,8) = p(8,1) = 1/6.
    entropy = 2 / 3 * np.log2(3) + 1 / 3 * np.log2(6)
    by_hand = {
        "mean": 15,
        "median": 15,
        "max": 20,
        "min": 10,
        "sd": 5,
        "range": 10,
        "energy": 5 / 18,
        "contrast": 49 / 3,
        "correlation": 1 / 3,
        "variance": 2 * 3.5**2,
        "inverse_difference_moment": 2 / 3 + 1 / 150,
        "sum_average": 9,
        "sum_variance": 2 / 3 * 49,
        "entropy": entropy,
        "sum_entropy": np.log2(3),
        "difference_variance": 49 / 3 - (7 / 3) ** 2,
        "difference_entropy": np.log2(3) - 2 / 3,
        "information_correlation": np.sqrt(1 - np.exp(-2 * (2 - entropy))),
        "maximal_correlation": 1 / 3,
    }
    line = np.array([[10, 10, 20, 20]])
    assert features(line) == pytest.approx(by_hand)
    assert features(line.T) == pytest.approx(by_hand)
    assert features(np.diag(line[0]), np.eye(4, dtype=bool)) == pytest.approx(by_hand)


def test_one_grey_level_is_perfectly_even():
    even = {"energy": 1, "correlation": 1, "inverse_difference_moment": 1, "sum_average": 2}
    level = dict.fromkeys(["mean", "median", "max", "min"], 7)
    assert features(np.full((3, 3), 7)) == dict.fromkeys(FEATURES, 0) | even | level


def test_a_chequerboard_has_a_repeated_eigenvalue():
    board = np.indices((6, 6)).sum(axis=0) % 2
    assert features(board)["maximal_correlation"] == pytest.approx(1)


def test_what_is_undefined_is_nan_and_not_zero():
    single = features([[9]])
    assert [name for name, value in single.items() if np.isnan(value)] == list(TEXTURE)
    for gap in (np.nan, np.inf):
        assert np.isnan(list(features([[1, gap, 3]]).values())).all()


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=40))
def test_the_median_copes_with_ties(values):
    assert features([values])["median"] == np.median(values)


@given(seeds)
def test_pixels_outside_a_region_never_change_its_features(seed):
    rng = np.random.default_rng(seed)
    regions = find_regions(rng.integers(0, 3, (12, 12)))  # they touch each other and the border
    cube, other = rng.integers(0, 256, (2, 12, 12, 2))
    largest = np.arange(len(regions)) == regions.areas.argmax()
    alone = regions.select(largest)
    other[alone.rows, alone.columns] = cube[alone.rows, alone.columns]
    for measure in (region_features, region_profiles):
        assert np.array_equal(measure(cube, regions)[largest], measure(other, alone))


def test_a_profile_has_the_values_worked_by_hand_at_any_exposure():
    spot = np.array([[1, 1, 1], [1, 10, 1], [1, 1, 1]])
    nearness = -np.array([2, 1, 2, 1, 0, 1, 2, 1, 2])
    by_hand = [np.sqrt(8) / 2, 1 / 2, np.corrcoef(spot.ravel(), nearness)[0, 1]]
    [profiles] = region_profiles(np.dstack([spot, 5 * spot, 0 * spot]), find_regions(spot > 0))
    assert profiles == pytest.approx(np.array([by_hand, by_hand, [0, 0, 0]]))


def test_regions_are_connected_parts_in_the_order_of_their_labels():
    regions = find_regions(np.array([[2, 2, 1, 0, 0], [0, 0, 0, 1, 0], [2, 0, 0, 0, 0]]))
    assert regions.areas.tolist() == [2, 2, 1]
    assert regions.mean(regions.columns).tolist() == [2.5, 0.5, 0]


def test_an_empty_mask_has_no_regions():
    regions = find_regions(np.zeros((4, 4), np.uint8))
    assert region_features(np.ones((4, 4, 3)), regions).shape == (0, 3, 19)
    assert region_profiles(np.ones((4, 4, 3)), regions).shape == (0, 3, 3)
