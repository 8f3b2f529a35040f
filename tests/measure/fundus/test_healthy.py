import cv2
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from retinaflow.demo.fundus import generate_eye
from retinaflow.measure.fundus.controls import place_controls
from retinaflow.measure.fundus.healthy import find_anatomy
from retinaflow.measure.fundus.region_features import FEATURES, region_features
from retinaflow.measure.fundus.regions import find_regions


def controls_of(cube, mask, seed=0):
    anatomy, lesions = find_anatomy(cube, mask), find_regions(mask)
    ground = anatomy.healthy(cube.shape), anatomy.terrain_at(cube.shape)
    return lesions, *place_controls(lesions, *ground, seed)


def share(regions, mask):
    return regions.mean(mask[regions.rows, regions.columns])


@pytest.mark.parametrize("camera", ["colour", "spectral"])
@pytest.mark.parametrize("seed", range(4))
def test_controls_have_their_lesions_shapes_and_lie_on_healthy_tissue(camera, seed):
    eye = generate_eye(seed, drusen=15)
    cube = getattr(eye, camera)
    lesions, controls, placed = controls_of(cube, eye.lesions, seed)

    assert placed.all()
    shifts = np.column_stack([controls.owners, controls.rows - lesions.rows])
    shifts = np.column_stack([shifts, controls.columns - lesions.columns])
    assert len(np.unique(shifts, axis=0)) == len(lesions)
    assert controls.mask(cube.shape).sum() == eye.lesions.sum()  # none overlap
    assert not share(controls, ~eye.field | eye.disc | eye.lesions).any()
    assert share(controls, eye.vessels).mean() < 0.01  # as these lesions are on none
    anatomy = find_anatomy(cube, eye.lesions)
    assert anatomy.vessels[eye.vessels & anatomy.field].mean() > 0.98
    assert anatomy.disc[eye.disc].all()


@pytest.mark.parametrize("columns", [np.s_[:], np.s_[90:230]], ids=["whole", "no disc"])
def test_regions_drawn_at_random_are_like_their_controls(columns):
    spreads, on_vessels = [], []
    for seed in range(8):
        eye, random = generate_eye(seed, drusen=0), np.random.default_rng(seed)
        cube, vessels = eye.colour[:, columns], eye.vessels[:, columns]
        drawn = np.zeros(vessels.shape, np.uint8)
        for centre in random.permutation(np.argwhere(eye.field[:, columns]))[:50, ::-1].tolist():
            cv2.circle(drawn, centre, 4, 1, cv2.FILLED)
        regions, controls, placed = controls_of(cube, drawn > 0, seed)
        assert placed.mean() > 0.9
        pair = controls, regions.select(placed)
        spreads.append([region_features(cube, each)[:, 1, FEATURES.index("sd")] for each in pair])
        on_vessels.append([share(each, vessels) > 0 for each in pair])
    spreads, on_vessels = np.hstack(spreads), np.hstack(on_vessels)
    classes = np.repeat([0, 1], spreads.shape[1])
    assert roc_auc_score(classes, spreads.ravel()) == pytest.approx(0.5, abs=0.035)
    assert on_vessels[1].mean() > 0.1
    assert on_vessels[0].mean() == pytest.approx(on_vessels[1].mean(), abs=0.04)


def test_a_dark_lesion_is_not_matched_with_a_vessel():
    eye = generate_eye(0, drusen=0)
    bleed = np.zeros_like(eye.lesions)
    bleed[155:161, 135:165] = True
    assert not eye.vessels[bleed].any()
    _, controls, placed = controls_of(np.where(bleed[..., None], 0.6, 1) * eye.colour, bleed)
    assert placed.all() and not share(controls, eye.vessels).any()


def test_a_lesion_without_room_gets_no_control():
    mask = np.zeros((40, 40), bool)
    mask[2:30, 2:30] = mask[35:37, 35:37] = True
    controls, placed = place_controls(find_regions(mask), ~mask, np.zeros((40, 40), np.uint8), 0)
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
