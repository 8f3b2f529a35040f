"""Small studies for lesion_finder: bright spots are the lesions, and streaks are not."""

import cv2
import numpy as np
import pandas as pd

from retinaflow.measure.drawing import mask_from_runs

SIDE = 96


def spotted(seed, spots=3):
    """A grey picture and its mask."""
    rng = np.random.default_rng(seed)
    mask, streaks = np.zeros((2, SIDE, SIDE), np.uint8)
    for corner in rng.permutation(9)[:spots]:
        centre = (16 + 32 * np.array(divmod(corner, 3)) + rng.integers(-5, 6, 2)).tolist()
        cv2.circle(mask, centre, int(rng.integers(4, 9)), 1, -1)
    for _ in range(2):
        cv2.line(streaks, *rng.integers(0, SIDE, (2, 2)).tolist(), 1)
    scene = cv2.GaussianBlur(1 + 0.4 * np.maximum(mask, streaks), (0, 0), 0.7)
    noisy = rng.uniform(80, 140) * scene + rng.normal(0, 5, scene.shape)
    return noisy.clip(0, 255).astype(np.uint8), mask > 0


def write_spotted(folder, name, seed, spots=3, traced=True):
    """The sample's row. Its patient is its name up to the dash."""
    picture, mask = spotted(seed, spots)
    cv2.imwrite(str(folder / f"{name}.png"), picture)
    cv2.imwrite(str(folder / f"{name}_mask.png"), 255 * mask.astype(np.uint8))
    row = {"sample": name, "patient": name.partition("-")[0], "path": f"{name}.png"}
    return row | {"mask": f"{name}_mask.png" if traced else ""}


def true_mask(folder, name):
    return cv2.imread(str(folder / f"{name}_mask.png"), cv2.IMREAD_GRAYSCALE) > 0


def mask_in(runs: pd.DataFrame, sample, picture="", shape=(SIDE, SIDE)):
    own = runs[(runs["sample"] == sample) & (runs["picture"] == picture)]
    return mask_from_runs(own[["x", "top", "bottom"]].to_numpy(), shape)


def dice(one, other):
    return 2 * np.sum(one & other) / (one.sum() + other.sum())
