"""Telling a damaged model from a sound one, before it gives a traceback or a wrong answer."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from retinaflow.errors import InputError, Problem

Shapes = dict[str, list[int]]
REMEDY = "Copy the task's model.zip again"
# Arrays that are equally long wherever they stand together, in models that list no shapes.
EQUALLY_LONG = (
    ("slopes", "intercepts"),
    ("fill", "centre", "spread"),
    ("feature", "threshold", "children", "value", "below", "above"),
    ("present", "weights", "bias", "intercept", "prior", "mean", "variance"),
    ("x", "y"),
)


def shapes_of(arrays: Mapping[str, np.ndarray]) -> Shapes:
    return {name: list(np.shape(array)) for name, array in arrays.items()}


def check_shapes(arrays: Mapping[str, np.ndarray], saved: Shapes, source: str) -> None:
    """Refuse arrays that are not those that the model was saved with."""
    found = shapes_of(arrays)
    if not saved:
        _check_lengths(found, source)
    for name, shape in saved.items():
        if name not in found:
            raise InputError(Problem(source, f"is damaged: it lacks the array {name}", REMEDY))
        if found[name] != shape:
            what = f"is damaged: the array {name} has the shape {found[name]}, not {shape}"
            raise InputError(Problem(source, what, REMEDY))


def _check_lengths(shapes: Shapes, source: str) -> None:
    """NumPy would stretch an array of one row to fit, and compiled code would read past its end."""
    for name, shape in shapes.items():
        last = name.rpartition("/")[2]
        for peer in (peer for peers in EQUALLY_LONG if last in peers for peer in peers):
            other = name.removesuffix(last) + peer
            if shapes.get(other, shape)[:1] != shape[:1]:
                what = f"is damaged: the arrays {name} and {other} differ in length"
                raise InputError(Problem(source, what, REMEDY))


@contextmanager
def blaming_unchecked(saved: Shapes, source: str) -> Iterator[None]:
    """Around the use of a model. One that lists no shapes shows its damage only by failing."""
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        if saved:
            raise
        what = f"is damaged: an array is missing or has the wrong shape ({error})"
        raise InputError(Problem(source, what, REMEDY)) from error
