import numpy as np
import pytest
from scipy.special import ellipe

from retinaflow.io.images import read_grey
from retinaflow.measure.octa.vessels import PIXEL_MM, avascular_zone, centre_lines, resample, trace

Y, X = np.indices((300, 300))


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


@pytest.mark.parametrize(("wide", "tall"), [(30, 30), (60, 25)])
def test_area_and_circularity_of_an_ellipse(wide, tall):
    zone = avascular_zone(np.hypot((X - 150) / wide, (Y - 150) / tall) > 1, (150, 150))
    area, perimeter = np.pi * wide * tall, 4 * wide * ellipe(1 - (tall / wide) ** 2)
    assert zone.area == pytest.approx(area, rel=0.025)
    assert zone.circularity == pytest.approx(4 * np.pi * area / perimeter**2, abs=0.025)


def test_without_room_or_without_vessels_there_is_no_zone():
    assert avascular_zone(X % 6 == 0, (150, 150)) is None
    assert trace(np.zeros((300, 300), np.float32)).zone is None


def test_a_diagonal_vessel_has_its_true_length():
    assert centre_lines(abs(Y - 100) < 2).sum() == pytest.approx(300, rel=0.02)
    assert centre_lines(abs(Y - X) < 3).sum() == pytest.approx(300 * 2**0.5, rel=0.02)


def test_the_fovea_is_found_again_in_shifted_crops_of_real_scans(real_data):
    random, pixel = np.random.default_rng(1), 3 / 304
    for path in sorted((real_data / "octa500-3mm" / "ILM_OPL").iterdir())[::8]:
        image = read_grey(path)
        whole = np.array(trace(resample(image, (300, 300))).fovea) * PIXEL_MM
        x, y = corner = random.integers(81, size=2)
        crop = trace(resample(image[y : y + 224, x : x + 224], (221, 221)))
        assert np.hypot(*(np.array(crop.fovea) * PIXEL_MM + corner * pixel - whole)) < 0.1
        assert np.hypot(*(whole - 1.5)) < 0.5  # the device was aimed at the fovea
