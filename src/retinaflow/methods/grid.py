"""The candidates of one search job: how they are scored, fitted and used on new rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.io.shards import Shards
from retinaflow.learn.candidates import Arrays, Candidate, Scored, Split


class Grid(ABC):
    """Built from a search's settings alone, so that a saved model can build it again."""

    def __init__(self, settings: dict[str, Any], seed: int) -> None:
        self.settings, self.seed = settings, seed

    @abstractmethod
    def features(self, shards: Mapping[str, Shards], rows: pd.DataFrame) -> Any:
        """The features of `rows` (sample, and region if any), in the form that the rest takes."""

    @abstractmethod
    def score(
        self, features: Any, y: np.ndarray, groups: np.ndarray, splits: list[Split]
    ) -> Iterable[Scored]:
        """Every candidate's scores on each split's test rows, a block of candidates at a time."""

    @abstractmethod
    def fit(
        self, features: Any, y: np.ndarray, groups: np.ndarray, candidates: list[Candidate]
    ) -> Arrays:
        """Fit the candidates to all rows."""

    @abstractmethod
    def predict(self, arrays: Arrays, features: Any, candidates: list[Candidate]) -> np.ndarray:
        """The fitted candidates' scores, as (candidate, row, class)."""

    @abstractmethod
    def profile(self, features: Any) -> np.ndarray:
        """(row, a few hundred features at most), to tell a new scan that is unlike the training."""


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Undoes `prefixed`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
