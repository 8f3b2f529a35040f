"""The job that fixes a task's rows and folds, once, for all that follows."""

from pathlib import Path
from typing import Any

import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.io.shards import Shards
from retinaflow.learn.splits import TEST, TooFewPatients, nested_design
from retinaflow.pipeline.rows import classified_rows, patient_groups


def split_task(
    output: Path,
    where: str,
    samples: list[tuple[str, ...]],
    classes: list[str],
    quality: str,
    shards: list[str],
    options: dict[str, Any],
) -> None:
    checked = Bundle(quality)
    table = pd.DataFrame(samples, columns=["sample", "patient", "eye", "label", "part"])
    rows = classified_rows(table, checked["flags"], Shards(shards))
    if classes:  # a region without a label is predicted, but teaches nothing
        rows = rows[rows["label"] != ""].reset_index(drop=True)
    rows["y"] = pd.Index(classes or [""]).get_indexer(rows["label"])
    try:
        if rows["y"].nunique() < max(len(classes), 1):
            raise TooFewPatients("a class is empty once the flagged samples are left out")
        rows["group"] = patient_groups(rows, checked["twins"])
        part = rows.pop("part")
        parts = pd.factorize(part.where(part != ""), sort=True)[0].tolist() if any(part) else None
        options = options | {"test_parts": parts}
        design = nested_design(rows["y"].to_numpy(), rows["group"].to_numpy(), **options)
    except TooFewPatients as error:
        remedy = "Add patients, or change `validation`; patients who share a picture count as one"
        raise InputError(
            Problem(where, f"no honest estimate can be made: {error}", remedy)
        ) from None
    tested_classes = (rows.loc[role == TEST, "y"].nunique() for role in design.roles)
    if len(classes) > 1 and max(tested_classes) < 2:
        what = "no held-out part has two classes, so there is no AUC to count"
        raise InputError(Problem(where, what, "Change `validation`"))
    write_bundle(output, {"rows": rows, "options": options, **vars(design)}.items())
