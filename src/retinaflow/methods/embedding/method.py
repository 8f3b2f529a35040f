"""The settings of embedding, and the extractor and candidates that they ask for."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from retinaflow.errors import Problem
from retinaflow.framework.choices import ClassifierChoice, by_name, chosen_classifiers
from retinaflow.framework.method import Method
from retinaflow.framework.modality import Modality
from retinaflow.framework.searches import ClassifierSearch, FeatureSet
from retinaflow.framework.steps import Procedure
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.methods.embedding.extractors import MODALITIES, RECIPE, ModalityName, PatchFeatures
from retinaflow.methods.embedding.steps import Evidence
from retinaflow.methods.embedding.timm_extractor import TIMM_NAME, TimmPatchFeatures, missing_extra
from retinaflow.methods.embedding.weights import NETWORK, PINNED_SHA256, sha256_of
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
    network: Annotated[str, Field(pattern=TIMM_NAME)] | None = None
    gpu: bool = False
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
        """Empty for those that timm names: their digest is not known before they are fetched."""
        if self.settings.weights:
            return sha256_of(Path(self.settings.weights))
        return PINNED_SHA256 if self.settings.network in (None, NETWORK) else ""

    @property
    def uses_timm(self) -> bool:
        return bool(self.settings.network) or self.settings.gpu

    def problems(self) -> Iterable[Problem]:
        return missing_extra(f"study {self.study.name}") if self.uses_timm else ()

    def fetch(self) -> None:
        [extractor] = self.extractors()
        extractor.fetch(Path(self.settings.weights) if self.settings.weights else None)

    def extractors(self) -> list[PatchFeatures]:
        settings = self.settings
        keys = settings.model_dump(include={"modality", "most_bscans"})
        keys["weights_sha256"] = self.weights_sha256
        if self.uses_timm:
            return [
                TimmPatchFeatures(network=settings.network or NETWORK, gpu=settings.gpu, **keys)
            ]
        return [PatchFeatures(**keys)]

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
