"""The steps of a leakage task, and the settings of the model that it saves."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from retinaflow.framework.spec import Cost, Source
from retinaflow.framework.steps import Analysis, Evaluation, Predictor, TaskSize
from retinaflow.study.settings import Strict

if TYPE_CHECKING:
    import pandas as pd

    from retinaflow.framework.features import FeatureShards
    from retinaflow.framework.task import Evaluator, Tables, TaskData
    from retinaflow.io.bundles import Details
    from retinaflow.learn.candidates import Arrays
    from retinaflow.study.samples import Flag

Severity = Annotated[float, Field(gt=0, lt=1)]
PARTS = 8  # the jobs among which further scores are shared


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


class FurtherScores(Analysis):
    """The paper's protocol and the accuracy by rounds, for one in `PARTS` of the patients."""

    sequences: Source
    boosting: Boosting
    outline: Outline
    part: int

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.sequences,)

    def cost(self, size: TaskSize) -> Cost:
        return Cost(3 + 0.5 * size.rows / PARTS, 800 + size.rows)

    def run(self, task: "TaskData") -> "Tables":
        from retinaflow.methods.fa_leakage.published import further_scores

        return further_scores(task, self)


class LesionEvaluation(Evaluation):
    sequences: Source
    boosting: Boosting
    outline: Outline

    adds_findings = True

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.sequences,)

    def cost(self, size: TaskSize) -> Cost:
        return Cost(0.3 * size.repeats * size.rows + 5, 800 + size.rows)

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
