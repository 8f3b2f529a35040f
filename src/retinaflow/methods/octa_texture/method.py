"""The settings of an OCTA texture study, and the extractors and candidates that they ask for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Discriminator, Field, Tag, model_validator

from retinaflow.errors import Problem
from retinaflow.framework.choices import ClassifierChoice, chosen_classifiers
from retinaflow.framework.method import Method
from retinaflow.framework.searches import ClassifierSearch, FeatureSet, KernelSearch
from retinaflow.framework.steps import Procedure, Search
from retinaflow.learn.classifiers.catalogue import TITLES
from retinaflow.learn.kernel.grid import (
    VARIANCE_KEPT,
    Choices,
    KernelGrid,
    Variant,
    layer_combinations,
)
from retinaflow.measure.octa.brief_pattern import NOISE_BLUR_PX, SIGMAS, brief_pairs
from retinaflow.methods.octa_texture.extractors import (
    BriefHistogram,
    LbpHistogram,
    TextureHistogram,
)
from retinaflow.methods.octa_texture.modality import TexturedLayers
from retinaflow.methods.octa_texture.steps import TextureEvaluation
from retinaflow.study.settings import Share, Strict, StudySettings
from retinaflow.study.tasks import Task

if TYPE_CHECKING:
    from retinaflow.report.results import Reporter

PAPER_FOLDS = 10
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


def _form(classifiers: object) -> str:
    """Whether the config gives the paper's grid of KNN and SVM, or classifiers by name."""
    if isinstance(classifiers, dict):
        return "names" if classifiers.keys() & TITLES else "grid"
    return "grid" if isinstance(classifiers, KernelGrid) else "names"


class Settings(StudySettings):
    descriptors: Descriptors = Descriptors(
        lbp_riu2=list(CIRCLES), lbp=list(CIRCLES), brief=[(4, 4), (5, 8), (6, 12), (7, 16)]
    )
    brief_threshold: BriefThreshold = BriefThreshold()
    variants: Annotated[Choices[Variant], Field(min_length=1)] = ("pca", "whole")
    pca_variance: Share = VARIANCE_KEPT
    classifiers: Annotated[
        Annotated[KernelGrid, Tag("grid")] | Annotated[ClassifierChoice, Tag("names")],
        Discriminator(_form),
    ] = KernelGrid()


class OctaTexture(Method[Settings]):
    title = "OCTA texture"
    paper = (
        "Machine Learning-Based Analysis of Optical Coherence Tomography Angiography Images for "
        "Age-Related Macular Degeneration"
    )
    settings_type = Settings
    modality = TexturedLayers()

    def extractors(self) -> list[TextureHistogram]:
        descriptors, threshold = self.settings.descriptors, self.settings.brief_threshold
        circles = [
            LbpHistogram(points=points, radius=radius, riu2=riu2)
            for riu2, listed in ((True, descriptors.lbp_riu2), (False, descriptors.lbp))
            for points, radius in sorted(set(listed))
        ]
        patches = [
            BriefHistogram(
                size=size, pairs=brief_pairs(size, n, self.study.seed), **dict(threshold)
            )
            for size, n in sorted(set(descriptors.brief))
        ]
        return [*circles, *patches]

    def procedure(self, task: Task) -> Procedure:
        searches = [self._search(extractor) for extractor in self.extractors()]
        return Procedure(searches, evaluation=TextureEvaluation(), final_folds=PAPER_FOLDS)

    def _search(self, extractor: TextureHistogram) -> Search:
        settings, tables = self.settings, self.tables(extractor)
        if isinstance(settings.classifiers, KernelGrid):
            return KernelSearch(
                name=extractor.name,
                title=extractor.title,
                tables=tables,
                variants=settings.variants,
                pca_variance=settings.pca_variance,
                grid=settings.classifiers,
            )
        sets = [
            FeatureSet(
                name=f"{extractor.title} | {name} | whole",
                sources=tuple(table for table in tables if table.layer in layers),
                tags={"descriptor": extractor.title, "layers": name, "variant": "whole"},
            )
            for name, layers in layer_combinations(self.study.layers).items()
        ]
        classifiers = chosen_classifiers(settings.classifiers)
        return ClassifierSearch(name=extractor.name, sets=tuple(sets), classifiers=classifiers)

    def reporter(self) -> "Reporter":
        from retinaflow.methods.octa_texture.reporting import TextureReporter

        return TextureReporter(self)

    def problems(self) -> Iterator[Problem]:
        study, settings, where = self.study, self.settings, f"study {self.study.name}"
        if "paper" not in settings.features:
            what = "octa_texture has no features but the paper's"
            yield Problem(where, what, "Remove `features`, or add `paper` to it")
        chosen = settings.classifiers
        count = (
            chosen.size * len(settings.variants) if isinstance(chosen, KernelGrid) else len(chosen)
        )
        count *= (2 ** len(study.layers) - 1) * len(self.extractors())
        if study.tasks and count > MOST_CANDIDATES:
            what = f"{len(study.layers)} layers make over {MOST_CANDIDATES:,} candidates"
            yield Problem(where, what, "List fewer `layers`, `descriptors` or `classifiers`")
        for task in study.tasks:
            if len(task.samples) > MOST_SAMPLES:
                what = f"task {task.name} has over {MOST_SAMPLES:,} samples"
                yield Problem(where, what, "Narrow it with `where`, and `apply` it to the rest")
