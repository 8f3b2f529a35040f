"""The saved model: all that is needed to measure and judge new scans, and nothing that runs."""

import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from retinaflow.errors import InputError, Problem
from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.methods.damage import Shapes, check_shapes, shapes_of
from retinaflow.methods.registry import METHODS
from retinaflow.methods.task import Fitted

FORMAT = 1


@dataclass(frozen=True)
class Card:
    """What a model was made for, and from what sort of scans."""

    method: str
    version: str  # of retinaflow
    classes: dict[str, list[str]]  # each class's labels
    unit: str
    layers: list[str]
    fov_mm: float | None  # the study's, for sheets that state none
    recipes: dict[str, dict[str, Any]]
    evaluator: dict[str, Any]
    sizes: list[str]  # of the training pictures, as "304×304"
    fields_mm: list[float]
    picture_hashes: list[str]
    picture_simhashes: list[str] = field(default_factory=list)  # these know a copy saved again
    array_shapes: Shapes = field(default_factory=dict)  # noted on saving


@dataclass(frozen=True)
class Model:
    card: Card
    fitted: Fitted
    source: str = "the model"  # its file, for messages

    def save(self, path: Path) -> None:
        card = asdict(self.card) | {"array_shapes": shapes_of(self.fitted.arrays)}
        header = {"format": FORMAT, "card": card, "fitted": self.fitted.settings}
        write_bundle(path, [("model", header), *self.fitted.arrays.items()])

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        try:
            bundle = Bundle(path)
            header = bundle["model"]
            if header["format"] > FORMAT or header["card"]["method"] not in METHODS:
                what = f"was saved by a newer retinaflow (model format {header['format']})"
                raise InputError(Problem(str(path), what, "Upgrade retinaflow"))
            card = Card(**header["card"])
            arrays = {name: bundle[name] for name in bundle.names("npy")}
            check_shapes(arrays, card.array_shapes, str(path))
            return cls(card, Fitted(list(card.recipes), header["fitted"], arrays), str(path))
        except FileNotFoundError:
            raise InputError(
                Problem(str(path), "there is no such file", "Check the path")
            ) from None
        except (OSError, BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
            what = "is not a retinaflow model, or is damaged"
            raise InputError(Problem(str(path), what, "Copy the task's model.zip again")) from None
