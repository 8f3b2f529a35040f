"""The sets of features that candidates read, and the steps of the paper's protocol."""

from typing import TYPE_CHECKING

from retinaflow.framework.searches import FeatureSet, fit_seconds
from retinaflow.framework.spec import Cost, Source
from retinaflow.framework.steps import Analysis, Evaluation, TaskSize
from retinaflow.learn.classifiers.catalogue import Classifier

if TYPE_CHECKING:
    import pandas as pd

    from retinaflow.framework.task import Evaluator, Tables, TaskData

TYPICAL_BANDS = 3
PAPER_FEATURES = 19


class RegionFeatureSet(FeatureSet):
    """A row is a region, with its bands side by side."""

    extended: bool

    def select(self, table: "pd.DataFrame") -> "pd.DataFrame":
        from retinaflow.measure.fundus.region_features import FEATURES, PROFILE
        from retinaflow.methods.fundus_roi.columns import of_all_bands

        return of_all_bands(table, FEATURES + PROFILE if self.extended else FEATURES)


class OnBandRows(Analysis):
    """As in the paper, each band of each region is a row."""

    regions: Source
    classifiers: tuple[Classifier, ...]
    max_rows: int

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.regions,)

    @property
    def fits(self) -> int:
        """Of each classifier."""
        return 1

    def cost(self, size: TaskSize) -> Cost:
        rows = min(TYPICAL_BANDS * size.rows, self.max_rows)
        once = sum(fit_seconds(each, rows, PAPER_FEATURES) for each in self.classifiers)
        return Cost(self.fits * once, size.rows / 100)


class RandomSplits(OnBandRows):
    """Some of the paper's repeats."""

    train_percent: tuple[int, ...]  # the largest first
    repeats: tuple[int, ...]

    @property
    def fits(self) -> int:
        return len(self.repeats) * (len(self.train_percent) + 2)

    def run(self, task: "TaskData") -> "Tables":
        from retinaflow.methods.fundus_roi.published import random_splits

        return random_splits(task, self)


class ForestInspection(OnBandRows):
    name: str = "forest"

    def run(self, task: "TaskData") -> "Tables":
        from retinaflow.methods.fundus_roi.published import inspect_forest

        return inspect_forest(task, self)


class RegionEvaluation(Evaluation):
    def evaluator(self) -> "Evaluator":
        from retinaflow.methods.fundus_roi.evaluation import RegionEvaluator

        return RegionEvaluator()
