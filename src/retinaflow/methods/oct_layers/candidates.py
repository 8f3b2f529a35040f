"""The paper's eight classifiers on one set of features."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.io.shards import Shards
from retinaflow.learn.candidates import Arrays, Candidate
from retinaflow.methods.oct_layers.names import UNIT
from retinaflow.methods.table_grid import TableGrid


class LayerGrid(TableGrid):
    def candidates(self) -> list[Candidate]:
        name = self.settings["set"]
        return [
            {"id": f"{name}/{kind}", "features": name, "classifier": kind}
            for kind in self.settings["classifiers"]
        ]

    def hyperparameters(self, candidate: Candidate) -> dict[str, Any]:
        tuned = {
            "random_forest": {"trees": self.settings["trees"], "tune_features": []},
            "rbf_svm": {"grid": {"scale": self.settings["kernel_scales"]}},
        }
        return tuned.get(candidate["classifier"], {})

    def features(self, shards: Mapping[str, Shards], rows: pd.DataFrame) -> pd.DataFrame:
        """The set's features without the units in their names, which go to `attrs`."""
        table = super().features(shards, rows).dropna(axis=1, how="all")
        lengths, lesions = (table.filter(regex=f"^{name}_") for name in ("retina_mean", "drusen"))
        samples = rows["sample"].to_numpy()
        for sized in (lengths, lesions):
            if sized.shape[1] > 1:
                kinds = [
                    f"{known.sum()} in {_unit(name)} (such as {samples[known][0]})"
                    for name, known in sized.notna().items()
                ]
                what = f"the samples were measured in different units: {' and '.join(kinds)}"
                remedy = "Give the spacing of all, and keep volumes and single B-scans apart"
                raise InputError(Problem("the sheet", what, remedy))
        table = table.rename(columns=lambda name: UNIT.sub("", name))
        table = table.reindex(columns=self.settings["features"])
        table = table.assign(**{name: np.cbrt(table[name]) for name in self.settings["roots"]})
        table.attrs["units"] = " and ".join(_unit(name) for name in [*lengths, *lesions])
        return table

    def fit(
        self, features: pd.DataFrame, y: np.ndarray, groups: np.ndarray, candidates: list[Candidate]
    ) -> Arrays:
        units = np.frombuffer(features.attrs["units"].encode(), np.uint8)
        return super().fit(features, y, groups, candidates) | {"units": units}

    def predict(
        self, arrays: Arrays, features: pd.DataFrame, candidates: list[Candidate]
    ) -> np.ndarray:
        trained, given = arrays["units"].tobytes().decode(), features.attrs["units"]
        if len(features) and given != trained:
            what = f"the scans were measured in {given}, but the model learnt from {trained}"
            remedy = (
                "Give it scans of the kind that it learnt from, with their spacing as known then"
            )
            raise InputError(Problem("the sheet", what, remedy))
        return super().predict(arrays, features, candidates)


def _unit(name: str) -> str:
    return name.rpartition("_")[2]
