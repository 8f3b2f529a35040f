"""A grid of ordinary classifiers on the columns of a table."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.io.shards import Shards
from retinaflow.learn.candidates import Arrays, Candidate, Scored, Split
from retinaflow.learn.classifiers import fitting
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.methods.grid import Grid, prefixed, under


class TableGrid(Grid):
    """Each candidate names a `classifier` of learn.classifiers, and reads some of the columns."""

    @abstractmethod
    def candidates(self) -> list[Candidate]: ...

    def columns(self, candidate: Candidate, features: pd.DataFrame) -> list[str]:
        return list(features.columns)

    def hyperparameters(self, candidate: Candidate) -> dict[str, Any]:
        return {}

    def features(self, shards: Mapping[str, Shards], rows: pd.DataFrame) -> pd.DataFrame:
        """The tables named "features" of the search's recipes, side by side."""
        return pd.concat(
            [shards[name].aligned("features", rows) for name in sorted(shards)], axis=1
        )

    def score(
        self, features: pd.DataFrame, y: np.ndarray, groups: np.ndarray, splits: list[Split]
    ) -> Iterator[Scored]:
        for candidate in self.candidates():
            x = self._matrix(candidate, features)
            scores = [
                fitting.predict(
                    candidate["classifier"],
                    self._fit(candidate, x[train], y[train], groups[train]),
                    x[test],
                )[None]
                for train, test in splits
            ]
            yield Scored([candidate], scores)

    def fit(
        self, features: pd.DataFrame, y: np.ndarray, groups: np.ndarray, candidates: list[Candidate]
    ) -> Arrays:
        arrays: Arrays = {}
        for number, candidate in enumerate(candidates):
            fitted = self._fit(candidate, self._matrix(candidate, features), y, groups)
            arrays |= prefixed(str(number), fitted)
        return arrays

    def predict(
        self, arrays: Arrays, features: pd.DataFrame, candidates: list[Candidate]
    ) -> np.ndarray:
        return np.array(
            [
                fitting.predict(
                    candidate["classifier"],
                    under(str(number), arrays),
                    self._matrix(candidate, features),
                )
                for number, candidate in enumerate(candidates)
            ]
        )

    def profile(self, features: pd.DataFrame) -> np.ndarray:
        return features.select_dtypes("number").to_numpy(float)

    def _matrix(self, candidate: Candidate, features: pd.DataFrame) -> np.ndarray:
        return features[self.columns(candidate, features)].to_numpy(float)

    def _fit(
        self, candidate: Candidate, x: np.ndarray, y: np.ndarray, groups: np.ndarray
    ) -> Arrays:
        settings = self.hyperparameters(candidate)
        return fitting.fit(
            Classifier(kind=candidate["classifier"], **settings), x, y, groups, self.seed
        )
