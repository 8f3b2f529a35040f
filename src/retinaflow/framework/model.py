"""The saved model: all that is needed to measure and judge new scans, and nothing that runs."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

from pydantic import TypeAdapter

from retinaflow.errors import InputError, Problem
from retinaflow.framework import final_model, format_1  # noqa: F401 (the first declares specs)
from retinaflow.framework.damage import REMEDY, Shapes, check_shapes, shapes_of
from retinaflow.framework.extractor import Extractor
from retinaflow.framework.method import method_names, method_type
from retinaflow.framework.modality import Modality
from retinaflow.framework.spec import SPEC_TYPES, to_json
from retinaflow.framework.steps import Predictor, Unit
from retinaflow.io.bundle import Bundle, bundle_bytes
from retinaflow.learn.candidates import Arrays

FORMAT = 2


@dataclass(frozen=True)
class Card:
    """What a model was made for, and from what sort of scans."""

    method: str
    version: str  # of retinaflow
    classes: dict[str, list[str]]  # each class's labels
    unit: Unit
    layers: list[str]
    fov_mm: float | None  # the study's, for sheets that state none
    sizes: list[str]  # of the training pictures, as "304×304"
    fields_mm: list[float]
    picture_hashes: list[str]
    picture_simhashes: list[str] = field(default_factory=list)  # these know a copy saved again
    own_modality: Modality | None = None  # where the study's is not simply its method's
    sources: dict[str, "Card"] = field(default_factory=dict)  # of a fusion, by study
    threshold: tuple[str, float] = ("youden", 0.0)  # what it was set for

    @property
    def modality(self) -> Modality:
        return self.own_modality or method_type(self.method).modality


@dataclass(frozen=True)
class Model:
    """One that learnt from another version of a recipe has only its card, and cannot predict."""

    card: Card
    extractors: Sequence[tuple[str, Extractor]]  # with the studies whose tables they give
    predictor: Predictor | None
    arrays: Arrays
    source: str = "the model"  # its file, for messages
    saved_shapes: Shapes = field(default_factory=dict)  # format 1 lists none

    def to_bytes(self) -> bytes:
        recipes = [
            {"study": study, "version": extractor.version, "extractor": extractor}
            for study, extractor in self.extractors
        ]
        header = {"format": FORMAT, "card": self.card, "recipes": recipes}
        header |= {"predictor": self.predictor, "shapes": shapes_of(self.arrays)}
        plain = json.loads(json.dumps(header, default=to_json))
        return bundle_bytes([("model", plain), *self.arrays.items()])

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        try:
            return cls._read(str(path))
        except FileNotFoundError:
            raise InputError(
                Problem(str(path), "there is no such file", "Check the path")
            ) from None
        except (OSError, BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError):
            what = "is not a retinaflow model, or is damaged"
            raise InputError(Problem(str(path), what, REMEDY)) from None

    @classmethod
    def _read(cls, path: str) -> "Model":
        bundle = Bundle(path)
        header = bundle["model"]
        cards = [header["card"], *header["card"].get("sources", {}).values()]
        if header["format"] > FORMAT or any(c["method"] not in method_names() for c in cards):
            what = f"was saved by a newer retinaflow (model format {header['format']})"
            raise InputError(Problem(path, what, "Upgrade retinaflow"))
        for each in cards:
            method_type(each["method"])  # which declares the specs that the header names
        card = TypeAdapter(Card).validate_python(header["card"])
        arrays = {name: bundle[name] for name in bundle.names("npy")}
        check_shapes(arrays, shapes := header.get("shapes", {}), path)
        recipes = format_1.recipes(header) if header["format"] == 1 else header["recipes"]
        if not all(_is_current(each["extractor"]["type"], each["version"]) for each in recipes):
            return cls(card, (), None, arrays, path, shapes)
        predictor = (
            format_1.predictor(header, arrays) if header["format"] == 1 else header["predictor"]
        )
        extractors = [
            (each["study"], Extractor.model_validate(each["extractor"])) for each in recipes
        ]
        return cls(card, extractors, Predictor.model_validate(predictor), arrays, path, shapes)

    def usable_predictor(self) -> Predictor:
        if self.predictor is None:
            what = (
                f"learnt from measurements of retinaflow {self.card.version}, and this release "
                f"measures {self.card.method} differently"
            )
            raise InputError(Problem(self.source, what, "Refit it with `retinaflow run`"))
        return self.predictor


def _is_current(extractor: str, version: int) -> bool:
    return getattr(SPEC_TYPES.get(extractor), "version", None) == version
