"""A task as its jobs see it, and what evaluating one must give."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.io.bundle import Bundle
from retinaflow.io.shards import Shards
from retinaflow.learn.candidates import Arrays
from retinaflow.learn.splits import Design
from retinaflow.methods.work import TaskFiles


class TaskData:
    """`rows` has sample, region (if any), patient, eye, group, label and y, in a fixed order.

    `group` numbers the patients, those who share a picture counting as one.
    """

    def __init__(self, files: TaskFiles) -> None:
        self.files, self.seed, self.classes = files, files.seed, files.classes
        split = Bundle(files.split)
        self.rows: pd.DataFrame = split["rows"]
        self.design = Design(split["roles"], split["repeats"])
        self.design_options: dict[str, Any] = split["options"]
        self.y: np.ndarray = self.rows["y"].to_numpy(copy=True)
        self.groups: np.ndarray = self.rows["group"].to_numpy(copy=True)
        self.shards = {recipe: Shards(paths) for recipe, paths in files.shards.items()}

    @cached_property
    def analyses(self) -> Shards:
        """The tables of the task's analyses; those of one name are stacked."""
        return Shards(self.files.analyses)

    @cached_property
    def units(self) -> np.ndarray:
        """Numbers the rows whose probabilities are averaged before scoring."""
        if not self.files.units:
            return np.arange(len(self.rows))
        return self.rows["sample"].map(self.files.units).to_numpy()


@dataclass(frozen=True)
class Fitted:
    """A final model: the recipes that it reads, JSON settings and arrays. It holds no ids."""

    recipes: list[str]
    settings: dict[str, Any]
    arrays: Arrays


@dataclass(frozen=True)
class Evaluation:
    metrics: pd.DataFrame  # protocol, metric, value, low, high
    predictions: pd.DataFrame
    leaderboard: pd.DataFrame
    fitted: Fitted
    details: dict[str, Any] = field(default_factory=dict)  # tables, arrays and JSON for the report


@dataclass(frozen=True)
class Context:
    """What is known of each sample besides its pixels, in tables indexed by sample."""

    covariates: pd.DataFrame  # as text
    acquisition: pd.DataFrame  # image size, shape, compression and format; site, device


class Evaluator(ABC):
    """Validates a task, fits its final model, and uses that model on new rows."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings

    @abstractmethod
    def evaluate(self, task: TaskData, context: Context) -> Evaluation: ...

    @abstractmethod
    def predict(
        self, fitted: Fitted, grid: str, shards: Mapping[str, Shards], rows: pd.DataFrame
    ) -> pd.DataFrame:
        """Columns to add to `rows`. One named `unusual` marks features far from the training's.

        `rows` has sample, region (if any), patient, label (a class, or empty), group and unit.
        """

    @abstractmethod
    def score(self, fitted: Fitted, predictions: pd.DataFrame) -> pd.DataFrame | None:
        """Metrics of protocol `external` from rows and their predictions; None without a truth."""


def metric_table(protocol: str, metrics: Mapping[str, Iterable[Any]]) -> pd.DataFrame:
    """Rows of metrics.csv from (value, low, high) by metric."""
    rows = [(protocol, name, *list(estimate)[:3]) for name, estimate in metrics.items()]
    return pd.DataFrame(rows, columns=["protocol", "metric", "value", "low", "high"])
