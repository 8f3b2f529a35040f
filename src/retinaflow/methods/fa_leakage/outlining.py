"""Fit each fold's model, and outline every sequence with one that never saw its patient."""

from collections import defaultdict

import cv2
import numpy as np
import pandas as pd

from retinaflow.framework.learners import prefixed
from retinaflow.framework.measuring import mask_runs, masks_table
from retinaflow.framework.task import Saved, TaskData
from retinaflow.learn.candidates import Arrays
from retinaflow.learn.nested import HeldOutRows
from retinaflow.methods.fa_leakage.model import LesionModel, Measured, Row, Sequences, describe
from retinaflow.methods.fa_leakage.steps import LesionFits, LesionOutlines, OnSequences
from retinaflow.progress import progress


def run_fits(task: TaskData, step: LesionFits) -> Saved:
    """A model for each outer fold, and last the final one."""
    sequences, samples = Sequences(task.details[step.sequences.recipe]), task.rows["sample"]
    trained_on = [*(samples.iloc[split.train] for split in task.design.outer_splits()), samples]
    arrays: Arrays = {}
    rows = []
    for number, own in step.share(enumerate(trained_on)):
        pixels = sequences.training_pixels(own, step.boosting.look_alikes)
        model = LesionModel.trained(pixels, step.boosting, step.outline)
        arrays |= prefixed(f"fits/{number}", model.rounds)
        late_brightness = sequences.facts.loc[own, "late_brightness"].dropna().median()
        rows.append((number, model.outlining.lesion_seed, late_brightness))
    table = pd.DataFrame(rows, columns=["model", "lesion_seed", "late_brightness"])
    return {**arrays, "fits": table} if rows else {}


def fitted_models(task: TaskData, step: OnSequences) -> list[LesionModel]:
    """Those of `run_fits`."""
    return [
        LesionModel(
            task.analyses.arrays(f"fits/{fit.model}"),
            step.outline.model_copy(update={"lesion_seed": fit.lesion_seed}),
            None if pd.isna(fit.late_brightness) else fit.late_brightness,
        )
        for fit in task.analyses.table("fits").sort_values("model").itertuples()
    ]


def held_out_tests(task: TaskData) -> pd.DataFrame:
    """The task's rows, once for each time that they are tested, with that test's folds."""
    tested = HeldOutRows.of(task.design)
    folds = {"repeat": tested.repeat, "fold": tested.fold, "outer_fold": tested.outer_fold}
    return task.rows.iloc[tested.row].assign(**folds).reset_index(drop=True)


def run_outlining(task: TaskData, step: LesionOutlines) -> Saved:
    """The tables `lesions`, `retests`, `outlines`, `masks` and `follow_up`, and each sample's maps.

    Coordinates are in the pixels of the reference frame's file.
    """
    sequences = Sequences(task.details[step.sequences.recipe])
    models, tests = fitted_models(task, step), held_out_tests(task)
    first_pass = tests[tests["repeat"] == 0]
    held_out = {row.sample: models[row.outer_fold] for row in first_pass.itertuples()}

    def model_for(sample: str) -> LesionModel:
        """A later visit goes with its baseline, whose model did not train on their patient."""
        baseline = sequences.facts.loc[sample, "baseline"]
        return held_out.get(sample) or held_out.get(baseline, models[-1])

    rows: dict[str, list[Row]] = defaultdict(list)
    maps: Arrays = {}
    runs = []
    for number, sample in progress(step.share(enumerate(sequences.facts.index)), "sequences"):
        sequence, key = sequences[sample], {"sample": sample}
        found = model_for(sample).find(sequence)
        rows["lesions"].append(key | describe(sequence, found, scored=sample in held_out))
        rows["outlines"] += [key | corner for corner in _corners(sequence, found.lesion)]
        runs.append(_runs(sequence, found.lesion).assign(sample=sample))
        own = {"severity": found.severity.astype(np.float16), "lesion": found.lesion}
        maps |= prefixed(f"maps/{number}", own)
        for test in tests[(tests["sample"] == sample) & (tests["repeat"] > 0)].itertuples():
            again = describe(sequence, models[test.outer_fold].find(sequence))
            rows["retests"].append(key | {"repeat": test.repeat} | again)
        if sequence.facts["baseline"]:
            rows["follow_up"].append(sequences.follow_up(sample, model_for))
    tables = {name: pd.DataFrame(own) for name, own in rows.items() if own}
    return {**tables, **maps, "masks": masks_table(runs)}


def _corners(sequence: Measured, lesion: np.ndarray) -> list[Row]:
    lines, _ = cv2.findContours(lesion.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [
        {"part": part, "x": x, "y": y}
        for part, line in enumerate(lines)
        for x, y in sequence.grid.to_native(line[:, 0]) + sequence.origin
    ]


def _runs(sequence: Measured, lesion: np.ndarray) -> pd.DataFrame:
    size, cells = sequence.grid.native[::-1], lesion.astype(np.uint8)
    mask = cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
    left, top = np.rint(sequence.origin).astype(int)
    picture = f"{sequence.facts['reference_s']:g}"
    return mask_runs({(picture, "lesion"): np.pad(mask, ((top, 0), (left, 0)))})
