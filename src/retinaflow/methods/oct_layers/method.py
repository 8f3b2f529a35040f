"""The settings of oct_layers, and the work that they ask for."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from retinaflow.errors import Problem
from retinaflow.measure.oct.spacing import PLAUSIBLE_UM
from retinaflow.methods.base import Method
from retinaflow.methods.oct_layers.names import FEATURES, SKEWED
from retinaflow.methods.work import Analysis, Recipe, Work
from retinaflow.study.cohort import Study
from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import OneOrMore, Strict, StudySettings
from retinaflow.study.tasks import Task

HERE = "retinaflow.methods.oct_layers"
SINGLE_PICTURES = (".png", ".jpg", ".jpeg", ".bmp")
AXIAL, LATERAL, BETWEEN = PLAUSIBLE_UM

Classifier = Literal[
    "logistic_regression", "linear_svm", "rbf_svm", "adaboost",
    "naive_bayes", "regression_tree", "decision_tree", "random_forest",
]  # fmt: skip


class Curviness(Strict):
    alpha: float = Field(default=3, ge=0, le=100)
    delta: float = Field(default=5, gt=0, le=100)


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
    classifiers: OneOrMore[Classifier] = Field(list(get_args(Classifier)))
    trees: int = Field(100, ge=10, le=2000)
    kernel_scales: OneOrMore[Annotated[float, Field(gt=0)]] = Field([0.5, 1, 2, 4], max_length=20)
    published: Published = Published()


class OctLayers(Method[Settings]):
    title = "OCT layers"
    paper = (
        "Classification of healthy and diseased retina using SD-OCT imaging and Random Forest "
        "algorithm"
    )
    settings = Settings
    sheet = SheetRules(
        files=("boundaries",),
        numbers=("axial_um", "lateral_um", "bscan_um", "fov_mm", "volume"),
        texts=("eye",),
    )
    batch_size = 4  # the boundaries of one volume are half a million rows
    preview_seconds = 0.2
    rows_recipe = "layers"
    measurer = f"{HERE}.measuring:measure_sample"
    previewer = f"{HERE}.reading:preview"
    grid = f"{HERE}.candidates:LayerGrid"
    evaluator = f"{HERE}.evaluation:LayerClassification"
    reporter = f"{HERE}.reporting:LayerReporter"
    demo = "retinaflow.demo.oct:write_study"

    def batch(self, study: Study[Settings]) -> int:
        return 64 if _single_pictures(study) else self.batch_size

    def recipes(self, study: Study[Settings]) -> list[Recipe]:
        keys = {"axial_um", "lateral_um", "bscan_um", "first_bscan", "curviness", "drusen_ratio"}
        seconds = 0.06 if _single_pictures(study) else 2.5
        return [Recipe("layers", study.settings.model_dump(include=keys), seconds, 400)]

    def searches(self, study: Study[Settings], task: Task) -> list[Work]:
        validation = study.settings.validation
        fits = validation.repeats * validation.folds * (validation.folds + 1) / 2
        return [
            Work(name, _grid(study, name), ("layers",), fits * _fit_seconds(task, name))
            for name in sorted(set(study.settings.features))
        ]

    def analyses(self, study: Study[Settings], task: Task) -> list[Analysis]:
        protocol = study.settings.published.model_dump()
        return [
            Analysis(
                "published",
                protocol | {"grid": _grid(study, "paper")},
                ("layers",),
                protocol["folds"] * protocol["repeats"] * _fit_seconds(task, "paper"),
                function=f"{HERE}.evaluation:repeated_folds",
            )
        ]

    def problems(self, study: Study[Settings]) -> Iterator[Problem]:
        ours = Path("results", study.name, "boundaries").resolve()
        for scan in (sample.scans[0] for sample in study.samples):
            if ours in Path(scan.values.get("boundaries", "")).resolve().parents:
                what = "its boundaries lie among the results, which each run replaces"
                yield Problem(scan.origin, what, "Copy the file elsewhere, and name the copy")

    def companions(self, path: Path) -> list[Path]:
        return [path.parent] if path.suffix.lower() == ".xml" else []


def _single_pictures(study: Study[Settings]) -> bool:
    return all(s.scans[0].path.lower().endswith(SINGLE_PICTURES) for s in study.samples)


def _grid(study: Study[Settings], name: str) -> dict[str, Any]:
    settings = study.settings
    return {
        "set": name,
        "features": FEATURES[name],
        "roots": SKEWED if name == "extended" else [],
        "classifiers": sorted(set(settings.classifiers)),
        "trees": settings.trees,
        "kernel_scales": sorted(set(settings.kernel_scales)),
    }


def _fit_seconds(task: Task, name: str) -> float:
    """Of all classifiers on one split."""
    return 0.05 + len(task.samples) * len(FEATURES[name]) ** 0.5 / 8000
