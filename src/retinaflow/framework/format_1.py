"""Models of format 1, which 0.1.0 saved, put in the terms of the present format.

Their recipes are all of version 1. This module names what they meant then, and so imports no
method. A method whose recipe has a later version needs no predictor here.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from retinaflow.learn.candidates import Arrays

Json = dict[str, Any]


def recipes(header: Json) -> list[Json]:
    card = header["card"]
    return [
        {"study": "", "version": 1, "extractor": _extractor(card["method"], settings)}
        for settings in card["recipes"].values()
    ]


def _extractor(method: str, settings: Json) -> Json:
    if method == "octa_texture":
        return settings | {"type": "BriefHistogram" if "pairs" in settings else "LbpHistogram"}
    types = {
        "octa_rings": "RingFeatures",
        "oct_layers": "LayerFeatures",
        "fundus_roi": "RegionFeatures",
        "fa_leakage": "PixelCourses",
    }
    return settings | {"type": types[method]}


def predictor(header: Json, arrays: Arrays) -> Json:
    method, fitted = header["card"]["method"], header["fitted"]
    searches = [SEARCHES[method](each, arrays) for each in fitted["searches"]]
    members = fitted["members"]
    if method != "octa_texture":
        members = [each | {"set": each["search"]} for each in members]
    return {
        "type": "EnsemblePredictor",
        "classes": fitted["classes"],
        "searches": searches,
        "members": members,
    }


def _texture(search: Json, arrays: Arrays) -> Json:
    settings, [recipe] = search["settings"], search["recipes"]
    kernel = {
        "type": "KernelSearch",
        "name": search["name"],
        "title": settings["descriptor"],
        "tables": [["", recipe, layer] for layer in settings["layers"]],
        "pca_variance": settings["pca_variance"],
    }
    return {"search": kernel, "scales": [{}] * len(settings["layers"])}


def _regions(search: Json, arrays: Arrays) -> Json:
    """Its members are fitted already, so it needs no classifiers' settings."""
    features = {
        "type": "RegionFeatureSet",
        "name": search["name"],
        "sources": [["", *search["recipes"]]],
        "extended": search["settings"]["features"] == "extended",
    }
    bands, bits, first, last = arrays[f"search/{search['name']}/camera"].tolist()
    scale: Json = {"bands": f"{bands:g}", "bits": f"{bits:g}"}
    scale |= {} if np.isnan(first) else {"first wavelength": first, "last wavelength": last}
    named = {"type": "ClassifierSearch", "name": search["name"]}
    return {"search": named | {"sets": [features], "classifiers": []}, "scales": [scale]}


SEARCHES: dict[str, Callable[[Json, Arrays], Json]] = {
    "octa_texture": _texture,
    "fundus_roi": _regions,
}
