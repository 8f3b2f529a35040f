import numpy as np
import pytest

from retinaflow.demo.capillaries import drawn_network
from retinaflow.demo.octa import spoil, traced_eye
from retinaflow.io.images import read_grey
from retinaflow.measure.octa.filters import PIXEL_MM
from retinaflow.measure.octa.morphometry import non_perfused
from retinaflow.measure.octa.vessels import resample, trace

Y, X = np.indices((300, 300))
OUTER = np.hypot(X - 149.5, Y - 149.5) > 66


def mesh(hole):
    """Vessels 3 px wide and 8 px apart, with speckle, round a hole that a capillary encloses."""
    radius = np.hypot(X - hole[0], Y - hole[1])
    vessels = ((X % 8 < 3) | (Y % 8 < 3) | (radius < 33)) & (radius >= 30)
    noise = np.random.default_rng(0).normal(0, 8, X.shape)
    return (40 + 120 * vessels + noise).astype(np.float32), vessels


@pytest.mark.parametrize("hole", [(150, 150), (95, 190)])
def test_a_drawn_network_is_recovered(hole):
    image, vessels = mesh(hole)
    network = trace(image)
    assert network.fovea == pytest.approx(hole, abs=1)
    assert network.zone.area == pytest.approx(np.pi * 30**2, rel=0.05)
    assert np.mean(network.vessels == vessels) > 0.95


def test_brightness_and_contrast_do_not_matter():
    image, _ = mesh((150, 150))
    assert np.mean(trace(image).vessels == trace(image * 200 + 900).vessels) > 0.999


def test_a_dark_band_or_corner_is_not_taken_for_the_fovea():
    image, _ = mesh((160, 170))
    image[60:85] = image[230:, :70] = 40
    assert trace(image).fovea == pytest.approx((160, 170), abs=1)


def outer_density(image, missing=None):
    network = trace(resample(image, (300, 300), missing))
    return network.vessels[OUTER & ~network.unread].mean()


def regraded(image, power):
    return np.round(255 * (image / 255) ** power)


@pytest.mark.parametrize("condition", ["normal", "moderate"])
def test_density_holds_under_what_does_not_concern_it(condition):
    image, _ = traced_eye(condition)
    noise = np.random.default_rng(0).normal(0, 2, image.shape)
    changed = [image[:, ::-1], image + noise, regraded(image, 0.83), regraded(image, 1.2)]
    for other in [*changed, spoil(image, "noisy fovea")]:
        assert outer_density(other) == pytest.approx(outer_density(image), abs=0.01)


def test_dropout_lowers_the_density():
    normal, moderate = (outer_density(traced_eye(name)[0]) for name in ("normal", "moderate"))
    assert moderate < normal - 0.03


def assert_haze_is_no_dropout(image):
    hazy = spoil(image, "haze", 0.4)
    clean, dimmed = (trace(resample(each, (300, 300))) for each in (image, hazy))
    under = (np.hypot(X - 30, Y - 120) < 66) & ~dimmed.unread
    assert under.sum() > 3000 or dimmed.artefacts.shadow.any()
    if under.sum() > 1000:
        assert dimmed.vessels[under].mean() == pytest.approx(clean.vessels[under].mean(), abs=0.03)


@pytest.mark.parametrize("condition", ["normal", "moderate"])
def test_a_region_with_half_its_signal_reads_as_before_or_is_left_out(condition):
    assert_haze_is_no_dropout(traced_eye(condition)[0])


@pytest.mark.parametrize("eye", [10301, 10303, 10373])
def test_so_does_a_real_one(real_data, eye):
    assert_haze_is_no_dropout(read_grey(real_data / "octa500-3mm" / "ILM_OPL" / f"{eye}.png"))


@pytest.mark.parametrize("noise", [10, 20])
def test_noise_does_not_fill_dropout_in(noise):
    image = drawn_network(patches=4).image.astype(np.float32)
    noisy = image + np.random.default_rng(0).normal(0, noise, image.shape).astype(np.float32)
    empty = non_perfused(trace(image).vessels, X >= 0)
    assert trace(noisy.clip(0)).vessels[empty].mean() < 0.03


def test_missing_pixels_have_no_say():
    image, _ = traced_eye("normal")
    missing = (abs(X - 150) < 2) | (abs(Y - 150) < 2) | ((Y > 270) & (X < 100))
    white, black = (
        trace(resample(np.where(missing, level, image), (300, 300), missing)) for level in (255, 0)
    )
    assert np.array_equal(white.vessels, black.vessels)
    assert np.array_equal(white.unread, missing)
    assert white.zone.area == pytest.approx(trace(resample(image, (300, 300))).zone.area, rel=0.03)
    assert outer_density(image, missing) == pytest.approx(outer_density(image), abs=0.01)


@pytest.mark.parametrize("level", [0, 200, np.nan])
def test_a_blank_image_has_no_zone_and_is_not_trusted(level):
    network = trace(np.full((100, 100), level, np.float32))
    assert network.zone is None
    assert network.noisy


def test_no_real_zone_moves_another_eyes_outer_density(real_data):
    first, *others = (
        read_grey(real_data / "octa500-3mm" / "ILM_OPL" / f"{eye}.png")
        for eye in (10301, 10322, 10392)
    )
    middle = np.hypot(*(np.indices(first.shape) - 151.5)) < 17
    for other in others:
        swapped = np.where(middle, other, first)
        assert outer_density(swapped) == pytest.approx(outer_density(first), abs=0.002)
        assert outer_density(other) > outer_density(first) - 0.02  # all three are healthy


def test_the_fovea_is_found_again_in_shifted_crops_of_real_scans(real_data):
    random, pixel = np.random.default_rng(1), 3 / 304
    for path in sorted((real_data / "octa500-3mm" / "ILM_OPL").iterdir())[::8]:
        image = read_grey(path)
        whole = np.array(trace(resample(image, (300, 300))).fovea) * PIXEL_MM
        x, y = corner = random.integers(81, size=2)
        crop = trace(resample(image[y : y + 224, x : x + 224], (221, 221)))
        assert np.hypot(*(np.array(crop.fovea) * PIXEL_MM + corner * pixel - whole)) < 0.1
        assert np.hypot(*(whole - 1.5)) < 0.5  # the device was aimed at the fovea
