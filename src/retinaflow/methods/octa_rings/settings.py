"""The keys of an octa_rings study."""

from math import ceil
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from retinaflow.framework.choices import ClassifierChoice, by_name
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.methods.octa_rings.extractors import Slab
from retinaflow.study.settings import Millimetres, OneOrMore, Selection, Strict, StudySettings

# The paper's table 1.
PAPER_CLASSIFIERS = (
    Classifier(kind="logistic_regression", C=1),
    Classifier(kind="knn", grid={"k": (3, 7)}),
    Classifier(kind="random_forest", trees=100),
    Classifier(kind="extra_trees", trees=100, depth=10),
    Classifier(kind="decision_tree", depth=80, criterion="entropy"),
    Classifier(kind="adaboost", rounds=100, rate=1),
    Classifier(kind="lightgbm", rounds=100, depth=1, leaves=31, rate=0.1),
    Classifier(kind="xgboost", rounds=80, depth=8, rate=0.05),
    Classifier(kind="rbf_svm", C=1, scale=1),
    Classifier(kind="bagging", trees=50),
)
NETWORKS = {
    "mobilenet": "mobilenetv2_100.ra_in1k",
    "efficientnet": "efficientnet_b0.ra_in1k",
    "resnet": "resnet18.a1_in1k",
}
PAPER_PIXELS = 1024
MOST_RINGS = 64


class Rings(Strict):
    """`width` is in 1024ths of the image's width. With `width_mm` the rings are drawn to scale."""

    width: OneOrMore[Annotated[int, Field(ge=8, le=512)]] = Field([75])
    width_mm: OneOrMore[Annotated[float, Field(ge=0.02, le=12)]] | None = None
    radius_mm: Millimetres | None = None

    @model_validator(mode="after")
    def _one_unit(self) -> Self:
        if self.width_mm and "width" in self.model_fields_set:
            raise ValueError("give width or width_mm, not both")
        if self.radius_mm and not self.width_mm:
            raise ValueError("radius_mm needs width_mm")
        return self

    def layouts(self, narrowest_mm: float) -> dict[str, list[float]]:
        """Each width's name, such as "75px", and its edges: in mm, or in image widths."""
        if self.width_mm:
            radius = self.radius_mm or narrowest_mm / 2
            return {f"{mm:g}mm": ring_edges(mm, radius) for mm in sorted(self.width_mm)}
        return {f"{px}px": ring_edges(px / PAPER_PIXELS, 0.5) for px in sorted(self.width)}


def ring_edges(width: float, radius: float) -> list[float]:
    """Radii from 0 to `radius` in steps of `width`. The last ring may be narrower."""
    return [min(width * ring, radius) for ring in range(ceil(radius / width - 1e-9) + 1)]


class Published(Strict):
    parts: int = Field(5, ge=3, le=20)  # one of them is the test part
    folds: int = Field(5, ge=3, le=20)


class Lime(Strict):
    seeds: int = Field(5, ge=2, le=100)
    samples: int = Field(5000, ge=500, le=50_000)


class Cnn(Strict):
    network: Literal["mobilenet", "efficientnet", "resnet"] = "mobilenet"
    path: str | None = None  # of the weights, in place of the hub's
    size: int = Field(224, ge=64, le=512)
    epochs: int = Field(10, ge=1, le=200)
    views: int = Field(8, ge=0, le=50)
    rate: float = Field(1e-3, gt=0, le=0.1)

    @model_validator(mode="before")
    @classmethod
    def _network_alone(cls, value: object) -> object:
        return {"network": value} if isinstance(value, str) else value


class Settings(StudySettings):
    rings: Rings = Rings()
    centre: Literal["image", "fovea"] = "image"
    slabs: dict[str, Slab] = Field(default_factory=dict)
    classifiers: ClassifierChoice = by_name(*(each.kind for each in PAPER_CLASSIFIERS))
    tuning: Literal["fixed", "bayes"] = "fixed"
    trials: int = Field(20, ge=3, le=200)
    published: Published = Published()
    lime: Lime = Lime()
    cnn: OneOrMore[Cnn] | None = None

    @field_validator("selection")
    @classmethod
    def _every_ring_votes(cls, value: Selection) -> Selection:
        if value.top:
            raise ValueError("octa_rings takes the best classifier of each ring, so it has no top")
        return value

    @field_validator("cnn")
    @classmethod
    def _each_network_once(cls, value: list[Cnn] | None) -> list[Cnn] | None:
        if value and len({entry.network for entry in value}) < len(value):
            raise ValueError("name each network once")
        return value
