import numpy as np
import pytest

from retinaflow.demo.fundus import generate_eye
from retinaflow.measure.fundus.healthy import find_anatomy, place_controls
from retinaflow.measure.fundus.regions import find_regions


@pytest.mark.parametrize("camera", ["colour", "spectral"])
@pytest.mark.parametrize("seed", range(4))
def test_controls_have_their_lesions_shapes_and_lie_on_healthy_tissue(camera, seed):
    eye = generate_eye(seed, drusen=15)
    cube, lesions = getattr(eye, camera), find_regions(eye.lesions)
    healthy = find_anatomy(cube, eye.lesions).healthy(cube.shape)
    controls, placed = place_controls(lesions, healthy, seed)

    assert placed.all()
    shifts = np.column_stack([controls.owners, controls.rows - lesions.rows])
    shifts = np.column_stack([shifts, controls.columns - lesions.columns])
    assert len(np.unique(shifts, axis=0)) == len(lesions)
    assert controls.mask(cube.shape).sum() == eye.lesions.sum()  # none overlap
    assert not (healthy & (~eye.field | eye.disc | eye.lesions)).any()
    assert healthy[eye.vessels].mean() < 0.02
    assert healthy[controls.rows, controls.columns].all()
    assert healthy[eye.field].mean() > 0.5


def test_a_lesion_without_room_gets_no_control():
    mask = np.zeros((40, 40), bool)
    mask[2:30, 2:30] = mask[35:37, 35:37] = True
    controls, placed = place_controls(find_regions(mask), ~mask, seed=0)
    assert placed.tolist() == [False, True]
    assert controls.areas.tolist() == [4]


def test_a_picture_without_a_dark_surround_is_all_field():
    eye = generate_eye(0)
    crop = np.s_[90:230, 90:230]
    assert find_anatomy(eye.spectral[crop], eye.lesions[crop]).field.mean() > 0.85


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 900, 3), (50, 50, 3)])
@pytest.mark.parametrize("level", [0, 200, np.nan])
def test_a_blank_picture_does_not_crash_and_its_lesion_is_not_healthy(shape, level):
    lesions = np.zeros(shape[:2], bool)
    lesions[0, 0] = True
    healthy = find_anatomy(np.full(shape, level), lesions).healthy(shape)
    assert healthy.shape == shape[:2]
    assert not healthy[0, 0]


def test_what_looks_like_the_lesions_is_not_healthy_though_the_mask_misses_it():
    eye = generate_eye(0)
    cube = np.where(eye.lesions[..., None], 1.4, 1) * eye.colour
    lesions = find_regions(eye.lesions)
    marked = lesions.select(np.arange(len(lesions)) % 2 == 0).mask(cube.shape)
    assert not find_anatomy(cube, marked).healthy(cube.shape)[eye.lesions].any()
    # Regions that do not stand out give no reason to prefer plain tissue.
    assert not find_anatomy(cube, eye.healthy).spots.any()


def test_missing_pixels_are_not_healthy():
    eye = generate_eye(0)
    cube = eye.colour.astype(np.float32)
    cube[100:103, 150:154] = np.nan
    healthy = find_anatomy(cube, eye.lesions).healthy(cube.shape)
    assert not healthy[100:103, 150:154].any()
    assert healthy[eye.field].mean() > 0.5
