"""The settings of lesion_finder, and the work that they ask for."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from retinaflow.errors import Problem
from retinaflow.framework.axial_length import length_problems
from retinaflow.framework.finders import FOUND
from retinaflow.framework.method import Method
from retinaflow.framework.modality import Modality
from retinaflow.framework.searches import ClassifierSearch, FeatureSet
from retinaflow.framework.spec import Cost, Source
from retinaflow.framework.steps import Analysis, Procedure
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.measure.oct.spacing import PLAUSIBLE_UM, Spacing
from retinaflow.methods.lesion_finder import steps
from retinaflow.methods.lesion_finder.extractors import (
    LESION,
    MODALITIES,
    ModalityName,
    PixelPlanes,
)
from retinaflow.methods.lesion_finder.steps import PlanesAnalysis
from retinaflow.study.cohort import Study
from retinaflow.study.samples import Sample
from retinaflow.study.settings import StudySettings, Validation
from retinaflow.study.tasks import OwnTask, Task

if TYPE_CHECKING:
    from retinaflow.framework.view import Picture, View
    from retinaflow.report.results import Reporter

AXIAL, LATERAL, BETWEEN = PLAUSIBLE_UM
CURVE_FITS = 6  # for each outer fold, as a rule


class FewFolds(Validation):
    folds: int = Field(5, ge=3, le=20)  # the fits grow as its square


class Settings(StudySettings):
    modality: ModalityName
    validation: FewFolds = FewFolds()
    width: int = Field(1024, ge=128, le=1536)
    axial_um: float | None = Field(None, ge=AXIAL[0], le=AXIAL[1])
    lateral_um: float | None = Field(None, ge=LATERAL[0], le=LATERAL[1])
    bscan_um: float | None = Field(None, ge=BETWEEN[0], le=BETWEEN[1])

    @model_validator(mode="after")
    def _usable(self) -> Self:
        foreign = {"width"} if self.modality == "bscan" else set(Spacing._fields)
        if unused := sorted(self.model_fields_set & {"features", *foreign}):
            raise ValueError(f"{unused[0]} means nothing with modality: {self.modality}")
        thresholds = any("threshold" in t.model_fields_set for t in (self.tasks or {}).values())
        if self.validation.permutations or self.selection.top or thresholds:
            raise ValueError("lesion_finder has no permutations, selection or threshold")
        return self


class LesionFinder(Method[Settings]):
    title = "Lesion finder"
    settings_type = Settings
    modality = MODALITIES["bscan"]  # whose rows have the most cells
    own_task = OwnTask(LESION, "mask", gives_values=True)
    corrects_last_run = True

    def __init__(self, study: Study[Settings]) -> None:
        super().__init__(study)
        self.modality = self.modality_for(self.settings)

    @classmethod
    def modality_for(cls, settings: Settings) -> Modality:
        return MODALITIES[settings.modality]

    def extractors(self) -> list[PixelPlanes]:
        settings = self.settings
        if settings.modality != "bscan":
            return [PixelPlanes(modality=settings.modality, cells=settings.width)]
        spacing = Spacing(settings.axial_um, settings.lateral_um, settings.bscan_um)
        return [PixelPlanes(modality="bscan", spacing=spacing)]

    def procedure(self, task: Task) -> Procedure:
        [extractor] = self.extractors()
        [planes], validation = self.tables(extractor), self.settings.validation
        outer_folds = validation.folds * validation.repeats
        fitting = steps.SECONDS_A_FIT * outer_folds
        traced, every = (
            sum(extractor.cost(sample).seconds for sample in samples)
            for samples in (task.samples, self.study.samples)
        )
        memory_mb = extractor.cost(task.samples[0]).memory_mb + steps.EXAMPLES_MB

        def step(kind: type[PlanesAnalysis], name: str, seconds: float, *after: str) -> Analysis:
            return kind(name=name, planes=planes, estimate=Cost(seconds, memory_mb), after=after)

        analyses = [
            step(steps.PixelFits, "fits", fitting * (validation.folds + 1) / 2),
            step(steps.LearningCurve, "curve", fitting * CURVE_FITS, "fits"),
            step(steps.RuleTrials, "trials", traced * outer_folds / 4, "fits"),
            step(steps.Outlining, "outlines", every, "fits", "trials"),
        ]
        return Procedure(analyses=analyses, evaluation=steps.OutlineEvaluation(planes=planes))

    def procedure_in_fusion(self, task: Task) -> Procedure:
        found = FeatureSet(name="lesions", sources=(Source(self.study.name, FOUND),))
        linear = Classifier(kind="logistic_regression")
        return Procedure([ClassifierSearch(name="lesions", sets=(found,), classifiers=(linear,))])

    def annotated(
        self, sample: Sample, pictures: "dict[str, Picture]", last_run: Path | None
    ) -> "View":
        from retinaflow.methods.lesion_finder.view import annotated

        return annotated(sample, pictures, last_run)

    def uncertainties(self, last_run: Path) -> Mapping[str, float]:
        from retinaflow.methods.lesion_finder.view import uncertainties

        return uncertainties(last_run)

    def reporter(self) -> "Reporter":
        from retinaflow.methods.lesion_finder.reporting import OutlineReporter

        return OutlineReporter(self)

    def problems(self) -> Iterator[Problem]:
        yield from length_problems(self.study.samples)
        for sheet in self.study.applied.values():
            yield from length_problems(sheet.samples)
