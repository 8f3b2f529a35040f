"""The candidates of the kernel search: layers × feature variant × classifier.

Planning reads this module, so it imports no numerical library.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

if TYPE_CHECKING:
    from retinaflow.learn.candidates import Candidate

VARIANCE_KEPT = 0.95
MOST_DEGREE = 15

Layers = tuple[str, ...]
Variant = Literal["whole", "pca"]
Metric = Literal["euclidean", "manhattan", "chebyshev"]
Kernel = Literal["linear", "rbf", "poly"]

T = TypeVar("T")
Choices = Annotated[
    tuple[T, ...],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    AfterValidator(lambda values: tuple(sorted(set(values)))),
]
Positive = Annotated[float, Field(ge=1e-12, le=1e6)]


class KernelGrid(BaseModel):
    """The classifiers to try. The defaults make the paper's 15 KNN and 90 SVM."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    k: Choices[Annotated[int, Field(ge=1)]] = (1, 3, 5, 7, 9)
    metrics: Choices[Metric] = ("euclidean", "manhattan", "chebyshev")
    C: Choices[Positive] = (0.1, 1, 5, 10, 50, 100)
    kernels: Choices[Kernel] = ("linear", "rbf", "poly")
    gamma: Choices[Positive] = (1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1)
    degree: Choices[Annotated[int, Field(ge=2, le=MOST_DEGREE)]] = (2, 3, 4, 5, 6, 7, 8, 9)

    @model_validator(mode="after")
    def _not_empty(self) -> KernelGrid:
        if not self.size:
            raise ValueError("no classifier is left; give k and metrics, or C and kernels")
        return self

    @property
    def size(self) -> int:
        """The number of classifiers."""
        return len(self.classifiers())

    def classifiers(self) -> list[Candidate]:
        """Those that share a metric or a kernel are adjacent, with k or C ascending."""
        shapes: dict[str, list[dict[str, float]]] = {
            "linear": [{}],
            "rbf": [{"gamma": gamma} for gamma in self.gamma],
            "poly": [{"degree": degree} for degree in self.degree],
        }
        neighbours = [
            {"classifier": "knn", "metric": metric, "k": k}
            for metric in self.metrics
            for k in self.k
        ]
        machines = [
            {"classifier": "svm", "kernel": kernel, **shape, "C": penalty}
            for kernel in self.kernels
            for shape in shapes[kernel]
            for penalty in self.C
        ]
        return neighbours + machines


def layer_combinations(layers: Sequence[str]) -> dict[str, Layers]:
    """Every non-empty combination by its name, such as "deep + outer", the smallest first."""
    sizes = range(1, len(layers) + 1)
    return {" + ".join(some): some for size in sizes for some in combinations(layers, size)}


def describe(classifier: Candidate) -> str:
    """For example "SVM rbf gamma=0.1 C=5"."""
    numbers = [
        f"{key}={classifier[key]:.12g}"
        for key in ("k", "gamma", "degree", "C")
        if key in classifier
    ]
    kind = classifier.get("metric") or classifier["kernel"]
    return " ".join([classifier["classifier"].upper(), kind, *numbers])


def candidates_of(layers: str, variant: Variant, classifiers: list[Candidate]) -> list[Candidate]:
    """Each of the `classifiers` on one named combination of `layers`, in one `variant`."""
    return [
        {"id": f"{layers} | {variant} | {describe(each)}", "layers": layers, "variant": variant}
        | each
        for each in classifiers
    ]
