"""Checking and measuring a new sheet's scans, as those of a saved model were."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from math import ceil
from pathlib import Path
from shutil import make_archive, unpack_archive
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from retinaflow.errors import InputError
from retinaflow.framework.measuring import BatchFiles, measure_batch
from retinaflow.framework.model import Card, Model
from retinaflow.io.atomic import write_bytes
from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.io.bundles import Bundles, Details, details_by_recipe
from retinaflow.io.digests import refuse_changed
from retinaflow.parallel import parallel_map, workers_for
from retinaflow.pipeline.jobs.arguments import MeasureNew, Recipes
from retinaflow.pipeline.jobs.inspect import Inspection, inspect_samples
from retinaflow.pipeline.jobs.unite import Checks, united
from retinaflow.study.cohort import field_of_view, for_measuring
from retinaflow.study.familiar import training_copies
from retinaflow.study.fusing import links_of, samples_by_source
from retinaflow.study.quality import FLAG_COLUMNS, find_twins, picture_flags, sizes
from retinaflow.study.samples import Flag, Sample
from retinaflow.study.sheet import Sheet

# A batch is measured into a folder, which holds this bundle and RECIPE/N.zip and RECIPE/N.parquet.
INSPECTION = "inspection.zip"
BATCHES_A_WORKER = 4  # so that none is left alone with a long batch at the end


class NewScans(NamedTuple):
    checks: Checks  # with the flags of measuring too
    copies: set[str]  # the samples that hold a training picture
    shards: list[Path]  # of features
    details: dict[str, Details]  # by recipe; of a fusion, by STUDY/RECIPE


def measure_new(job: MeasureNew, output: str) -> None:
    """The job for one batch of a sheet under `apply`. It need not wait for the model."""
    inspection = inspect_samples(job.scans.samples, job.recipes.modality)
    if inspection.problems:
        raise InputError(*inspection.problems)
    with TemporaryDirectory() as work:
        _measure(job.recipes, (Path(work, "batch"), inspection))
        refuse_changed(job.scans.files)
        archive = make_archive(f"{work}/batch", "zip", Path(work, "batch"))
        write_bytes(Path(output), Path(archive).read_bytes())


def unpack_batches(archives: Iterable[str], folder: Path) -> None:
    """Put what the jobs measured into `folder`, as `measure_sheet` would have."""
    for number, archive in enumerate(archives):
        unpack_archive(archive, folder / str(number))


def measure_sheet(model: Model, sheet: Sheet, folder: Path, cores: int | None) -> None:
    """Raises InputError, before the long work, with all the scans that cannot be read."""
    for study, card, listed in _parts(model, sheet):
        extractors = [extractor for name, extractor in model.extractors if name == study]
        for extractor in extractors:
            extractor.fetch()
        samples = [for_measuring(sample, card.modality.sheet) for sample in listed]
        workers = workers_for(sum(e.cost(s).seconds for e in extractors for s in samples), cores)
        size = card.modality.batch_size(samples)
        if workers > 1:
            size = min(size, ceil(len(samples) / (workers * BATCHES_A_WORKER)))
        batches = [samples[start : start + size] for start in range(0, len(samples), size)]
        recipes = Recipes(study, card.modality, card.layers, extractors)
        with parallel_map(min(workers, len(batches))) as each:
            inspections = list(each(partial(inspect_samples, modality=card.modality), batches))
            if problems := [problem for one in inspections for problem in one.problems]:
                raise InputError(*problems)
            places = [(folder / f"{study}-{n:06}", one) for n, one in enumerate(inspections)]
            list(each(partial(_measure, recipes), places))


def _measure(recipes: Recipes, batch: tuple[Path, Inspection]) -> None:
    folder, (samples, pictures, _) = batch
    members = {"study": recipes.study, "pictures": pd.DataFrame(pictures)}
    write_bundle(folder / INSPECTION, members.items())
    stamps = {sample.id: str(place) for place, sample in enumerate(samples)}
    for extractor in recipes.extractors:
        for number, source in enumerate(extractor.sources(recipes.study, list(recipes.layers))):
            stem = folder / source.recipe / str(number)
            files = BatchFiles(stem.with_suffix(".zip"), {"features": stem.with_suffix(".parquet")})
            of_layer = [sample.of_layer(source.layer) for sample in samples]
            measure_batch(extractor, source, of_layer, stamps, files)


def _parts(model: Model, sheet: Sheet) -> Iterator[tuple[str, Card, list[Sample]]]:
    """The study that the model learnt from, or each source of a fusion, with its samples."""
    if not model.card.sources:
        yield model.extractors[0][0], model.card, sheet.samples
    for study, samples in samples_by_source(sheet).items():
        yield study, model.card.sources[study], samples


def gather(model: Model, sheet: Sheet, folder: Path) -> NewScans:
    """From the batches that were measured into `folder`."""
    inspections = [Bundle(path) for path in sorted(folder.glob(f"*/{INSPECTION}"))]
    parts = {}
    for study, card, samples in _parts(model, sheet):
        own = [Path(each.path) for each in inspections if each["study"] == study]
        recipes = [extractor.name for name, extractor in model.extractors if name == study]
        parts[study] = _gather_part(card, samples, own, recipes)
    if not model.card.sources:
        return next(iter(parts.values()))
    links = links_of(sheet.samples, sheet.parts)
    return NewScans(
        united(links, {study: part.checks for study, part in parts.items()}),
        {name for s, link in links.items() for name, own in link.items() if own in parts[s].copies},
        [shard for part in parts.values() for shard in part.shards],
        {f"{s}/{name}": each for s, part in parts.items() for name, each in part.details.items()},
    )


def _gather_part(
    card: Card, samples: list[Sample], inspections: Sequence[Path], recipes: Sequence[str]
) -> NewScans:
    pictures = Bundles(inspections).table("pictures")
    folders = [path.parent / recipe for path in inspections for recipe in recipes]
    details = details_by_recipe(path for each in folders for path in sorted(each.glob("*.zip")))
    flags = [
        picture_flags(pictures, card.modality.grey),
        pd.DataFrame(_unlike_training(card, samples, pictures), columns=FLAG_COLUMNS),
        *(recipe.table("flags") for recipe in details.values()),
    ]
    return NewScans(
        Checks(pictures, pd.concat(flags, ignore_index=True), find_twins(pictures)),
        training_copies(pictures, card.picture_hashes, card.picture_simhashes),
        [path for each in folders for path in sorted(each.glob("*.parquet"))],
        details,
    )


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
