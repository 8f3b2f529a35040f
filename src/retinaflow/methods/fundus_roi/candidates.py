"""The nested protocol's candidates. A row is a region, with its bands side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.io.shards import Shards
from retinaflow.learn.candidates import Arrays, Candidate
from retinaflow.measure.fundus.region_features import FEATURES, PROFILE
from retinaflow.methods.fundus_roi.columns import column_names
from retinaflow.methods.table_grid import TableGrid

FEATURE_SETS = {"paper": FEATURES, "extended": FEATURES + PROFILE}
PROFILED = 200  # columns at most


class RegionGrid(TableGrid):
    def candidates(self) -> list[Candidate]:
        features = self.settings["features"]
        return [
            {"id": f"{kind}/{features}", "classifier": kind, "features": features}
            for kind in self.settings["classifiers"]
        ]

    def hyperparameters(self, candidate: Candidate) -> dict[str, Any]:
        return dict(self.settings["classifiers"][candidate["classifier"]])

    def features(self, shards: Mapping[str, Shards], rows: pd.DataFrame) -> pd.DataFrame:
        return region_table(shards["regions"], rows, FEATURE_SETS[self.settings["features"]])

    def fit(
        self, features: pd.DataFrame, y: np.ndarray, groups: np.ndarray, candidates: list[Candidate]
    ) -> Arrays:
        camera = np.array(features.attrs["camera"])
        return super().fit(features, y, groups, candidates) | {"camera": camera}

    def predict(
        self, arrays: Arrays, features: pd.DataFrame, candidates: list[Candidate]
    ) -> np.ndarray:
        known, new = arrays["camera"], np.array(features.attrs["camera"])
        if _differ(new, known):
            what = f"its pictures have {_in_words(new)}, but the model knows {_in_words(known)}"
            raise InputError(Problem("the sheet", what, "Use a model trained on this camera"))
        return super().predict(arrays, features, candidates)

    def profile(self, features: pd.DataFrame) -> np.ndarray:
        spread = np.linspace(0, features.shape[1] - 1, PROFILED).astype(int)
        return features.iloc[:, np.unique(spread)].to_numpy(float)


def region_table(shards: Shards, rows: pd.DataFrame, features: tuple[str, ...]) -> pd.DataFrame:
    """Those features of `rows`, band by band. `attrs["camera"]` is what all of them came from."""
    samples = rows[["sample"]].drop_duplicates()
    cameras = shards.aligned("camera", samples).to_numpy()
    usual = np.isnan(cameras).sum(axis=1).argmin()
    for sample, camera in zip(samples["sample"], cameras, strict=True):
        if _differ(camera, cameras[usual]):
            other = samples["sample"].iloc[usual]
            what = f"has {_in_words(camera)}, but {other} has {_in_words(cameras[usual])}"
            remedy = "Give each camera its own study or task, or `exclude` the odd samples"
            raise InputError(Problem(f"sample {sample}", what, remedy))
    table = shards.aligned("features", rows)[column_names(int(cameras[usual, 0]), features)]
    table.attrs["camera"] = tuple(cameras[usual])
    return table


def _differ(camera: np.ndarray, other: np.ndarray) -> bool:
    """In bands or bits, or by over 1% in the first or last wavelength where both state them."""
    return bool((np.abs(camera - other) > [0, 0, 0.01, 0.01] * other).any())


def _in_words(camera: np.ndarray) -> str:
    bands, bits, first, last = camera
    span = "" if np.isnan(first) else f" from {first:g} to {last:g}"
    return f"{bands:g} band(s) of {bits:g} bits{span}"
