"""Typed descriptions of work, which are fingerprinted, sent to jobs and saved in models.

Every run, and every job on a cluster, builds them all in order to plan. So a module that declares
one imports nothing heavy at its top, and the method that does the work imports what it needs.
"""

from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, model_validator

# By class name, which is therefore part of the format of saved models.
SPEC_TYPES: dict[str, type["Spec"]] = {}


class Spec(BaseModel):
    """Frozen settings with behaviour. `to_json` and `model_validate` keep the subclass."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if (other := SPEC_TYPES.setdefault(cls.__name__, cls)).__module__ != cls.__module__:
            raise TypeError(f"{other.__module__} has a spec named {cls.__name__} already")

    @model_validator(mode="wrap")
    @classmethod
    def _as_named_type(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(value, dict) or "type" not in value:
            return validate(value)
        named = SPEC_TYPES.get(value["type"], Spec)
        if not issubclass(named, cls):
            raise ValueError(f"{value['type']} is no {cls.__name__}")
        return named.model_validate({key: value[key] for key in value if key != "type"})


def to_json(value: object) -> dict[str, object]:
    """The `default` of `json.dumps` for specs, other settings and dataclasses."""
    if is_dataclass(value):
        return {part.name: getattr(value, part.name) for part in fields(value) if part.compare}
    return {"type": type(value).__name__, **vars(value)} if isinstance(value, Spec) else vars(value)


class Source(NamedTuple):
    """Where a feature table comes from. Only an extractor that works by layer gives a `layer`."""

    study: str
    recipe: str
    layer: str = ""


class Cost(NamedTuple):
    """A rough estimate, on one core and beyond what the libraries take to load."""

    seconds: float = 1
    memory_mb: float = 0
