"""The evaluation of a fused task, and its saved model."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from retinaflow.framework.finders import ValuePredictor
from retinaflow.framework.spec import Cost, Source, Spec
from retinaflow.framework.steps import Evaluation, Predictor, TaskSize

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from retinaflow.framework.features import FeatureShards
    from retinaflow.framework.task import Evaluator
    from retinaflow.io.bundles import Details
    from retinaflow.learn.candidates import Arrays


class SourceSelection(Spec):
    """How a source chooses among its own candidates. Its searches are named STUDY.SEARCH."""

    study: str
    evaluation: Evaluation
    top: int | None = None


class FusionEvaluation(Evaluation):
    selections: tuple[SourceSelection, ...]

    def evaluator(self) -> "Evaluator":
        from retinaflow.methods.fusion.evaluation import FusionEvaluator

        return FusionEvaluator(self.selections)

    def cost(self, size: TaskSize) -> Cost:
        return Cost(5 + size.fits * len(self.selections) * size.rows / 2000)


class FusedPredictor(Predictor):
    """The models of the sources that earned a weight."""

    classes: list[str]
    models: list[tuple[str, Predictor]]  # with their studies
    finders: tuple[ValuePredictor, ...] = ()  # which give some of them their features

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(source for _, model in self.models for source in model.sources)

    def predict(
        self,
        arrays: "Arrays",
        features: "FeatureShards",
        details: "Mapping[str, Details]",
        rows: "pd.DataFrame",
    ) -> "pd.DataFrame":
        from retinaflow.methods.fusion.evaluation import predict_fused

        return predict_fused(self, arrays, features, rows)

    def find_features(
        self, arrays: "Arrays", details: "Mapping[str, Details]", rows: "pd.DataFrame", folder: Path
    ) -> list[Path]:
        from retinaflow.methods.fusion.evaluation import write_found

        return [write_found(finder, arrays, details, rows, folder) for finder in self.finders]

    def profile(self, features: "FeatureShards", rows: "pd.DataFrame") -> "np.ndarray":
        import numpy as np

        return np.hstack([model.profile(features, rows) for _, model in self.models])

    def with_truth(self, predictions: "pd.DataFrame") -> "pd.DataFrame":
        return self.models[0][1].with_truth(predictions)

    def score(self, predictions: "pd.DataFrame") -> "pd.DataFrame":
        return self.models[0][1].score(predictions)
