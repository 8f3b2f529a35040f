"""Whether placed control regions are healthy, and whether placing them makes a difference itself.

python benchmarks/region_controls.py, on the photographs of exudates at a quarter of their size.
"""

from timing import REAL_DATA  # isort: skip

from collections import defaultdict

import cv2
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from retinaflow.io.masks import read_mask
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.classifiers.fitting import fit, predict
from retinaflow.measure.fundus.controls import place_controls
from retinaflow.measure.fundus.healthy import find_anatomy
from retinaflow.measure.fundus.region_features import region_features, region_profiles
from retinaflow.measure.fundus.regions import find_regions

FOLDER = REAL_DATA / "fundus-idrid"
FOLDS, DRAWS = 5, 3
random = np.random.default_rng(0)


def photographs():
    sheet = pd.read_csv(FOLDER / "samples.csv")
    for path, mask in zip(sheet["path"], sheet["mask"], strict=True):
        picture = cv2.imread(str(FOLDER / path))[..., ::-1]
        lesions = read_mask(str(FOLDER / mask), str(FOLDER / path), picture.shape)
        small, share = (
            cv2.resize(
                each.astype(np.float32), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA
            )
            for each in (picture, lesions)
        )
        yield small, share > 0.5


def pairs(picture, regions, anatomy, matched=True):
    """The controls, and the regions that have one. Unmatched controls keep off every terrain."""
    healthy, terrain = anatomy.healthy(picture.shape), anatomy.terrain_at(picture.shape)
    if not matched:
        healthy, terrain = healthy & (terrain == 0), np.zeros_like(terrain)
    controls, placed = place_controls(regions, healthy, terrain, seed=0)
    return controls, regions.select(placed)


def with_half_the_mask(picture, lesions):
    """Half of the lesions, with controls that know of the others and controls that do not."""
    regions = find_regions(lesions)
    half = regions.select((random.random(len(regions)) < 0.5) & (regions.areas >= 4))
    anatomy = find_anatomy(picture, half.mask(picture.shape))
    unaware = anatomy._replace(spots=np.zeros_like(anatomy.spots))
    yield "the whole mask", pairs(picture, half, find_anatomy(picture, lesions))
    yield "half the mask", pairs(picture, half, anatomy)
    yield "half the mask, spots not avoided", pairs(picture, half, unaware)


def at_random(picture, name):
    """Discs drawn anywhere in the picture's middle, which may lie on vessels, disc and lesions."""
    discs, (height, width) = np.zeros(picture.shape[:2], np.uint8), picture.shape[:2]
    limits = np.array([(0.25, 0.18), (0.7, 0.82)]) * (width, height)
    for x, y in random.uniform(*limits, (40, 2)).astype(int).tolist():
        cv2.circle(discs, (x, y), int(random.integers(3, 9)), 1, cv2.FILLED)
    regions, anatomy = find_regions(discs), find_anatomy(picture, discs > 0)
    yield name, pairs(picture, regions, anatomy)
    yield f"{name}, unmatched", pairs(picture, regions, anatomy, matched=False)


def without_disc(picture, lesions):
    """The larger of the two parts of the picture to the sides of its disc."""
    columns = np.flatnonzero(find_anatomy(picture, lesions).disc.any(axis=0))
    left, right = (columns[[0, -1]] * picture.shape[1] / 1024).astype(int)
    return max(picture[:, :left], picture[:, right:], key=np.size)


def auc(table):
    """Of a forest on all the features, within folds of photographs."""
    x, y, photograph = np.vstack(table["x"]), table["y"].to_numpy(), table["photograph"].to_numpy()
    areas = []
    for test in (photograph % FOLDS == fold for fold in range(FOLDS)):
        forest = fit(Classifier(kind="random_forest"), x[~test], y[~test], photograph[~test], 0)
        areas.append(roc_auc_score(y[test], predict("random_forest", forest, x[test])[:, 1]))
    return np.mean(areas)


rows, on_lesions = defaultdict(list), defaultdict(list)
for number, (picture, lesions) in enumerate(photographs()):
    cases = [(picture, *case) for case in with_half_the_mask(picture, lesions)]
    for _, name, (controls, _) in cases:
        if len(controls):
            on_lesions[name] += list(controls.mean(lesions[controls.rows, controls.columns]) > 0.1)
    parts = {"random discs": picture, "random discs, no optic disc": without_disc(picture, lesions)}
    for name, part in parts.items():
        cases += [(part, *case) for _ in range(DRAWS) for case in at_random(part, name)]
    for part, name, classes in cases:
        for label, each in enumerate(classes if len(classes[0]) else ()):
            features = np.dstack([region_features(part, each), region_profiles(part, each)])
            rows[name] += [(x.ravel(), label, number) for x in features]
for name, own in rows.items():
    table = pd.DataFrame(own, columns=["x", "y", "photograph"])
    hits = f"; {np.mean(on_lesions[name]):.1%} on a lesion" if name in on_lesions else ""
    print(f"{name}: AUC {auc(table):.3f} on {len(table) // 2:,} pairs{hits}")
