"""Using a saved model on new scans: the one path of `apply:`, `predict` and Python."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.damage import blaming_unchecked
from retinaflow.framework.features import FeatureShards
from retinaflow.framework.learners import under
from retinaflow.framework.measuring import masks_table
from retinaflow.framework.method import method_type
from retinaflow.framework.model import Card, Model
from retinaflow.framework.task import unit_numbers
from retinaflow.io.adoption import adopt_predictions
from retinaflow.io.ledger import Ledger, Outputs
from retinaflow.learn.shift import FALSE_ALARMS, shift_p
from retinaflow.pipeline.folders import writing
from retinaflow.pipeline.jobs.arguments import Apply
from retinaflow.pipeline.jobs.new_scans import gather, measure_sheet, unpack_batches
from retinaflow.pipeline.jobs.rows import classified_rows, patient_groups
from retinaflow.pipeline.jobs.unite import id_table
from retinaflow.study.bare import (
    SETTINGS,
    bare_sheet,
    cells_and_keys,
    is_scan,
    refuse_without_sheet,
    scans_among,
)
from retinaflow.study.cohort import fit_to_model, read_new_sheet
from retinaflow.study.config import ConfigText
from retinaflow.study.familiar import OTHER_SOURCE, SHIFT_TEXT, assumptions, familiar_flags, tallies
from retinaflow.study.fusing import links_of
from retinaflow.study.fusion_settings import FusedApplySettings, read_fused_sheet
from retinaflow.study.quality import all_flags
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
    masks: pd.DataFrame | None = None  # as in a study's masks/, from a model that outlines

    def save(self, folder: str | Path) -> None:
        """Replaces only what an earlier prediction left in that folder."""
        adopt_predictions(ledger := Ledger(Path(folder)), "predict")
        with ledger.writing("predict") as outputs:
            self.add_to(outputs, Path(folder))

    def add_to(self, outputs: Outputs, folder: Path) -> None:
        for name in ("qc", "metrics", "predictions"):
            outputs.add_table(folder / f"{name}.csv", getattr(self, name))
        if self.masks is not None:
            outputs.add(folder / "masks" / "found.parquet", self.masks.to_parquet(index=False))


class Verdict(NamedTuple):
    """With what it rests on."""

    applied: Applied
    scored: pd.DataFrame  # the rows of the predictions that enter the metrics, with group and unit
    profile: np.ndarray  # of every row of the predictions
    pictures: pd.DataFrame


def apply(job: Apply, model: str, batches: list[str], predictions: str) -> None:
    with TemporaryDirectory() as measured:
        unpack_batches(batches, Path(measured))
        applied = _verdict(Model.load(model), job.sheet, job.seen, Path(measured)).applied
    folder = Path(predictions).parent
    with writing("apply", folder) as outputs:
        applied.add_to(outputs, folder)


def predict_paths(
    model: Model, paths: Sequence[Path], given: Mapping[str, object], cores: int | None
) -> Applied:
    """Of scans, whose cells and keys are `given`; or of one sheet or YAML file."""
    sheets = [path for path in paths if not path.is_dir() and not is_scan(path)]
    if sheets and (len(paths) > 1 or given):
        what = "is no scan, and a sheet takes no other path and no --set"
        raise InputError(Problem(str(sheets[0]), what, "Give scans alone, or one sheet alone"))
    new, entry, seen = read_sheet_for(model, sheets[0]) if sheets else _bare(model, paths, given)
    card, applied = model.card, judge(model, new, seen, cores).applied
    if applied.metrics is None:
        return applied
    knows_copies = bool(card.picture_simhashes) or not card.modality.sheet.has_scans
    assumed = assumptions(new.samples, entry.same_patients, knows_copies)
    return replace(applied, assumptions=tuple(assumed))


def _bare(
    model: Model, paths: Sequence[Path], given: Mapping[str, object]
) -> tuple[Sheet, ApplySettings, list[str]]:
    model.usable_predictor()
    card, rules = model.card, model.card.modality.sheet
    if needed := list(card.sources) or (card.layers if len(card.layers) > 1 else []):
        what = f"needs {' and '.join(needed)} of each eye"
        raise InputError(Problem(model.source, what, "List the samples in a sheet"))
    refuse_without_sheet(rules, given)
    cells, keys = cells_and_keys(given, rules)
    entry = ConfigText([], {"samples": "-", **keys}, SETTINGS).parse(ApplySettings)
    cells |= {"layer": card.layers[0]} if card.layers else {}
    sheet = bare_sheet(scans_among(paths, card.modality.kind == "bscan"), cells, rules)
    seen = [sample.patient for sample in sheet.samples] if entry.same_patients else []
    return fit_to_model(sheet, entry, rules, card.layers, card.fov_mm), entry, seen


def read_sheet_for(model: Model, sheet: str | Path) -> tuple[Sheet, ApplySettings, list[str]]:
    """With its entry, and its patients who may have trained the model."""
    model.usable_predictor()
    card = model.card
    entry, base = _read_entry(sheet, FusedApplySettings if card.sources else ApplySettings)

    def read(card: Card, entry: ApplySettings) -> Sheet:
        return read_new_sheet(entry, card.modality.sheet, card.layers, card.fov_mm, base)

    if rules := {name: source.modality.sheet for name, source in card.sources.items()}:
        days = card.modality.sheet.within_days
        new = read_fused_sheet(entry, rules, lambda name, own: read(card.sources[name], own), days)
    else:
        new = read(card, entry)
    # A model holds no ids, so any of these patients may have trained it.
    return new, entry, [sample.patient for sample in new.samples] if entry.same_patients else []


def _read_entry(sheet: str | Path, keys_of: type[ApplySettings]) -> tuple[ApplySettings, Path]:
    """With the folder from which its paths lead."""
    if Path(sheet).suffix.lower() not in (".yaml", ".yml"):
        return keys_of(samples=str(sheet)), Path()
    text, keys = ConfigText([sheet]), []
    values = text.values
    # The entry may stand bare, under its name, or under `apply` and its name.
    while len(values) == 1 and not values.keys() & {"samples", "sources"}:
        keys.append(next(iter(values)))
        if not isinstance(values := values[keys[-1]], dict):
            break
    return text.parse(keys_of, *keys), Path(sheet).parent


def judge(model: Model, sheet: Sheet, seen: Collection[str], cores: int | None = 1) -> Verdict:
    """The samples of the patients in `seen` are predicted, but enter no metric."""
    with TemporaryDirectory() as measured:
        measure_sheet(model, sheet, Path(measured), cores)
        return _verdict(model, sheet, seen, Path(measured))


def _verdict(model: Model, sheet: Sheet, seen: Collection[str], measured: Path) -> Verdict:
    card, predictor = model.card, model.usable_predictor()
    listed = _sample_rows(card, sheet.samples)
    found = gather(model, sheet, measured)
    checks, twins = [found.checks.flags], found.checks.twins
    listed["group"] = patient_groups(listed.assign(patient=listed.pop("person")), twins)
    familiar = familiar_flags(listed, found.copies, seen)
    flags = [*sheet.flags, *familiar, *_other_labels(card, sheet.samples)]
    rows = classified_rows(listed, checks[0], () if sheet.parts else found.details.values())
    if rows.empty:
        reasons = "; ".join(all_flags([], checks, twins)["message"].unique()[:3])
        raise InputError(Problem(sheet.name, f"no sample can be used ({reasons})", "Check it"))
    rows["unit"] = unit_numbers(rows, card.unit)
    named = rows.merge(id_table(links_of(sheet.samples, sheet.parts))) if sheet.parts else rows
    with blaming_unchecked(model.saved_shapes, model.source):
        shards = predictor.find_features(model.arrays, found.details, named, measured)
        features = FeatureShards([*found.shards, *shards])
        predictions = rows.join(predictor.predict(model.arrays, features, found.details, named))
        profile = predictor.profile(features, named)

    masks = masks_table([*predictions.pop("masks")]) if "masks" in predictions else None
    flags += predictor.flags(predictions)
    trained = under("shift", model.arrays)  # which a model of an earlier release lacks
    if trained and shift_p(trained, profile, rows["group"].to_numpy()) < FALSE_ALARMS:
        flags += [Flag(name, OTHER_SOURCE, "warning", SHIFT_TEXT) for name in set(rows["sample"])]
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
    applied = Applied(predictions.drop(columns=["eye", "unit", "group"]), metrics, qc, masks=masks)
    return Verdict(applied, scored, profile, found.checks.pictures)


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


def _other_labels(card: Card, samples: list[Sample]) -> Iterator[Flag]:
    for new in () if method_type(card.method).own_task else samples:
        if new.label and not class_for_label(new.label, card.classes):
            message = f"The model has no class for '{new.label}': not scored"
            yield Flag(new.id, "other_label", "note", message)
