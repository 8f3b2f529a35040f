"""The steps of a task, and the settings of the model that it saves.

`PixelFits` fit every classifier, and `RuleTrials` try every rule on held-out tracings. `Outlining`
chooses each fold's rule and outlines the samples. The evaluation only gathers what they found.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pydantic import Field

from retinaflow.errors import InputError, Problem
from retinaflow.framework.extractor import Scale
from retinaflow.framework.finders import ValuePredictor
from retinaflow.framework.spec import Cost, Source
from retinaflow.framework.steps import Evaluation, SharedAnalysis, Step, TaskSize

if TYPE_CHECKING:
    import pandas as pd

    from retinaflow.framework.features import FeatureShards
    from retinaflow.framework.task import Evaluator, Saved, TaskData
    from retinaflow.io.bundles import Details
    from retinaflow.learn.candidates import Arrays
    from retinaflow.study.samples import Flag

SECONDS_A_FIT = 0.5
EXAMPLES_MB = 250


class OnPlanes(Step):
    planes: Source

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.planes,)


class PlanesAnalysis(OnPlanes, SharedAnalysis):
    estimate: Cost

    def whole_cost(self, size: TaskSize) -> Cost:
        return self.estimate


class PixelFits(PlanesAnalysis):
    def run(self, task: "TaskData") -> "Saved":
        from retinaflow.methods.lesion_finder.training import run_fits

        return run_fits(task, self)


class RuleTrials(PlanesAnalysis):
    def run(self, task: "TaskData") -> "Saved":
        from retinaflow.methods.lesion_finder.outlining import run_trials

        return run_trials(task, self)


class LearningCurve(PlanesAnalysis):
    def run(self, task: "TaskData") -> "Saved":
        from retinaflow.methods.lesion_finder.training import run_learning_curve

        return run_learning_curve(task, self)


class Outlining(PlanesAnalysis):
    def run(self, task: "TaskData") -> "Saved":
        from retinaflow.methods.lesion_finder.outlining import run_outlining

        return run_outlining(task, self)


class OutlineEvaluation(Evaluation, OnPlanes):
    adds_findings = True

    def evaluator(self) -> "Evaluator":
        from retinaflow.methods.lesion_finder.evaluation import OutlineEvaluator

        return OutlineEvaluator(self)


class OutlinePredictor(ValuePredictor):
    planes: Source
    bands: int
    threshold: float = Field(gt=0, lt=1)
    smallest: int
    is_poor: bool  # whether its outlines were too far from the tracings to measure anything by

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.planes,)

    def predict(
        self,
        arrays: "Arrays",
        features: "FeatureShards",
        details: "Mapping[str, Details]",
        rows: "pd.DataFrame",
    ) -> "pd.DataFrame":
        from retinaflow.methods.lesion_finder.evaluation import predict_outlines

        return predict_outlines(self, arrays, details[self.planes.recipe], rows)

    def as_features(self, values: "pd.DataFrame") -> "tuple[pd.DataFrame, dict[str, Scale]]":
        from retinaflow.methods.lesion_finder.totals import POOREST_DICE, lesion_features

        if self.is_poor:
            what = f"its outlines have a Dice under {POOREST_DICE}, so a fusion has no areas to use"
            remedy = "Check its masks, trace more patients, or remove it from `sources`"
            raise InputError(Problem(self.planes.study, what, remedy))
        return lesion_features(values)

    def flags(self, predictions: "pd.DataFrame") -> "list[Flag]":
        from retinaflow.methods.lesion_finder.totals import doubt_flags

        return doubt_flags(predictions)

    def with_truth(self, predictions: "pd.DataFrame") -> "pd.DataFrame":
        return predictions[predictions.reindex(columns=["traced_px"])["traced_px"].notna()]

    def score(self, predictions: "pd.DataFrame") -> "pd.DataFrame":
        from retinaflow.methods.lesion_finder.scores import outline_metrics

        return outline_metrics("external", predictions)
