"""The job that fixes a task's rows and folds, once, for all that follows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.io.bundles import details_by_recipe
from retinaflow.learn.splits import TEST, TooFewPatients, nested_design
from retinaflow.pipeline.jobs.arguments import Split
from retinaflow.pipeline.jobs.rows import classified_rows, excluding_flags, patient_groups

SCALE_TOLERANCE = 1.03
MOST_CAUSES = 20


def split_task(job: Split, checks: str, details: list[str], output: str) -> None:
    checked, classes, where = Bundle(checks), job.classes, job.task
    table = pd.DataFrame(job.samples, columns=["sample", "patient", "eye", "label", "part"])
    recipes = details_by_recipe(details).values()
    rows = classified_rows(table, checked["flags"], recipes)
    if "ids" in checked:  # of a fusion
        rows = rows.merge(checked["ids"], on="sample")
    pictures = checked["pictures"]
    _refuse_mixed_scales(pictures[pictures["sample"].isin(rows["sample"])], job.fields_mm, where)
    if classes:  # a region without a label is predicted, but teaches nothing
        rows = rows[rows["label"] != ""].reset_index(drop=True)
    rows["y"] = pd.Index(classes or [""]).get_indexer(rows["label"])
    try:
        if rows["y"].nunique() < max(len(classes), 1):
            raise TooFewPatients("a class is empty once the flagged samples are left out")
        rows["group"], related = _groups(rows, job.others, checked["twins"])
        part = rows.pop("part")
        parts = pd.factorize(part.where(part != ""), sort=True)[0].tolist() if any(part) else None
        options: dict[str, Any] = {"folds": job.folds, "repeats": job.repeats, "seed": job.seed}
        options |= {"final_folds": job.final_folds, "test_parts": parts}
        design = nested_design(rows["y"].to_numpy(), rows["group"].to_numpy(), **options)
    except TooFewPatients as error:
        remedy = "Add patients, or change `validation`; patients who share a picture count as one"
        too_few = Problem(where, f"no honest estimate can be made: {error}", remedy)
        # A study's qc.csv may wait for this task, so the causes are given here.
        lost = excluding_flags(checked["flags"], recipes).merge(table[["sample"]])
        causes = (
            Problem(f"sample {flag.sample} was left out", str(flag.message), "Mend or replace it")
            for flag in lost.head(MOST_CAUSES).itertuples()
        )
        raise InputError(too_few, *causes) from None
    tested_classes = (rows.loc[role == TEST, "y"].nunique() for role in design.roles)
    if len(classes) > 1 and max(tested_classes) < 2:
        what = "no held-out part has two classes, so there is no AUC to count"
        raise InputError(Problem(where, what, "Change `validation`"))
    saved = {"rows": rows, "related": related, "classes": classes, "options": options}
    write_bundle(Path(output), (saved | vars(design)).items())


def _groups(
    rows: pd.DataFrame, others: Sequence[tuple[str, str]], twins: pd.DataFrame
) -> tuple[np.ndarray, pd.DataFrame]:
    """Each row's group; and those of the `others` that belong to one of them, with theirs."""
    named = [(sample, patient or f"of {sample}") for sample, patient in others]
    everyone = pd.DataFrame([*rows[["sample", "patient"]].to_numpy(), *named], dtype=str)
    everyone.columns = ["sample", "patient"]
    everyone["group"] = patient_groups(everyone, twins)
    groups, rest = everyone["group"].to_numpy()[: len(rows)], everyone[len(rows) :]
    return groups, rest.loc[rest["group"].isin(groups), ["sample", "group"]]


def _refuse_mixed_scales(
    pictures: pd.DataFrame, fields_mm: Mapping[str, float], where: str
) -> None:
    pixel_um = 1000 * pictures["sample"].map(fields_mm).astype(float) / pictures["width"]
    for _, layer in pixel_um.groupby(pictures["layer"]):
        if layer.max() > SCALE_TOLERANCE * layer.min():
            what = f"it mixes scales, from {layer.min():.1f} to {layer.max():.1f} µm a pixel"
            raise InputError(Problem(where, what, "Keep one scale, or set `mixed_scale: allow`"))
