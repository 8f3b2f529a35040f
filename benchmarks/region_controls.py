"""Whether placed control regions are healthy, and whether placing them makes a difference itself.

python benchmarks/region_controls.py, on the photographs of exudates at a quarter of their size.
"""

from timing import REAL_DATA  # isort: skip

import cv2
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from retinaflow.io.masks import read_mask
from retinaflow.measure.fundus.healthy import find_anatomy, place_controls
from retinaflow.measure.fundus.region_features import region_features
from retinaflow.measure.fundus.regions import find_regions

FOLDER = REAL_DATA / "fundus-idrid"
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


def on_missed_lesions(picture, lesions):
    """With half of the lesions taken out of the mask, which controls lie on one of those."""
    regions = find_regions(lesions)
    marked = regions.select(random.random(len(regions)) < 0.5)
    anatomy = find_anatomy(picture, marked.mask(picture.shape))
    unaware = anatomy._replace(spots=np.zeros_like(anatomy.spots))
    for name, each in {"avoiding spots": anatomy, "without that": unaware}.items():
        controls, _ = place_controls(marked, each.healthy(picture.shape), seed=0)
        if len(controls):
            shares = controls.mean(lesions[controls.rows, controls.columns])
            yield from ((name, share > 0.1) for share in shares)


def random_discs(picture):
    """The features of discs drawn anywhere near the middle, and those of their controls."""
    discs = np.zeros(picture.shape[:2], np.uint8)
    for x, y, radius in random.integers((300, 130, 3), (750, 580, 9), (40, 3)).tolist():
        cv2.circle(discs, (x, y), radius, 1, cv2.FILLED)
    regions, healthy = find_regions(discs), find_anatomy(picture, discs > 0).healthy(picture.shape)
    controls, placed = place_controls(regions, healthy, seed=0)
    for each in (controls, regions.select(placed)):
        yield region_features(picture, each).reshape(len(each), -1)


hits, x, y, groups = [], [], [], []
for number, (picture, lesions) in enumerate(photographs()):
    hits += on_missed_lesions(picture, lesions)
    for label, features in enumerate(random_discs(picture)):
        x += list(features)
        y += [label] * len(features)
        groups += [number] * len(features)
table = pd.DataFrame(hits, columns=["placing", "on a missed lesion"])
print(table.groupby("placing").agg(["size", "mean"]).round(3))
forest = RandomForestClassifier(random_state=0)
auc = cross_val_score(forest, x, y, groups=groups, cv=GroupKFold(4), scoring="roc_auc").mean()
print(f"random discs against their controls: AUC {auc:.3f} on {len(y)} regions")
