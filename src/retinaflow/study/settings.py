"""The keys of a config that all methods share."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from retinaflow.study.overrides import PictureSettings
from retinaflow.study.sheet import SheetSource

Item = TypeVar("Item")
# `site: A` means `site: [A]`.
OneOrMore = Annotated[
    list[Item],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1),
]


def _folder_name(*taken: str) -> Callable[[str], str]:
    def check(name: str) -> str:
        if not name[:1].isalnum() or not name.replace("_", "").replace("-", "").isalnum():
            raise ValueError("it names a folder, so use letters, digits, _ and - alone")
        if name.casefold() in taken or len(name) > 60:
            raise ValueError("this name is too long, or is taken by a folder of the results")
        return name

    return check


Name = Annotated[str, AfterValidator(_folder_name())]
TaskName = Annotated[
    str, AfterValidator(_folder_name("features", "boundaries", "masks", "tables", "figures"))
]
Share = Annotated[float, Field(gt=0, le=1)]
Millimetres = Annotated[float, Field(gt=0, le=100)]


class Strict(BaseModel):
    """Settings in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Range(Strict):
    min: float | None = None
    max: float | None = None


Filter = dict[str, Range | OneOrMore[str]]


class Threshold(Strict):
    """Youden's index, unless a least sensitivity or specificity is given."""

    sensitivity: Share | None = None
    specificity: Share | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_aim(cls, value: Any) -> Any:
        if value == "youden":
            return {}
        if isinstance(value, str) or (isinstance(value, dict) and len(value) > 1):
            raise ValueError("it is youden, {sensitivity: 0.9} or {specificity: 0.9}")
        return value


class TaskSettings(Strict):
    classes: dict[str, OneOrMore[str]] = {}
    positive: str | None = None
    ordered: bool = False  # the classes are grades, written from the lowest to the highest
    where: Filter = {}
    unit: Literal["sample", "eye", "patient"] = "sample"
    threshold: Threshold = Threshold()
    classify: bool = True  # if not, the measurements are compared and no model is fitted
    against: str | None = None  # a numeric column, in place of classes
    adjust_for: list[str] | None = None  # of the study's covariates; all of them by default

    @model_validator(mode="after")
    def _classes_or_a_number(self) -> Self:
        if self.against:
            asks_classifier = self.classify and "classify" in self.model_fields_set
            if self.classes or self.positive or self.ordered or asks_classifier:
                raise ValueError("a task `against` a column has no classes and no classifier")
            self.classify = False
        return self

    @model_validator(mode="before")
    @classmethod
    def _labels_as_classes(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("classes"), list):
            return value | {"classes": {str(label): label for label in value["classes"]}}
        return {} if value is None else value


class Validation(Strict):
    folds: int = Field(10, ge=3, le=50)
    repeats: int = Field(1, ge=1, le=50)
    leave_out: str | None = None
    test: Filter = {}
    permutations: int = Field(0, ge=0, le=10_000)

    @model_validator(mode="after")
    def _one_outer_split(self) -> Self:
        if self.leave_out and self.test:
            raise ValueError("give leave_out or test, not both")
        return self


class Selection(Strict):
    top: int | None = Field(None, ge=1, le=2000)


class ApplySettings(PictureSettings, SheetSource):
    """A further sheet to predict."""

    same_patients: bool | None = None
    fov_mm: Millimetres | None = None

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: Any) -> Any:
        return {"samples": value} if isinstance(value, str) else value


class StudySettings(Strict, PictureSettings, SheetSource):
    """A study. Each method extends it with its own keys."""

    method: str
    tasks: dict[TaskName, TaskSettings] | None = None
    covariates: list[str] = []
    validation: Validation = Validation()
    selection: Selection = Selection()
    features: OneOrMore[Literal["paper", "extended"]] = ["paper", "extended"]
    exclude: dict[str, str] = {}
    fov_mm: Millimetres | None = None
    mixed_scale: Literal["refuse", "allow"] = "refuse"
    batch_size: int | None = Field(None, ge=1)
    apply: dict[Name, ApplySettings] = {}


class Config(Strict):
    """A whole config, its studies still as written: each is checked against its method's keys."""

    seed: int = Field(42, ge=0, lt=2**31)
    studies: dict[Name, dict[str, Any]] = Field(min_length=1)
    compare: list[tuple[str, str]] = []
    batch_size: int | None = Field(None, ge=1)
