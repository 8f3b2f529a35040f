"""The config's `classifiers`, which every method reads in the same way."""

from collections.abc import Mapping
from math import prod
from typing import Annotated, Literal, cast

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from retinaflow.errors import suggest
from retinaflow.learn.classifiers.catalogue import HYPERPARAMETERS, TITLES, Classifier, Kind
from retinaflow.study.settings import OneOrMore, Strict

MOST_COMBINATIONS = 100

Count = Annotated[int, Field(ge=1, le=2000)]
Factor = Annotated[float, Field(ge=1e-4, le=1e4)]


class Hyperparameters(Strict):
    """Where several values are given, each fit chooses among them."""

    C: OneOrMore[Factor] | None = None
    scale: OneOrMore[Factor] | None = None
    k: OneOrMore[Count] | None = None
    trees: OneOrMore[Count] | None = None
    rounds: OneOrMore[Count] | None = None
    depth: OneOrMore[Count] | None = None
    leaves: OneOrMore[Annotated[int, Field(ge=2, le=2000)]] | None = None
    rate: OneOrMore[Annotated[float, Field(gt=0, le=2)]] | None = None
    criterion: OneOrMore[Literal["gini", "entropy"]] | None = None

    @property
    def given(self) -> dict[str, list[float | str]]:
        return self.model_dump(exclude_none=True)


def _names_alone(value: object) -> object:
    if isinstance(value, str | list | tuple):
        value = dict.fromkeys(map(str, [value] if isinstance(value, str) else value))
    return {kind: v or {} for kind, v in value.items()} if isinstance(value, dict) else value


def _checked(chosen: dict[str, Hyperparameters]) -> dict[str, Hyperparameters]:
    for kind, values in chosen.items():
        if kind not in TITLES:
            raise ValueError(f"'{kind}' is no classifier. {suggest(kind, TITLES)}")
        takes = HYPERPARAMETERS[cast(Kind, kind)]
        if foreign := sorted(values.given.keys() - takes):
            remedy = suggest(foreign[0], takes) if takes else "It has no settings"
            raise ValueError(f"{kind} has no {foreign[0]}. {remedy}")
        if prod(map(len, values.given.values())) > MOST_COMBINATIONS:
            raise ValueError(f"{kind} has over {MOST_COMBINATIONS} combinations of values")
    return dict(sorted(chosen.items()))


def _as_written(chosen: dict[str, Hyperparameters]) -> object:
    given = {kind: values.given for kind, values in chosen.items()}
    return given if any(given.values()) else list(given)


# A name, a list of names, or each name with its hyperparameters.
ClassifierChoice = Annotated[
    dict[str, Hyperparameters],
    BeforeValidator(_names_alone),
    AfterValidator(_checked),
    PlainSerializer(_as_written),
    Field(min_length=1),
]


def by_name(*kinds: Kind) -> dict[str, Hyperparameters]:
    """A default for a `ClassifierChoice`."""
    return {kind: Hyperparameters() for kind in sorted(kinds)}


def chosen_classifiers(
    chosen: Mapping[str, Hyperparameters], *defaults: Classifier, bayes: int | None = None
) -> tuple[Classifier, ...]:
    """The chosen kinds, with the method's `defaults` wherever the config gives no value."""
    by_kind = {classifier.kind: classifier.model_dump() for classifier in defaults}
    classifiers = []
    for kind, values in chosen.items():
        settings, given = by_kind.get(cast(Kind, kind), {}), values.given
        grid = (settings.get("grid") or {}) | given
        settings |= {name: options[0] for name, options in given.items()}
        tuned = {name: options for name, options in grid.items() if len(options) > 1}
        settings |= {name: options[0] for name, options in grid.items() if name not in tuned}
        tuning = {"grid": None if bayes else tuned or None, "bayes": bayes}
        classifiers.append(Classifier.model_validate(settings | tuning | {"kind": kind}))
    return tuple(classifiers)
