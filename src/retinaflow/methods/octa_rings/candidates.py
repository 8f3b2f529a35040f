"""Every classifier on every ring."""

from typing import Any

import numpy as np
import pandas as pd

from retinaflow.learn.candidates import Candidate
from retinaflow.methods.octa_rings.columns import ring_columns
from retinaflow.methods.table_grid import TableGrid


class RingClassifiers(TableGrid):
    """A candidate's `vote_group` is its ring. Any of a task's grids can fit any candidate."""

    def candidates(self) -> list[Candidate]:
        features = self.settings["features"]
        return [
            {
                "id": f"{width} ring {ring} {features} {kind}",
                "vote_group": f"{width} ring {ring}",
                "width": width,
                "ring": ring,
                "features": features,
                "classifier": kind,
            }
            for width, rings in self.settings["rings"].items()
            for ring in rings
            for kind in self.settings["classifiers"]
        ]

    def columns(self, candidate: Candidate, features: pd.DataFrame) -> list[str]:
        layers = self.settings["layers"]
        return ring_columns(layers, candidate["width"], candidate["ring"], candidate["features"])

    def hyperparameters(self, candidate: Candidate) -> dict[str, Any]:
        return self.settings["classifiers"][candidate["classifier"]]

    def profile(self, features: pd.DataFrame) -> np.ndarray:
        own = {name for each in self.candidates() for name in self.columns(each, features)}
        return features[sorted(own)].to_numpy(float)
