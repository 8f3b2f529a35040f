"""The settings of fa_leakage, and its work."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from retinaflow.errors import Problem
from retinaflow.methods.base import Method
from retinaflow.methods.fa_leakage.checks import follow_up_problems, sequence_problems
from retinaflow.methods.work import Recipe, Work
from retinaflow.study.cohort import Study
from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import OneOrMore, Strict, StudySettings, Validation
from retinaflow.study.tasks import OwnTask, Task

PARTS = "retinaflow.methods.fa_leakage"
Severity = Annotated[float, Field(gt=0, lt=1)]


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
    settings = Settings
    sheet = SheetRules("time_s", files=("mask",), numbers=("time_s", "fov_mm"), texts=("baseline",))
    own_task = OwnTask("lesion", "mask")
    batch_size = 12
    preview_seconds = 0.03

    measurer = f"{PARTS}.measuring:measure"
    previewer = f"{PARTS}.measuring:preview"
    evaluator = f"{PARTS}.evaluation:LesionEvaluator"
    reporter = f"{PARTS}.reporting:LesionReporter"
    demo = "retinaflow.demo.fa:write_demo"

    def recipes(self, study: Study[Settings]) -> list[Recipe]:
        settings = study.settings
        measured = {
            "growth": "extended" in settings.features,
            "phases_s": settings.phases_s,
            "width": settings.width,
        }
        frames = max((len(sample.scans) for sample in study.samples), default=1)
        return [Recipe("sequence", measured, seconds=0.15 * frames, memory_mb=200 + 30 * frames)]

    def evaluation(self, study: Study[Settings], task: Task) -> Work:
        settings = study.settings
        outlines = len(study.samples) + settings.validation.repeats * len(task.samples)
        return Work(
            "evaluate",
            settings.model_dump(include={"boosting", "outline"}),
            ("sequence",),
            seconds=0.5 * outlines + min(len(task.samples), 50),
            memory_mb=self.recipes(study)[0].memory_mb + len(task.samples),
        )

    def problems(self, study: Study[Settings]) -> Iterator[Problem]:
        for samples in (study.samples, *(sheet.samples for sheet in study.applied.values())):
            for sample in samples:
                yield from sequence_problems(sample)
        yield from follow_up_problems([sample for sample in study.sheet.samples if sample.scans])

    def works_in_mm(self, study: Study[Settings]) -> bool:
        return True  # a pixel's curve is the same at any scale
