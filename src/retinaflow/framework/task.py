"""A task as its jobs see it, and what evaluating one must give."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from retinaflow.framework.features import FeatureShards
from retinaflow.framework.steps import Predictor, Scoring, Search, Unit
from retinaflow.io.bundle import Bundle
from retinaflow.io.bundles import Bundles, Details, details_by_recipe
from retinaflow.learn.candidates import Arrays
from retinaflow.learn.splits import Design
from retinaflow.study.samples import Sample
from retinaflow.study.tasks import unit_of

if TYPE_CHECKING:
    from retinaflow.framework.learners import Learner

Tables = dict[str, pd.DataFrame]
Saved = Mapping[str, pd.DataFrame | np.ndarray]


class TaskFiles(NamedTuple):
    """What earlier jobs made for a task."""

    folds: str
    shards: Sequence[str]
    details: Sequence[str] = ()
    searches: Sequence[str] = ()
    analyses: Sequence[str] = ()
    finders: Sequence[str] = ()  # the models of a fusion's sources that have a task of their own


class TaskData:
    """`rows` has sample, region (if any), patient, eye, group, label and y, in a fixed order.

    `group` numbers the patients, those who share a picture counting as one.
    """

    def __init__(self, files: TaskFiles, searches: Sequence[Search], scoring: Scoring) -> None:
        self.files, self.searches, self.scoring = files, searches, scoring
        folds = Bundle(files.folds)
        self.rows: pd.DataFrame = folds["rows"]
        self.classes: list[str] = folds["classes"]
        self.design = Design(folds["roles"], folds["repeats"])
        self.design_options = folds["options"]  # the keywords of `nested_design`
        self.seed: int = self.design_options["seed"]
        self.y: np.ndarray = self.rows["y"].to_numpy(copy=True)
        self.groups: np.ndarray = self.rows["group"].to_numpy(copy=True)
        self.units = unit_numbers(self.rows, scoring.unit)
        self.features = FeatureShards(files.shards)

    @cached_property
    def related(self) -> pd.DataFrame:
        """Sample and group of those patients' samples outside the task, if it `gives_values`."""
        return Bundle(self.files.folds)["related"]

    @cached_property
    def details(self) -> dict[str, Details]:
        """By recipe."""
        return details_by_recipe(self.files.details)

    @cached_property
    def analyses(self) -> Bundles:
        return Bundles(self.files.analyses)

    def learner(self, search: Search) -> "Learner":
        return search.learner(self.features, self.rows, self.seed)


def unit_numbers(rows: pd.DataFrame, unit: Unit) -> np.ndarray:
    """Numbers the rows, alike for those whose probabilities are averaged before scoring."""
    if unit == "sample":
        return np.arange(len(rows))
    named = rows[["sample", "patient", "eye"]].itertuples(index=False)
    keys = [unit_of(Sample(name, (), patient, eye=eye), unit) for name, patient, eye in named]
    return pd.factorize(pd.Series(keys))[0]


@dataclass(frozen=True)
class Context:
    """What is known of each sample besides its pixels, in tables indexed by sample."""

    covariates: pd.DataFrame  # as text
    acquisition: pd.DataFrame  # image size, shape, compression and format; site, device


@dataclass(frozen=True)
class Outcome:
    metrics: pd.DataFrame  # protocol, metric, value, low, high
    predictions: pd.DataFrame
    leaderboard: pd.DataFrame
    predictor: Predictor  # the final model, with its arrays
    arrays: Arrays
    details: dict[str, object] = field(default_factory=dict)  # tables, arrays and JSON to report
    # What the models found in the study's samples, if the step `adds_findings`.
    flags: pd.DataFrame | None = None  # rows of qc.csv
    masks: Iterable[pd.DataFrame] = ()  # rows of masks/, in parts that each fit in memory
    values: pd.DataFrame | None = None  # columns of measurements.csv, indexed by sample


class Evaluator(ABC):
    @abstractmethod
    def evaluate(self, task: TaskData, context: Context) -> Outcome:
        """Validate the task, and fit its final model."""


def metric_table(protocol: str, metrics: Mapping[str, Iterable[object]]) -> pd.DataFrame:
    """Rows of metrics.csv from (value, low, high) by metric."""
    rows = [(protocol, name, *list(estimate)[:3]) for name, estimate in metrics.items()]
    return pd.DataFrame(rows, columns=["protocol", "metric", "value", "low", "high"])
