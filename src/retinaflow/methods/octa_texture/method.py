"""The settings of an OCTA texture study, and the jobs that they ask for."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from retinaflow.errors import Problem
from retinaflow.learn.kernel.grid import VARIANCE_KEPT, Choices, KernelGrid, Variant
from retinaflow.measure.octa.brief_pattern import NOISE_BLUR_PX, SIGMAS, brief_pairs
from retinaflow.methods.base import Method
from retinaflow.methods.work import Recipe, Work
from retinaflow.study.cohort import Study
from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import Share, Strict, StudySettings
from retinaflow.study.tasks import Task

HERE = "retinaflow.methods.octa_texture"
MOST_CANDIDATES = 500_000
MOST_SAMPLES = 10_000  # of a task: the search holds matrices between all of them

Bits = Annotated[int, Field(ge=2, le=16)]  # a histogram has a bin for every pattern of them
Radius = Annotated[float, Field(ge=0.5, le=32)]
CIRCLES = ((4, 1.0), (8, 2.0), (12, 3.0), (16, 4.0))


class Descriptors(Strict):
    """(points, radius) for the LBP families, and (patch size, pairs) for BRIEF."""

    lbp_riu2: list[tuple[Annotated[int, Field(ge=2, le=32)], Radius]] = Field(default=[])
    lbp: list[tuple[Bits, Radius]] = Field(default=[])
    brief: list[tuple[Annotated[int, Field(ge=3, le=65)], Bits]] = Field(default=[])

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not any(settings for _, settings in self):
            raise ValueError("list at least one, such as lbp_riu2: [[8, 2]]")
        return self


class BriefThreshold(Strict):
    sigmas: float = Field(default=SIGMAS, ge=0, le=100)
    blur_px: float = Field(default=NOISE_BLUR_PX, ge=0.2, le=10)


class Settings(StudySettings):
    descriptors: Descriptors = Descriptors(
        lbp_riu2=list(CIRCLES), lbp=list(CIRCLES), brief=[(4, 4), (5, 8), (6, 12), (7, 16)]
    )
    brief_threshold: BriefThreshold = BriefThreshold()
    variants: Annotated[Choices[Variant], Field(min_length=1)] = ("pca", "whole")
    pca_variance: Share = VARIANCE_KEPT
    classifiers: KernelGrid = KernelGrid()


class _Descriptor(NamedTuple):
    name: str  # "lbp-8-2"
    label: str  # "lbp(8,2)"
    bins: int
    settings: dict[str, Any]


class OctaTexture(Method[Settings]):
    title = "OCTA texture"
    paper = (
        "Machine Learning-Based Analysis of Optical Coherence Tomography Angiography Images for "
        "Age-Related Macular Degeneration"
    )
    settings = Settings
    sheet = SheetRules(slot="layer")
    batch_size = 256  # an image takes a few milliseconds, and starting a job a second
    preview_seconds = 0.004
    final_folds = 10
    works_in_pixels = True

    measurer = f"{HERE}.measuring:measure"
    grid = f"{HERE}.candidates:TextureGrid"
    evaluator = f"{HERE}.evaluation:TextureEvaluator"
    reporter = f"{HERE}.reporting:TextureReporter"
    demo = "retinaflow.demo.octa_texture:write_demo"

    def recipes(self, study: Study[Settings]) -> list[Recipe]:
        layers, batch = len(study.layers), study.settings.batch_size or self.batch_size
        batch = min(batch, len(study.samples))
        return [
            Recipe(
                each.name,
                each.settings,
                seconds=layers * (0.003 + each.bins * 4e-8),
                memory_mb=batch * each.bins * (4 * layers + 16) >> 20,
            )
            for each in _descriptors(study)
        ]

    def searches(self, study: Study[Settings], task: Task) -> list[Work]:
        settings = study.settings
        shared = {
            "layers": study.layers,
            "variants": list(settings.variants),
            "pca_variance": settings.pca_variance,
            "classifiers": settings.classifiers.model_dump(mode="json"),
        }
        return [
            Work(
                each.name,
                {"descriptor": each.label, **shared},
                (each.name,),
                *_search_cost(study, task, each.bins),
            )
            for each in _descriptors(study)
        ]

    def evaluation(self, study: Study[Settings], task: Task) -> Work:
        rows, layers = len(task.samples), len(study.layers)
        bins = sum(each.bins for each in _descriptors(study))
        seconds = 3 + rows**2 * layers * bins * 5e-10 + rows**3 * _spaces(study) * 1e-9
        return Work("evaluate", {}, (), seconds, 8 * rows**2 * (2 * layers + 4) >> 20)

    def problems(self, study: Study[Settings]) -> Iterator[Problem]:
        settings, where = study.settings, f"study {study.name}"
        if "paper" not in settings.features:
            what = "octa_texture has no features but the paper's"
            yield Problem(where, what, "Remove `features`, or add `paper` to it")
        count = _spaces(study) * len(_descriptors(study)) * settings.classifiers.size
        if study.tasks and count > MOST_CANDIDATES:
            what = f"{len(study.layers)} layers make over {MOST_CANDIDATES:,} candidates"
            yield Problem(where, what, "List fewer `layers`, `descriptors` or `classifiers`")
        for task in study.tasks:
            if len(task.samples) > MOST_SAMPLES:
                what = f"task {task.name} has over {MOST_SAMPLES:,} samples"
                yield Problem(where, what, "Narrow it with `where`, and `apply` it to the rest")


def _descriptors(study: Study[Settings]) -> list[_Descriptor]:
    found = []
    for family, listed in study.settings.descriptors:
        for a, b in sorted(set(listed)):
            if family == "brief":
                pairs, threshold = brief_pairs(a, b, study.seed), study.settings.brief_threshold
                bins, settings = 2**b, {"size": a, "pairs": pairs, **threshold.model_dump()}
            else:
                riu2 = family == "lbp_riu2"
                bins, settings = a + 2 if riu2 else 2**a, {"points": a, "radius": b, "riu2": riu2}
            second = str(b).removesuffix(".0")
            name = f"{family}-{a}-{second.replace('.', '_')}"
            found.append(_Descriptor(name, f"{family}({a},{second})", bins, settings))
    return found


def _spaces(study: Study[Settings]) -> int:
    """How many sets of features one descriptor gives."""
    return (2 ** len(study.layers) - 1) * len(study.settings.variants)


def _search_cost(study: Study[Settings], task: Task, bins: int) -> tuple[float, int]:
    """Seconds and megabytes, by the growth laws in the manual."""
    grid, validation = study.settings.classifiers, study.settings.validation
    rows, layers, classes = len(task.samples), len(study.layers), len(task.classes)
    scorings = validation.folds * validation.repeats + 1  # of each row
    splits = scorings * (validation.folds + 1) / 2
    per_space = grid.size * (classes - 1) * (2e-5 + 1.5e-9 * rows**2)
    per_space += 2e-10 * min(rows, layers * bins) ** 3
    seconds = splits * (_spaces(study) * per_space + 2e-11 * layers * bins * rows**2)
    counts = 4 * bins * (layers * rows + 4 * min(rows, OctaTexture.batch_size))
    matrices = 8 * rows**2 * (6 * layers + 8)
    scores = 8 * rows * classes * scorings * ((2**layers + 2) * grid.size + 600)
    return 1 + seconds, (counts + matrices + scores) >> 20
