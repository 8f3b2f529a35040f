"""Checking and measuring a new sheet's scans, as those of a saved model were."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from retinaflow.errors import InputError
from retinaflow.framework.extractor import Extractor
from retinaflow.framework.measuring import BatchFiles, measure_batch
from retinaflow.framework.model import Card, Model
from retinaflow.io.bundles import Details, details_by_recipe
from retinaflow.pipeline.jobs.inspect import inspect_samples
from retinaflow.pipeline.jobs.unite import Checks, united
from retinaflow.study.cohort import field_of_view, for_measuring
from retinaflow.study.familiar import training_copies
from retinaflow.study.fusing import links_of
from retinaflow.study.quality import FLAG_COLUMNS, find_twins, picture_flags, sizes
from retinaflow.study.samples import Flag, Sample
from retinaflow.study.sheet import Sheet

Recipes = Sequence[tuple[str, Extractor]]  # with their studies


class NewScans(NamedTuple):
    checks: Checks  # with the flags of measuring too
    copies: set[str]  # the samples that hold a training picture
    shards: list[Path]  # of features
    details: dict[str, Details]  # by recipe


def examine_sheet(model: Model, sheet: Sheet, folder: Path) -> NewScans:
    """The shards and details are files in `folder`. Raises InputError for unreadable scans."""
    if not model.card.sources:
        return _examine(model.card, model.extractors, sheet.samples, folder)
    links, parts = links_of(sheet.samples, sheet.parts), {}
    for study, card in model.card.sources.items():
        matched = set(links[study].values())
        samples = [sample for sample in sheet.parts[study].samples if sample.id in matched]
        recipes = [recipe for recipe in model.extractors if recipe[0] == study]
        (folder / study).mkdir()
        parts[study] = _examine(card, recipes, samples, folder / study)
    return NewScans(
        united(links, {study: part.checks for study, part in parts.items()}),
        {name for s, link in links.items() for name, own in link.items() if own in parts[s].copies},
        [shard for part in parts.values() for shard in part.shards],
        details={},
    )


def _examine(card: Card, recipes: Recipes, listed: list[Sample], folder: Path) -> NewScans:
    samples, described, problems = inspect_samples(listed, card.modality)
    if problems:
        raise InputError(*problems)
    pictures = pd.DataFrame(described)
    batches = _measure(card, recipes, samples, folder)
    details = details_by_recipe(files.details for files in batches)
    flags = [
        picture_flags(pictures, card.modality.grey),
        pd.DataFrame(_unlike_training(card, samples, pictures), columns=FLAG_COLUMNS),
        *(recipe.table("flags") for recipe in details.values()),
    ]
    return NewScans(
        Checks(pictures, pd.concat(flags, ignore_index=True), find_twins(pictures)),
        training_copies(pictures, card.picture_hashes, card.picture_simhashes),
        [files.shards["features"] for files in batches],
        details,
    )


def _measure(card: Card, recipes: Recipes, samples: list[Sample], folder: Path) -> list[BatchFiles]:
    bare = [for_measuring(sample, card.modality.sheet) for sample in samples]
    size = card.modality.batch_size(bare)
    batches: list[BatchFiles] = []
    for study, extractor in recipes:
        tables = extractor.sources(study, card.layers)
        for source, start in product(tables, range(0, len(bare), size)):
            batch = [sample.of_layer(source.layer) for sample in bare[start:][:size]]
            stamps = {sample.id: str(place) for place, sample in enumerate(batch)}
            stem = folder / str(len(batches))
            batches.append(
                BatchFiles(stem.with_suffix(".zip"), {"features": stem.with_suffix(".parquet")})
            )
            measure_batch(extractor, source, batch, stamps, batches[-1])
    return batches


def _unlike_training(card: Card, samples: list[Sample], pictures: pd.DataFrame) -> Iterator[Flag]:
    for sample, size in zip(pictures["sample"], sizes(pictures), strict=True):
        if size not in card.sizes and len(card.sizes) <= 5:  # cropped scans have no usual size
            message = f"It is {size} px, but the model learnt from {', '.join(card.sizes)}"
            yield Flag(sample, "training_size", "warning", message)
    for new in samples:
        field = field_of_view(new)
        trained = ", ".join(f"{mm:g}" for mm in card.fields_mm)
        if trained and not field:
            message = f"No `fov_mm` is given, and the model learnt from fields of {trained} mm"
            yield Flag(new.id, "assumed_field", "warning", message)
        elif trained and field not in card.fields_mm:
            message = f"It covers {field:g} mm, but the model learnt from {trained}"
            yield Flag(new.id, "training_scale", "warning", message)
