"""Using a saved model on new scans: the one path of `apply:`, `predict` and Python."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.damage import blaming_unchecked
from retinaflow.framework.features import FeatureShards
from retinaflow.framework.measuring import BatchFiles, measure_batch
from retinaflow.framework.method import method_type
from retinaflow.framework.model import Card, Model
from retinaflow.framework.task import unit_numbers
from retinaflow.io.adoption import adopt_predictions
from retinaflow.io.bundles import Details, details_by_recipe
from retinaflow.io.digests import refuse_changed
from retinaflow.io.ledger import Ledger, Outputs
from retinaflow.pipeline.folders import writing
from retinaflow.pipeline.jobs.arguments import Apply
from retinaflow.pipeline.jobs.inspect import inspect_samples
from retinaflow.pipeline.jobs.rows import classified_rows, patient_groups
from retinaflow.study.cohort import field_of_view, for_measuring, read_new_sheet
from retinaflow.study.config import ConfigText
from retinaflow.study.familiar import assumptions, familiar_flags, tallies, training_copies
from retinaflow.study.quality import all_flags, find_twins, picture_flags, sizes
from retinaflow.study.samples import Flag, Sample
from retinaflow.study.settings import ApplySettings
from retinaflow.study.sheet import Sheet
from retinaflow.study.tasks import class_for_label


@dataclass(frozen=True)
class Applied:
    """A model's verdict on a sheet. There are `metrics` only where the sheet has a truth."""

    predictions: pd.DataFrame
    metrics: pd.DataFrame | None
    qc: pd.DataFrame
    assumptions: tuple[str, ...] = ()  # what the metrics take on trust, in words

    def save(self, folder: str | Path) -> None:
        """Replaces only what an earlier prediction left in that folder."""
        adopt_predictions(ledger := Ledger(Path(folder)), "predict")
        with ledger.writing("predict") as outputs:
            self.add_to(outputs, Path(folder))

    def add_to(self, outputs: Outputs, folder: Path) -> None:
        for name in ("qc", "metrics", "predictions"):
            outputs.add_table(folder / f"{name}.csv", getattr(self, name))


def apply(job: Apply, model: str, predictions: str) -> None:
    applied, folder = _predict(Model.load(model), job.sheet, job.seen), Path(predictions).parent
    refuse_changed(job.scans.files)
    with writing("apply", folder) as outputs:
        applied.add_to(outputs, folder)


def predict_sheet(model: Model, sheet: str | Path) -> Applied:
    """`sheet` is a sample sheet, or a YAML file with the keys of an `apply` entry."""
    model.usable_predictor()
    entry, base = ApplySettings(samples=str(sheet)), Path()
    if Path(sheet).suffix.lower() in (".yaml", ".yml"):
        text, keys = ConfigText([sheet]), []
        values = text.values
        # The entry may stand bare, under its name, or under `apply` and its name.
        while len(values) == 1 and "samples" not in values:
            keys.append(next(iter(values)))
            if not isinstance(values := values[keys[-1]], dict):
                break
        entry, base = text.parse(ApplySettings, *keys), Path(sheet).parent
    card = model.card
    rules = card.modality.sheet
    new = read_new_sheet(entry, rules, card.layers, card.fov_mm, base)
    # A model holds no ids, so any of these patients may have trained it.
    seen = [sample.patient for sample in new.samples] if entry.same_patients else []
    applied = _predict(model, new, seen)
    if applied.metrics is None:
        return applied
    knows_copies = bool(card.picture_simhashes) or not rules.has_scans
    assumed = assumptions(new.samples, entry.same_patients, knows_copies)
    return replace(applied, assumptions=tuple(assumed))


