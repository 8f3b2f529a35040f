"""Whether new rows lie far from the rows that a model was trained on."""

import numpy as np

from retinaflow.learn.candidates import Arrays

QUANTILE = 0.99  # of the training rows' distances
MARGIN = 1.5  # on that quantile, as new rows always lie a little further out


def fit_novelty(x: np.ndarray) -> Arrays:
    """The `centre` and `spread` of `x` (rows, features; NaN allowed), and a `limit` of distance."""
    known = np.ma.masked_invalid(x)
    arrays = {"centre": known.mean(axis=0).filled(0), "spread": known.std(axis=0).filled(0)}
    return arrays | {"limit": np.array(MARGIN * np.quantile(_distance(arrays, x), QUANTILE))}


def is_novel(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Whether each row of `x` (rows, features) lies beyond the limit of `fit_novelty`."""
    return _distance(arrays, x) > arrays["limit"]


def _distance(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """The mean over features of the distance from the training mean, in standard deviations."""
    varies = arrays["spread"] > 0
    z = np.abs(x - arrays["centre"])[:, varies] / arrays["spread"][varies]
    return np.nansum(z, axis=1) / np.isfinite(z).sum(axis=1).clip(min=1)
