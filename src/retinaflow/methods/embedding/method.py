"""The settings of embedding, and the extractor and candidates that they ask for."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from retinaflow.framework.choices import ClassifierChoice, by_name, chosen_classifiers
from retinaflow.framework.method import Method
from retinaflow.framework.modality import Modality
from retinaflow.framework.searches import ClassifierSearch, FeatureSet
from retinaflow.framework.steps import Procedure
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.methods.embedding.extractors import MODALITIES, RECIPE, ModalityName, PatchFeatures
from retinaflow.methods.embedding.steps import Evidence
from retinaflow.methods.embedding.weights import PINNED_SHA256, fetch_weights, sha256_of
from retinaflow.study.cohort import Study
from retinaflow.study.settings import StudySettings
from retinaflow.study.tasks import Task

if TYPE_CHECKING:
    from retinaflow.report.results import Reporter

# There are far more features than eyes, so the penalty is strong.
LINEAR = Classifier(kind="logistic_regression", C=0.01)


def _existing(path: str) -> str:
    if not Path(path).is_file():
        raise ValueError(f"there is no file {path}")
    return path


class Settings(StudySettings):
    modality: ModalityName
    weights: Annotated[str, AfterValidator(_existing)] | None = None
    most_bscans: int = Field(25, ge=1, le=1000)
    classifiers: ClassifierChoice = by_name(LINEAR.kind)


class Embedding(Method[Settings]):
    title = "Pretrained features"
    settings_type = Settings
    modality = MODALITIES["bscan"]  # whose rows have the most cells

    def __init__(self, study: Study[Settings]) -> None:
        super().__init__(study)
        self.modality = self.modality_for(self.settings)

    @classmethod
    def modality_for(cls, settings: Settings) -> Modality:
        return MODALITIES[settings.modality]

    @cached_property
    def weights_sha256(self) -> str:
        return sha256_of(Path(self.settings.weights)) if self.settings.weights else PINNED_SHA256

    def fetch(self) -> None:
        file = Path(self.settings.weights) if self.settings.weights else None
        fetch_weights(self.weights_sha256, file)

    def extractors(self) -> list[PatchFeatures]:
        keys = self.settings.model_dump(include={"modality", "most_bscans"})
        return [PatchFeatures(weights_sha256=self.weights_sha256, **keys)]

    def procedure(self, task: Task) -> Procedure:
        [source] = self.tables(*self.extractors())
        search = ClassifierSearch(
            name=RECIPE,
            sets=(FeatureSet(name=RECIPE, sources=(source,)),),
            classifiers=chosen_classifiers(self.settings.classifiers, LINEAR),
        )
        linear = next((each for each in search.classifiers if each.kind == LINEAR.kind), LINEAR)
        return Procedure([search], [Evidence(source=source, classifier=linear)])

    def reporter(self) -> "Reporter":
        from retinaflow.methods.embedding.reporting import EmbeddingReporter

        return EmbeddingReporter(self)