def _predict(model: Model, sheet: Sheet, seen: Collection[str]) -> Applied:
    """The samples of the patients in `seen` are predicted, but enter no metric."""
    card, predictor = model.card, model.usable_predictor()
    modality = card.modality
    samples, described, problems = inspect_samples(sheet.samples, modality)
    if problems:
        raise InputError(*problems)
    pictures = pd.DataFrame(described)
    checks, twins = [picture_flags(pictures, modality.grey)], find_twins(pictures)
    listed = _sample_rows(card, samples)
    listed["group"] = patient_groups(listed.assign(patient=listed.pop("person")), twins)
    copies = training_copies(pictures, card.picture_hashes, card.picture_simhashes)
    familiar = familiar_flags(listed, copies, seen)
    flags = [*sheet.flags, *familiar, *_unlike_training(card, samples, pictures)]
    with TemporaryDirectory() as folder:
        features, details = _measure(model, samples, Path(folder))
        rows = classified_rows(listed, checks[0], details.values())
        checks += [recipe.table("flags") for recipe in details.values()]
        if rows.empty:
            reasons = "; ".join(all_flags([], checks, twins)["message"].unique()[:3])
            raise InputError(Problem(sheet.name, f"no sample can be used ({reasons})", "Check it"))
        rows["unit"] = unit_numbers(rows, card.unit)
        with blaming_unchecked(model.saved_shapes, model.source):
            predictions = rows.join(predictor.predict(model.arrays, features, details, rows))

    if "unusual" in predictions:
        far = predictions.pop("unusual").groupby(predictions["sample"]).mean() > 0.5
        message = "Its features are far from those of the training scans"
        flags += [Flag(sample, "unusual", "warning", message) for sample in far.index[far]]
    unseen = predictions[~predictions["sample"].isin([flag.sample for flag in familiar])]
    metrics = None
    if len(scored := predictor.with_truth(unseen)):
        left_out = predictions["sample"].nunique() - unseen["sample"].nunique()
        metrics = pd.concat([predictor.score(scored), tallies(scored, left_out)], ignore_index=True)
    qc = all_flags(flags, checks, twins)
    concerns = qc.groupby("sample")["check"].agg(lambda checks: " ".join(checks.unique()))
    predictions["flags"] = [concerns.get(sample, "") for sample in predictions["sample"]]
    return Applied(predictions.drop(columns=["eye", "unit", "group"]), metrics, qc)


def _measure(
    model: Model, samples: list[Sample], folder: Path
) -> tuple[FeatureShards, dict[str, Details]]:
    modality = model.card.modality
    bare = [for_measuring(sample, modality.sheet) for sample in samples]
    size = modality.batch_size(bare)
    batches: list[BatchFiles] = []
    for study, extractor in model.extractors:
        for source, start in product(
            extractor.sources(study, model.card.layers), range(0, len(bare), size)
        ):
            batch = [sample.of_layer(source.layer) for sample in bare[start:][:size]]
            stamps = {sample.id: str(place) for place, sample in enumerate(batch)}
            stem = folder / str(len(batches))
            batches.append(
                BatchFiles(stem.with_suffix(".zip"), {"features": stem.with_suffix(".parquet")})
            )
            measure_batch(extractor, source, batch, stamps, batches[-1])
    shards = FeatureShards(files.shards["features"] for files in batches)
    return shards, details_by_recipe(files.details for files in batches)


def _sample_rows(card: Card, samples: list[Sample]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (
                s.id,
                s.patient,
                s.eye,
                class_for_label(s.label, card.classes),
                s.patient or f"of {s.id}",
            )
            for s in samples
        ],
        columns=["sample", "patient", "eye", "label", "person"],
    )


def _unlike_training(card: Card, samples: list[Sample], pictures: pd.DataFrame) -> Iterator[Flag]:
    for sample, size in zip(pictures["sample"], sizes(pictures), strict=True):
        if size not in card.sizes and len(card.sizes) <= 5:  # cropped scans have no usual size
            message = f"It is {size} px, but the model learnt from {', '.join(card.sizes)}"
            yield Flag(sample, "training_size", "warning", message)
    own_task = method_type(card.method).own_task
    for new in samples:
        field = field_of_view(new)
        if field and card.fields_mm and field not in card.fields_mm:
            trained = ", ".join(f"{mm:g}" for mm in card.fields_mm)
            message = f"It covers {field:g} mm, but the model learnt from {trained}"
            yield Flag(new.id, "training_scale", "warning", message)
        if new.label and not own_task and not class_for_label(new.label, card.classes):
            message = f"The model has no class for '{new.label}': not scored"
            yield Flag(new.id, "other_label", "note", message)
