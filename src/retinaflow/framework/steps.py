"""The steps of a task: searches over candidates, analyses beside them, and the evaluation."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Self, TypeVar

from retinaflow.framework.spec import Cost, Source, Spec

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from retinaflow.framework.features import FeatureShards
    from retinaflow.framework.learners import Learner
    from retinaflow.framework.task import Evaluator, Saved, Tables, TaskData
    from retinaflow.io.bundles import Details
    from retinaflow.learn.candidates import Arrays
    from retinaflow.study.samples import Flag


Item = TypeVar("Item")
Unit = Literal["sample", "eye", "patient"]

LONGEST_SECONDS = 60  # of a job that shares out an analysis


class TaskSize(NamedTuple):
    """What the cost of a step depends on."""

    rows: int
    classes: int
    folds: int
    repeats: int
    widths: Mapping[Source, int]  # of the feature tables

    @property
    def fits(self) -> float:
        """Of each candidate in a search. Training without folds i and j serves both."""
        return self.repeats * self.folds * (self.folds + 1) / 2


class Scoring(NamedTuple):
    """A task's rules for turning candidates' scores into decisions."""

    unit: Unit = "sample"
    threshold: tuple[str, float] = ("youden", 0.0)
    top: int | None = None  # how many candidates to average, if not the best tenth
    ordered: bool = False  # whether the classes are grades


class Step(Spec):
    """The work of one job. Its fields are all that it may depend on, besides the task's rows."""

    name: str

    @property
    def sources(self) -> tuple[Source, ...]:
        """The feature tables that it reads, with the details that were measured beside them."""
        return ()

    @property
    def files(self) -> tuple[str, ...]:
        """Other files that it reads, such as a network's weights."""
        return ()

    def cost(self, size: TaskSize) -> Cost:
        return Cost(5)


class Search(Step):
    """Some of a task's candidates. A saved model keeps the searches that its members came from."""

    @abstractmethod
    def learner(self, features: "FeatureShards", rows: "pd.DataFrame", seed: int) -> "Learner":
        """The candidates, with the features of `rows` loaded."""

    def parts(self, size: TaskSize) -> "Sequence[Search]":
        """The same candidates, in jobs of a sensible length."""
        return [self]


class Analysis(Step):
    """Work beside the searches, such as a paper's own protocol."""

    after: tuple[str, ...] = ()  # the analyses whose results it needs, which are listed before it

    after_search: ClassVar[bool] = False  # whether it needs the searches' results

    @abstractmethod
    def run(self, task: "TaskData") -> "Saved":
        """Results by name, for the evaluation and the report. Several jobs' tables are stacked."""

    def in_parts(self, size: TaskSize) -> "Sequence[Analysis]":
        """The same work, in jobs of a sensible length."""
        return [self]


class SharedAnalysis(Analysis):
    """Work that several jobs share out. The result does not depend on their number."""

    part: int = 0
    parts: int = 1

    @abstractmethod
    def whole_cost(self, size: TaskSize) -> Cost:
        """Of all parts together."""

    def cost(self, size: TaskSize) -> Cost:
        seconds, memory_mb = self.whole_cost(size)
        return Cost(seconds / self.parts, memory_mb)

    def in_parts(self, size: TaskSize) -> list[Self]:
        # Both the jobs' number and their length grow with the work.
        seconds = self.whole_cost(size).seconds
        parts = ceil(max(2 * sqrt(seconds), seconds / LONGEST_SECONDS, 1))
        cuts = ({"name": f"{self.name}-{n + 1}", "part": n, "parts": parts} for n in range(parts))
        return [self.model_copy(update=cut) for cut in cuts]

    def share(self, work: Iterable[Item]) -> list[Item]:
        return list(work)[self.part :: self.parts]


class Evaluation(Step):
    """The fan-in of a task. This one chooses among the searches' candidates and averages them."""

    name: str = "evaluate"

    # Whether its `Outcome` has flags and masks. The study's qc.csv and masks/ then wait for it.
    adds_findings: ClassVar[bool] = False

    def evaluator(self) -> "Evaluator":
        from retinaflow.framework.classification import Classification

        return Classification()


class Permutations(Analysis):
    """The whole selection again, on labels that are dealt out at random among the patients."""

    evaluation: Evaluation
    draws: tuple[int, ...]

    after_search = True

    def run(self, task: "TaskData") -> "Tables":
        from retinaflow.framework.permutations import permuted_aucs

        return {"permutations": permuted_aucs(task, self.evaluation.evaluator(), self.draws)}


@dataclass(frozen=True)
class Procedure:
    """How a method answers one task."""

    searches: Sequence[Search] = ()
    analyses: Sequence[Analysis] = ()
    evaluation: Evaluation = Evaluation()  # noqa: RUF009 (it is frozen)
    final_folds: int | None = None  # of the leaderboard, if not the study's


class Predictor(Spec):
    """The settings of a final model. With its arrays, they are all that it needs. No ids."""

    @property
    @abstractmethod
    def sources(self) -> tuple[Source, ...]: ...

    @abstractmethod
    def predict(
        self,
        arrays: "Arrays",
        features: "FeatureShards",
        details: "Mapping[str, Details]",
        rows: "pd.DataFrame",
    ) -> "pd.DataFrame":
        """Columns to add to `rows`. One named `unusual` marks features far from the training's.

        One named `masks` holds each sample's rows of masks/, as a table in a cell.
        `rows` has sample, region (if any), patient, label (a class, or empty), group and unit.
        """

    def find_features(
        self, arrays: "Arrays", details: "Mapping[str, Details]", rows: "pd.DataFrame", folder: Path
    ) -> list[Path]:
        """Shards of the features that no extractor gives but the model itself, in `folder`."""
        return []

    def flags(self, predictions: "pd.DataFrame") -> "list[Flag]":
        """The rows of qc.csv that the predictions themselves call for."""
        return []

    def profile(self, features: "FeatureShards", rows: "pd.DataFrame") -> "np.ndarray":
        """A summary (row, feature), by which to tell a sheet from another source. May be empty."""
        return rows[[]].to_numpy(float)

    @abstractmethod
    def with_truth(self, predictions: "pd.DataFrame") -> "pd.DataFrame":
        """Those of the rows and their predictions that can be scored."""

    @abstractmethod
    def score(self, predictions: "pd.DataFrame") -> "pd.DataFrame":
        """The metrics of the protocol `external`, on rows with a truth, and any `fold`."""
