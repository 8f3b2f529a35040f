"""The settings of oct_layers, and the extractor and candidates that they ask for."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from retinaflow.errors import Problem
from retinaflow.framework.axial_length import length_problems
from retinaflow.framework.choices import ClassifierChoice, by_name, chosen_classifiers
from retinaflow.framework.method import Method
from retinaflow.framework.searches import ClassifierSearch
from retinaflow.framework.steps import Procedure
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.measure.oct.spacing import PLAUSIBLE_UM
from retinaflow.methods.oct_layers.extractors import Curviness, LayerFeatures, LayerVolumes
from retinaflow.methods.oct_layers.names import FEATURES, SKEWED
from retinaflow.methods.oct_layers.steps import LayerEvaluation, LayerFeatureSet, RepeatedFolds
from retinaflow.study.samples import Sample
from retinaflow.study.settings import OneOrMore, Strict, StudySettings
from retinaflow.study.tasks import Task

if TYPE_CHECKING:
    from retinaflow.framework.view import Picture, View
    from retinaflow.report.results import Reporter

AXIAL, LATERAL, BETWEEN = PLAUSIBLE_UM
PAPER_CLASSIFIERS = by_name(
    "logistic_regression", "linear_svm", "rbf_svm", "adaboost",
    "naive_bayes", "regression_tree", "decision_tree", "random_forest",
)  # fmt: skip


class Published(Strict):
    folds: int = Field(default=15, ge=2, le=50)
    repeats: int = Field(default=10, ge=1, le=100)


class Settings(StudySettings):
    axial_um: float | None = Field(None, ge=AXIAL[0], le=AXIAL[1])
    lateral_um: float | None = Field(None, ge=LATERAL[0], le=LATERAL[1])
    bscan_um: float | None = Field(None, ge=BETWEEN[0], le=BETWEEN[1])
    first_bscan: Literal["superior", "inferior"] = "superior"
    curviness: Curviness = Curviness()
    drusen_ratio: float = Field(1.3, ge=0, le=10)
    classifiers: ClassifierChoice = PAPER_CLASSIFIERS
    trees: int = Field(100, ge=10, le=2000)
    kernel_scales: OneOrMore[Annotated[float, Field(gt=0)]] = Field([0.5, 1, 2, 4], max_length=20)
    published: Published = Published()


class OctLayers(Method[Settings]):
    title = "OCT layers"
    paper = (
        "Classification of healthy and diseased retina using SD-OCT imaging and Random Forest "
        "algorithm"
    )
    settings_type = Settings
    modality = LayerVolumes()

    def extractors(self) -> list[LayerFeatures]:
        # The study's keys have the names of the extractor's settings.
        return [LayerFeatures(**self.settings.model_dump(include=set(LayerFeatures.model_fields)))]

    def problems(self) -> Iterable[Problem]:
        return length_problems(self.study.samples)

    def procedure(self, task: Task) -> Procedure:
        searches = [self._search(name) for name in sorted(set(self.settings.features))]
        paper = RepeatedFolds(search=self._search("paper"), **dict(self.settings.published))
        return Procedure(searches, [paper], LayerEvaluation())

    def _search(self, name: str) -> ClassifierSearch:
        features = LayerFeatureSet(
            name=name,
            sources=self.tables(*self.extractors()),
            columns=tuple(FEATURES[name]),
            roots=tuple(SKEWED) if name == "extended" else (),
            tags={"features": name},
        )
        classifiers = chosen_classifiers(
            self.settings.classifiers,
            Classifier(kind="random_forest", trees=self.settings.trees, tune_features=()),
            Classifier(kind="rbf_svm", grid={"scale": sorted(set(self.settings.kernel_scales))}),
        )
        return ClassifierSearch(name=name, sets=(features,), classifiers=classifiers)

    def annotated(
        self, sample: Sample, pictures: "dict[str, Picture]", last_run: Path | None
    ) -> "View":
        from retinaflow.methods.oct_layers.view import annotated

        return annotated(sample, pictures, *self.extractors())

    def reporter(self) -> "Reporter":
        from retinaflow.methods.oct_layers.reporting import LayerReporter

        return LayerReporter(self)
