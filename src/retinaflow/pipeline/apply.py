"""Using a saved model on new scans: the one path of `apply:`, `predict` and Python."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.io.results import save_table
from retinaflow.io.shards import Shards
from retinaflow.methods.damage import blaming_unchecked
from retinaflow.methods.model import Card, Model
from retinaflow.methods.registry import get_method
from retinaflow.pipeline.inspect import describe_scans
from retinaflow.pipeline.measure import measure_batch
from retinaflow.pipeline.rows import classified_rows, patient_groups
from retinaflow.study.cohort import field_of_view, for_measuring, read_new_sheet
from retinaflow.study.config import ConfigText
from retinaflow.study.familiar import assumptions, familiar_flags, tallies, training_copies
from retinaflow.study.quality import all_flags, find_twins, picture_flags, sizes
from retinaflow.study.samples import Flag, Sample
from retinaflow.study.settings import ApplySettings
from retinaflow.study.sheet import Sheet, same_text
from retinaflow.study.tasks import classes_by_label, unit_of


@dataclass(frozen=True)
class Applied:
    """A model's verdict on a sheet. There are `metrics` only where the sheet has a truth."""

    predictions: pd.DataFrame
    metrics: pd.DataFrame | None
    qc: pd.DataFrame
    assumptions: tuple[str, ...] = ()  # what the metrics take on trust, in words

    def save(self, folder: str | Path) -> None:
        for name in ("qc", "metrics", "predictions"):
            save_table(getattr(self, name), Path(folder, f"{name}.csv"))


def apply_model(output: Path, model: str, sheet: Sheet, seen: list[str]) -> None:
    _predict(Model.load(model), sheet, seen).save(output.parent)


def predict_sheet(model: Model, sheet: str | Path) -> Applied:
    """`sheet` is a sample sheet, or a YAML file with the keys of an `apply` entry."""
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
    rules = get_method(card.method).sheet
    new = read_new_sheet(entry, rules, card.layers, card.fov_mm, base)
    # A model holds no ids, so any of these patients may have trained it.
    seen = [sample.patient for sample in new.samples] if entry.same_patients else []
    applied = _predict(model, new, seen)
    if applied.metrics is None:
        return applied
    assumed = assumptions(new.samples, entry.same_patients, bool(card.picture_simhashes))
    return replace(applied, assumptions=tuple(assumed))


def _predict(model: Model, sheet: Sheet, seen: Collection[str]) -> Applied:
    """The samples of the patients in `seen` are predicted, but enter no metric."""
    card, method, samples = model.card, get_method(model.card.method), sheet.samples
    described, problems = describe_scans(samples, method.previewer)
    if problems:
        raise InputError(*problems)
    pictures = pd.DataFrame(described)
    checks, twins = [picture_flags(pictures, method.grey)], find_twins(pictures)
    listed = _sample_rows(card, samples)
    listed["group"] = patient_groups(listed.assign(patient=listed.pop("person")), twins)
    copies = training_copies(pictures, card.picture_hashes, card.picture_simhashes)
    familiar = familiar_flags(listed, copies, seen)
    flags = [*sheet.flags, *familiar, *_unlike_training(card, samples, pictures)]
    evaluator = resolve_name(method.evaluator)(card.evaluator)
    with TemporaryDirectory() as folder:
        shards = _measure(card, samples, Path(folder))
        checks += [recipe.table("flags") for recipe in shards.values()]
        deciding = shards.get(method.rows_recipe or "", Shards([]))
        rows = classified_rows(listed, checks[0], deciding)
        if rows.empty:
            reasons = "; ".join(all_flags([], checks, twins)["message"].unique()[:3])
            raise InputError(Problem(sheet.name, f"no sample can be used ({reasons})", "Check it"))
        if card.unit == "sample":
            rows["unit"] = range(len(rows))
        with blaming_unchecked(card.array_shapes, model.source):
            predictions = rows.join(evaluator.predict(model.fitted, method.grid, shards, rows))

    if "unusual" in predictions:
        far = predictions.pop("unusual").groupby(predictions["sample"]).mean() > 0.5
        message = "Its features are far from those of the training scans"
        flags += [Flag(sample, "unusual", "warning", message) for sample in far.index[far]]
    unseen = predictions[~predictions["sample"].isin([flag.sample for flag in familiar])]
    metrics = evaluator.score(model.fitted, unseen) if len(unseen) else None
    if metrics is not None:
        left_out = predictions["sample"].nunique() - unseen["sample"].nunique()
        counts = tallies(_with_truth(unseen), left_out)
        metrics = pd.concat([metrics, counts], ignore_index=True)
    qc = all_flags(flags, checks, twins)
    concerns = qc.groupby("sample")["check"].agg(lambda checks: " ".join(checks.unique()))
    predictions["flags"] = [concerns.get(sample, "") for sample in predictions["sample"]]
    return Applied(predictions.drop(columns=["eye", "unit", "group"]), metrics, qc)


def _with_truth(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a class or, in a task without classes, a tracing."""
    return rows[rows["traced_px"].notna() if "traced_px" in rows else rows["label"] != ""]


def _measure(card: Card, samples: list[Sample], folder: Path) -> dict[str, Shards]:
    method = get_method(card.method)
    bare = [for_measuring(sample, method.sheet) for sample in samples]
    shards = {}
    for number, (recipe, settings) in enumerate(card.recipes.items()):
        paths = []
        for start in range(0, len(bare), method.batch_size):
            batch = bare[start : start + method.batch_size]
            stamps = {sample.id: str(place) for place, sample in enumerate(batch)}
            paths.append(folder / f"{number}-{start}" / "shard.zip")
            measure_batch(paths[-1], batch, method.measurer, settings, stamps)
        shards[recipe] = Shards(paths)
    return shards


def _known_labels(card: Card) -> dict[str, str]:
    """Each label's class. A new sheet may also use the classes' own names."""
    return {same_text(name): name for name in card.classes} | classes_by_label(card.classes)


def _sample_rows(card: Card, samples: list[Sample]) -> pd.DataFrame:
    by_label = _known_labels(card)
    rows = pd.DataFrame(
        [
            (
                s.id,
                s.patient,
                s.eye,
                by_label.get(same_text(s.label), ""),
                s.patient or f"of {s.id}",
            )
            for s in samples
        ],
        columns=["sample", "patient", "eye", "label", "person"],
    )
    units = pd.Series([unit_of(sample, card.unit) for sample in samples])
    return rows.assign(unit=pd.factorize(units)[0])


def _unlike_training(card: Card, samples: list[Sample], pictures: pd.DataFrame) -> Iterator[Flag]:
    for sample, size in zip(pictures["sample"], sizes(pictures), strict=True):
        if size not in card.sizes and len(card.sizes) <= 5:  # cropped scans have no usual size
            message = f"It is {size} px, but the model learnt from {', '.join(card.sizes)}"
            yield Flag(sample, "training_size", "warning", message)
    known, own_task = _known_labels(card), get_method(card.method).own_task
    for new in samples:
        field = field_of_view(new)
        if field and card.fields_mm and field not in card.fields_mm:
            trained = ", ".join(f"{mm:g}" for mm in card.fields_mm)
            message = f"It covers {field:g} mm, but the model learnt from {trained}"
            yield Flag(new.id, "training_scale", "warning", message)
        if new.label and not own_task and same_text(new.label) not in known:
            message = f"The model has no class for '{new.label}': not scored"
            yield Flag(new.id, "other_label", "note", message)
