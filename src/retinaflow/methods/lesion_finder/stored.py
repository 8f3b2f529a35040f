"""A sample as measuring leaves it for the jobs that learn and outline."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from retinaflow.io.bundles import Details
from retinaflow.measure.exports.choices import Box
from retinaflow.measure.exports.correction import Correction
from retinaflow.measure.lesions.examples import Examples
from retinaflow.measure.lesions.planes import Planes

# Planes are kept as whole numbers, which pack to a fraction of their size.
GREY_STEP = np.float32(1 / 256)
CONTEXT_LEVELS = 64  # from 0 to each map's greatest value


class PictureEntry(NamedTuple):
    name: str  # as in masks/
    box: Box | None  # of its planes; None if there is nothing to look at
    tracing: str  # its origin, or empty


class Contents(BaseModel):
    """What there is of a sample."""

    pictures: list[PictureEntry]  # from one side of a volume to the other
    shape: tuple[int, int]  # of each, once it is put right
    correction: Correction  # as far as it moves pixels
    upright: bool
    bands: int
    pixel_mm2: float | None
    bscan_mm: float | None


def packed(planes: Planes) -> dict[str, np.ndarray]:
    steps = np.abs(planes.context).max(axis=(1, 2), keepdims=True).clip(min=0.1) / CONTEXT_LEVELS
    return {
        "greys": np.rint(planes.greys / GREY_STEP).astype(np.int16),
        "context": np.rint(planes.context / steps).astype(np.int8),
        "steps": steps,
        "state": planes.state,
    }


def member(picture: str, array: str) -> str:
    return f"{array} {picture}"


@dataclass
class Stored:
    """Its arrays are read when they are asked for, and are not kept."""

    details: Details
    sample: str

    @cached_property
    def contents(self) -> Contents:
        return Contents.model_validate_json(self._array("", "contents").tobytes())

    @property
    def traced(self) -> list[PictureEntry]:
        return [picture for picture in self.contents.pictures if picture.box and picture.tracing]

    def planes(self, picture: PictureEntry) -> Planes:
        assert picture.box
        greys, context, steps, state = (
            self._array(picture.name, name) for name in ("greys", "context", "steps", "state")
        )
        return Planes(greys * GREY_STEP, context * steps, state, picture.box, self.contents.upright)

    def tracing(self, picture: PictureEntry) -> np.ndarray:
        return self._array(picture.name, "tracing")

    def examples(self, picture: PictureEntry) -> Examples:
        return Examples(*(self._array(picture.name, name) for name in Examples._fields))

    def _array(self, picture: str, name: str) -> np.ndarray:
        array = self.details.array(member(picture, name), self.sample)
        assert array is not None
        return array


def stored_samples(details: Details) -> list[str]:
    """Those that have anything to outline, in order."""
    return list(details.values.index)
