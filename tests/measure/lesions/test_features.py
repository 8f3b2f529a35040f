import numpy as np
import pytest

from retinaflow.demo.bscan.picture import generate_bscan
from retinaflow.demo.fundus import generate_eye
from retinaflow.measure.lesions.bscan import bscan_planes
from retinaflow.measure.lesions.examples import training_examples
from retinaflow.measure.lesions.features import pixel_features
from retinaflow.measure.lesions.photograph import MOST_BANDS, photograph_planes, plain_planes
from retinaflow.measure.lesions.planes import resized

EYE = generate_eye(0)


def likeness(one, other):
    """The correlation of each feature that varies."""
    pairs = zip(one.reshape(len(one), -1), other.reshape(len(other), -1), strict=True)
    return np.array([np.corrcoef(a, b)[0, 1] for a, b in pairs if a.std() > 1e-4])


def test_a_mirrored_bscan_has_mirrored_features():
    bscan = generate_bscan(np.random.default_rng(0), ["oedema"], (256, 192)).bscan
    own, mirrored = (pixel_features(bscan_planes(b, 3.9, 24)) for b in (bscan, bscan[:, ::-1]))
    assert likeness(own, mirrored[..., ::-1]).min() > 0.99


@pytest.mark.parametrize("shape", [(25, 400), (200, 26), (30, 30), (150, 150)])
def test_resizing_shifts_nothing(shape):
    square = np.pad(np.ones((30, 30), np.float32), 35)
    changed = resized(square, shape)
    assert changed == pytest.approx(changed[::-1, ::-1], abs=1e-4)


def test_the_flash_and_the_bit_depth_change_nothing():
    own = pixel_features(photograph_planes(EYE.colour, 307, None))
    deep = pixel_features(photograph_planes(EYE.colour * np.uint16(100), 307, None))
    assert likeness(own, deep).min() > 0.95  # but for rounding to 8 bits


def test_uneven_light_is_taken_out():
    shaded = (EYE.colour * np.linspace(0.6, 1, 320)[:, None]).astype(np.float32)
    planes = photograph_planes(shaded, 256, None)
    left, right = planes.greys[0, 60:200, 30:90], planes.greys[0, 60:200, -90:-30]
    assert abs(np.median(left) - np.median(right)) < 0.03


def test_a_stated_field_sets_the_scale():
    narrow, wide = (photograph_planes(EYE.colour, 256, mm / 320).state.shape for mm in (7, 14))
    assert wide[0] / narrow[0] == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize("band", [0, 17, 39])
def test_every_band_of_a_cube_counts(band):
    cube = np.random.default_rng(0).uniform(1, 1.01, (32, 32, 40))
    cube[10:20, 10:20, band] = 3
    greys = plain_planes(cube, 64).greys
    assert len(greys) == MOST_BANDS + 1
    assert greys[1:, 15, 15].max() > 0.3


def test_missing_values_are_outside_and_blank_pictures_have_no_planes():
    cube = EYE.spectral.astype(np.float32)
    cube[100:120, 100:120] = np.nan
    planes = plain_planes(cube, 320)
    assert np.isfinite(pixel_features(planes)).all()
    assert (planes.state == 0).sum() == 400
    blank = np.full((100, 100, 1), 7, np.uint8)
    assert plain_planes(blank, 128) is photograph_planes(blank, 128, None) is None
    assert bscan_planes(blank[..., 0], 3.9, None) is None


def test_the_examples_stand_for_the_whole_picture():
    planes = plain_planes(EYE.colour, 320)
    features, coverage, weight = training_examples(planes, planes.coverage(EYE.lesions))
    assert len(features) < 0.1 * EYE.lesions.size
    assert weight.sum() == pytest.approx(EYE.lesions.size, rel=0.05)
    assert weight @ coverage == pytest.approx(EYE.lesions.sum(), rel=0.05)
    assert coverage[weight == 0].any()  # of the enlarged copy
