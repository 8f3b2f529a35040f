"""The settings of fa_leakage, and the work that they ask for."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from retinaflow.errors import Problem
from retinaflow.framework.method import Method
from retinaflow.framework.steps import Procedure
from retinaflow.methods.fa_leakage.checks import follow_up_problems, sequence_problems
from retinaflow.methods.fa_leakage.extractors import Angiograms, PixelCourses
from retinaflow.methods.fa_leakage.steps import (
    Boosting,
    FurtherScores,
    LesionEvaluation,
    LesionFits,
    LesionOutlines,
    Outline,
)
from retinaflow.study.samples import Sample
from retinaflow.study.settings import OneOrMore, StudySettings, Validation
from retinaflow.study.tasks import OwnTask, Task

if TYPE_CHECKING:
    from retinaflow.framework.view import Picture, View
    from retinaflow.report.results import Reporter


class PatientFolds(Validation):
    folds: int = Field(50, ge=3, le=50)  # so one patient is left out at a time, up to 50


class Settings(StudySettings):
    validation: PatientFolds = PatientFolds()
    features: OneOrMore[Literal["paper", "extended"]] = Field(["paper"])
    width: int = Field(512, ge=128, le=1024)
    phases_s: list[float] = Field([30.0, 60.0, 150.0, 300.0], min_length=4, max_length=4)
    boosting: Boosting = Boosting()
    outline: Outline = Outline()

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.phases_s != sorted(set(self.phases_s)) or self.phases_s[0] <= 0:
            raise ValueError("phases_s must be four rising times after 0")
        thresholds = any("threshold" in t.model_fields_set for t in (self.tasks or {}).values())
        if self.validation.permutations or self.selection.top or thresholds:
            raise ValueError("fa_leakage has no permutations, selection or threshold")
        return self


class FaLeakage(Method[Settings]):
    title = "FA leakage"
    paper = (
        "Automatic Characterization of Classic Choroidal Neovascularization by Using AdaBoost for "
        "Supervised Learning"
    )
    settings_type = Settings
    modality = Angiograms()
    own_task = OwnTask("lesion", "mask", gives_values=True)

    def extractors(self) -> list[PixelCourses]:
        settings, growth = self.settings, "extended" in self.settings.features
        return [
            PixelCourses(working_width=settings.width, phases_s=settings.phases_s, growth=growth)
        ]

    def procedure(self, task: Task) -> Procedure:
        [sequences] = self.tables(*self.extractors())
        shared = self.settings.model_dump(include={"boosting", "outline"})
        shared["sequences"] = sequences
        outlining = LesionOutlines(samples=len(self.study.samples), **shared)
        analyses = [LesionFits(**shared), outlining, FurtherScores(**shared)]
        return Procedure(analyses=analyses, evaluation=LesionEvaluation(**shared))

    def annotated(
        self, sample: Sample, pictures: "dict[str, Picture]", last_run: Path | None
    ) -> "View":
        from retinaflow.methods.fa_leakage.view import annotated

        return annotated(sample, pictures, self.extractors()[0], last_run)

    def reporter(self) -> "Reporter":
        from retinaflow.methods.fa_leakage.reporting import LesionReporter

        return LesionReporter(self)

    def problems(self) -> Iterator[Problem]:
        study = self.study
        for samples in (study.samples, *(sheet.samples for sheet in study.applied.values())):
            for sample in samples:
                yield from sequence_problems(sample)
        yield from follow_up_problems([sample for sample in study.sheet.samples if sample.scans])
