"""Fitting a saved model to another device or clinic, on a labelled sheet from there."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.final_model import RecalibratedPredictor
from retinaflow.framework.learners import prefixed
from retinaflow.framework.method import method_type
from retinaflow.framework.model import Card, Model
from retinaflow.learn.ensemble import OperatingPoint
from retinaflow.learn.recalibration import LocalRows, cross_validate, fit_recalibration
from retinaflow.learn.shift import fit_shift
from retinaflow.learn.splits import FEWEST_FOLDS, TooFewPatients
from retinaflow.pipeline.jobs.apply import judge, read_sheet_for
from retinaflow.stats.predictions import prediction_columns
from retinaflow.study.familiar import tallies
from retinaflow.study.quality import sizes


def recalibrated(model: Model, path: str | Path) -> tuple[Model, pd.DataFrame]:
    """The new model, and metrics on the sheet: `external` before, and `recalibrated` after.

    Only the samples that the model can be scored on take part.
    """
    card, predictor = model.card, model.usable_predictor()
    if method_type(card.method).own_task:
        what = f"is a model of {card.method}, which classifies no whole sample"
        raise InputError(Problem(model.source, what, "Refit it with `retinaflow run`"))
    sheet, _, seen = read_sheet_for(model, path)
    verdict, classes = judge(model, sheet, seen), list(card.classes)
    rows = verdict.scored
    y, groups = pd.Index(classes).get_indexer(rows["label"]), rows["group"].to_numpy()
    probabilities = rows[[f"p_{name}" for name in classes]].to_numpy()
    local = LocalRows(
        probabilities, verdict.profile[rows.index], y, groups, rows["unit"].to_numpy()
    )
    aim = OperatingPoint(*card.threshold)
    try:
        if len(set(y)) < len(classes):
            raise TooFewPatients
        tested = cross_validate(local, aim)
    except TooFewPatients:
        found = rows.groupby("label")["group"].nunique()
        counts = ", ".join(f"{name} {found.get(name, 0)}" for name in classes)
        what = f"has too few labelled patients who are new to the model ({counts})"
        remedy = f"Give at least {FEWEST_FOLDS} of each class, and better 10"
        raise InputError(Problem(sheet.name, what, remedy)) from None

    held_out = prediction_columns(tested.probabilities, tested.predicted, classes)
    after = predictor.score(rows.assign(**held_out, fold=tested.fold))
    left_out = verdict.applied.predictions["sample"].nunique() - rows["sample"].nunique()
    metrics = [
        predictor.score(rows),
        after.assign(protocol="recalibrated"),
        tallies(rows, left_out),
    ]
    arrays = prefixed("base", model.arrays) | prefixed("local", fit_recalibration(local, aim))
    if verdict.profile.size:  # from now on, a new sheet is compared with these eyes
        arrays |= prefixed("shift", fit_shift(local.x, y, groups))
    pictures = verdict.pictures[verdict.pictures["sample"].isin(rows["sample"])]
    wrapped = RecalibratedPredictor(base=predictor, classes=classes)
    new = Model(_having_seen(card, pictures), model.extractors, wrapped, arrays)
    return new, pd.concat(metrics, ignore_index=True)


def _having_seen(card: Card, pictures: pd.DataFrame) -> Card:
    hashes = pictures.loc[~pictures["blank"], "hash"]
    return replace(
        card,
        sizes=sorted({*card.sizes, *sizes(pictures)}),
        picture_hashes=sorted({*card.picture_hashes, *hashes} - {""}),
        picture_simhashes=sorted({*card.picture_simhashes, *pictures["simhash"]} - {""}),
        sources={
            name: _having_seen(source, pictures[pictures["study"] == name])
            for name, source in card.sources.items()
        },
    )
