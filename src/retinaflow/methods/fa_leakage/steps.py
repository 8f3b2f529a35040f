"""The steps of a leakage task, and the settings of the model that it saves."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from retinaflow.framework.spec import Cost, Source
from retinaflow.framework.steps import Evaluation, Predictor, SharedAnalysis, Step, TaskSize
from retinaflow.study.settings import Strict

if TYPE_CHECKING:
    import pandas as pd

    from retinaflow.framework.features import FeatureShards
    from retinaflow.framework.task import Evaluator, Saved, Tables, TaskData
    from retinaflow.io.bundles import Details
    from retinaflow.learn.candidates import Arrays
    from retinaflow.study.samples import Flag

Severity = Annotated[float, Field(gt=0, lt=1)]
SECONDS_A_FIT, SECONDS_AN_OUTLINE = 0.15, 0.15
CURVE_SEQUENCES = 20  # on which every number of rounds is tried


class Boosting(Strict):
    rounds: int = Field(8, ge=1, le=13)
    smoothing: float = Field(0.1, gt=0, le=1)
    look_alikes: bool = True


class Outline(Strict):
    lesion_seed: Severity = 0.9
    background_seed: Severity = 0.1
    min_seed_px: int = Field(40, ge=1)
    beta: float = Field(90, gt=0, le=10_000)

    @model_validator(mode="after")
    def _seeds_apart(self) -> Self:
        if not self.background_seed < 0.5 <= self.lesion_seed:
            raise ValueError("background_seed must be under 0.5, and lesion_seed 0.5 or more")
        return self


class OnSequences(Step):
    sequences: Source
    boosting: Boosting
    outline: Outline

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.sequences,)


def _cost(size: TaskSize, fits: int, outlines: int) -> Cost:
    return Cost(SECONDS_A_FIT * fits + SECONDS_AN_OUTLINE * outlines, 800 + size.rows)


class LesionFits(OnSequences, SharedAnalysis):
    name: str = "fits"

    def whole_cost(self, size: TaskSize) -> Cost:
        return _cost(size, fits=min(size.folds, size.rows) * size.repeats + 1, outlines=0)

    def run(self, task: "TaskData") -> "Saved":
        from retinaflow.methods.fa_leakage.outlining import run_fits

        return run_fits(task, self)


class LesionOutlines(OnSequences, SharedAnalysis):
    name: str = "outlines"
    after: tuple[str, ...] = ("fits",)
    samples: int  # of the study, whether or not they are traced

    def whole_cost(self, size: TaskSize) -> Cost:
        return _cost(size, fits=0, outlines=self.samples + size.rows * (size.repeats - 1))

    def run(self, task: "TaskData") -> "Saved":
        from retinaflow.methods.fa_leakage.outlining import run_outlining

        return run_outlining(task, self)


class FurtherScores(OnSequences, SharedAnalysis):
    """The paper's protocol, and the accuracy by rounds."""

    name: str = "scores"

    def whole_cost(self, size: TaskSize) -> Cost:
        curve = min(size.rows, CURVE_SEQUENCES)
        return _cost(size, fits=size.rows + curve, outlines=size.rows + 3 * curve)

    def run(self, task: "TaskData") -> "Tables":
        from retinaflow.methods.fa_leakage.published import further_scores

        return further_scores(task, self)


class LesionEvaluation(OnSequences, Evaluation):
    name: str = "evaluate"

    adds_findings = True

    def evaluator(self) -> "Evaluator":
        from retinaflow.methods.fa_leakage.evaluation import LesionEvaluator

        return LesionEvaluator(self)


class LesionPredictor(Predictor):
    sequences: Source
    outline: Outline
    late_brightness: float | None

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.sequences,)

    def predict(
        self,
        arrays: "Arrays",
        features: "FeatureShards",
        details: "Mapping[str, Details]",
        rows: "pd.DataFrame",
    ) -> "pd.DataFrame":
        from retinaflow.methods.fa_leakage.evaluation import predict_lesions
        from retinaflow.methods.fa_leakage.model import LesionModel, Sequences

        sequences = Sequences(details[self.sequences.recipe])
        model = LesionModel(arrays, self.outline, self.late_brightness)
        return predict_lesions(model, sequences, rows)

    def flags(self, predictions: "pd.DataFrame") -> "list[Flag]":
        from retinaflow.methods.fa_leakage.model import doubt_flags

        return doubt_flags(predictions)

    def with_truth(self, predictions: "pd.DataFrame") -> "pd.DataFrame":
        return predictions[predictions["traced_px"].notna()]

    def score(self, predictions: "pd.DataFrame") -> "pd.DataFrame":
        from retinaflow.methods.fa_leakage.evaluation import lesion_metrics

        return lesion_metrics("external", predictions)
