"""The settings and the jobs of fundus_roi."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator

from retinaflow.io.envi_files import envi_data, envi_header
from retinaflow.methods.base import Method
from retinaflow.methods.work import Analysis, Recipe, Work
from retinaflow.study.cohort import Study
from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import OneOrMore, Strict, StudySettings
from retinaflow.study.tasks import OwnTask, Task

HERE = "retinaflow.methods.fundus_roi"
REPEATS_A_JOB = 3
TYPICAL_REGIONS = 200  # in a picture. Costs are guessed before any mask has been read.

Classifier = Literal["decision_tree", "naive_bayes", "adaboost", "random_forest"]


class Effort(Strict):
    """How hard a protocol works on each classifier."""

    tuning_folds: int = Field(3, ge=2, le=50)
    rounds: int = Field(100, ge=1, le=5000)
    trees: int = Field(100, ge=10, le=5000)

    def forest(self) -> dict[str, Any]:
        return {"trees": self.trees}

    def tuning(self, kinds: list[Classifier]) -> dict[str, dict[str, Any]]:
        """Their settings for learn.classifiers."""
        every: dict[str, dict[str, Any]] = {
            "adaboost": {"rounds": self.rounds, "tune_folds": self.tuning_folds},
            "decision_tree": {"criterion": "entropy", "tune_folds": self.tuning_folds},
            "naive_bayes": {},
            "random_forest": self.forest(),
        }
        return {kind: every[kind] for kind in sorted(kinds)}


class Published(Effort):
    """The paper's protocol, which tunes the forest too."""

    tuning_folds: int = Field(10, ge=2, le=50)
    train_percent: OneOrMore[Annotated[int, Field(ge=10, le=95)]] = Field([80, 70, 60, 50])
    repeats: int = Field(30, ge=2, le=1000)
    trees: int = Field(500, ge=10, le=5000)
    features_per_split: OneOrMore[Annotated[int, Field(ge=1, le=19)]] = Field([3, 7, 15])
    max_rows: int = Field(5000, ge=100)

    def forest(self) -> dict[str, Any]:
        return {"trees": self.trees, "tune_features": sorted(set(self.features_per_split))}


class Settings(StudySettings):
    mosaic: list[list[float]] | None = None
    min_area: int = Field(4, ge=2)
    levels: int = Field(8, ge=2, le=64)
    distance: int = Field(1, ge=1, le=100)
    classifiers: OneOrMore[Classifier] = Field(list(get_args(Classifier)))
    nested: Effort = Effort()
    published: Published = Published()

    @field_validator("mosaic")
    @classmethod
    def _one_cell(cls, rows: list[list[float]] | None) -> list[list[float]] | None:
        if rows is not None:
            bands = [band for row in rows for band in row]
            if len(set(map(len, rows))) != 1 or not 1 < len(set(bands)) == len(bands):
                raise ValueError("give rows of one length that name each band once")
        return rows


class FundusRoi(Method[Settings]):
    title = "Fundus regions"
    paper = "Drusen diagnosis comparison between hyper-spectral and color retinal images"
    settings = Settings
    sheet = SheetRules(files=("mask", "healthy_mask"))
    own_task = OwnTask("lesion", "mask", ("healthy", "lesion"))
    batch_size = 64
    preview_seconds = 0.3
    grey = False
    rows_recipe = "regions"
    measurer = f"{HERE}.measuring:measure"
    previewer = f"{HERE}.measuring:preview"
    grid = f"{HERE}.candidates:RegionGrid"
    evaluator = f"{HERE}.evaluation:RegionEvaluator"
    reporter = f"{HERE}.reporting:RegionReporter"
    demo = "retinaflow.demo.fundus:write_eyes"

    def recipes(self, study: Study[Settings]) -> list[Recipe]:
        keys = study.settings.model_dump(include={"mosaic", "min_area", "levels", "distance"})
        return [Recipe("regions", keys | {"seed": study.seed}, seconds=1, memory_mb=1000)]

    def searches(self, study: Study[Settings], task: Task) -> list[Work]:
        settings = study.settings
        regions, folds = TYPICAL_REGIONS * len(task.samples), settings.validation.folds
        nested = settings.nested
        fits = settings.validation.repeats * folds * (folds + 1) / 2
        return [
            Work(
                name,
                {"features": name, "classifiers": nested.tuning(settings.classifiers)},
                ("regions",),
                seconds=fits * regions * (nested.trees + nested.tuning_folds * nested.rounds) / 1e6,
                memory_mb=regions // 50,
            )
            for name in sorted(set(settings.features))
        ]

    def analyses(self, study: Study[Settings], task: Task) -> list[Analysis]:
        settings = study.settings
        paper = settings.published
        protocol = {
            "classifiers": settings.published.tuning(settings.classifiers),
            "train_percent": sorted(set(paper.train_percent), reverse=True),
            "max_rows": paper.max_rows,
        }
        rows = 3 * TYPICAL_REGIONS * len(task.samples)
        one_forest = min(rows, paper.max_rows) * paper.trees * len(paper.features_per_split) / 1.4e6
        one_repeat = one_forest * (len(paper.train_percent) + 2)

        def job(name: str, function: str, keys: dict[str, Any], seconds: float) -> Analysis:
            function = f"{HERE}.published:{function}"
            return Analysis(name, keys, ("regions",), seconds, rows // 300, function=function)

        repeats = range(paper.repeats)
        shares = [list(repeats[start:][:REPEATS_A_JOB]) for start in repeats[::REPEATS_A_JOB]]
        keys = {"forest": paper.forest(), "max_rows": paper.max_rows}
        return [job("forest", "inspect_forest", keys, one_forest)] + [
            job(f"published-{own[0]}", "run", protocol | {"repeats": own}, one_repeat * len(own))
            for own in shares
        ]

    def evaluation(self, study: Study[Settings], task: Task) -> Work:
        """The evaluator keeps what a comparison needs to repeat the paper's leading runs."""
        settings = study.settings
        tuning = settings.published.tuning(settings.classifiers)
        kind = "random_forest" if "random_forest" in tuning else min(tuning)
        protocol = {
            "kind": kind,
            "tuning": tuning[kind],
            "train_percent": max(settings.published.train_percent),
            "repeats": settings.published.repeats,
        }
        return Work("evaluate", protocol, (), seconds=5 + len(task.samples) / 5)

    def companions(self, path: Path) -> Iterable[Path]:
        header = envi_header(path)
        return filter(None, [header, envi_data(header)]) if header else ()
