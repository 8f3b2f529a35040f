"""Scores that stand beside the headline: the paper's protocol, and accuracy by the rounds."""

import math
from collections.abc import Iterator

import pandas as pd

from retinaflow.framework.task import Tables, TaskData
from retinaflow.learn import stumps
from retinaflow.learn.nested import HeldOutRows
from retinaflow.measure.fa.lesion import compare
from retinaflow.methods.fa_leakage.model import (
    NOT_ASSESSABLE,
    LesionModel,
    Pixels,
    Row,
    Sequences,
    describe,
)
from retinaflow.methods.fa_leakage.steps import CURVE_SEQUENCES, FurtherScores

PAPER_FEATURES = 12


def further_scores(task: TaskData, step: FurtherScores) -> Tables:
    sequences = Sequences(task.details[step.sequences.recipe])
    tables = {
        "published": pd.DataFrame(_published(task, sequences, step)),
        "curve": pd.DataFrame(_by_rounds(task, sequences, step)),
    }
    return {name: table for name, table in tables.items() if len(table)}


def _published(task: TaskData, sequences: Sequences, step: FurtherScores) -> Iterator[Row]:
    """One patient out, on twelve features and an even background, with fixed seed levels."""
    samples, groups = task.rows["sample"], task.rows["group"]
    for group in step.share(groups.unique()):
        pixels = sequences.training_pixels(samples[groups != group], look_alikes=False)
        papers = Pixels(*(x[:, :PAPER_FEATURES] for x in pixels))
        model = LesionModel.trained(papers, step.boosting, step.outline)
        for sample in samples[groups == group]:
            sequence = sequences[sample]
            yield {"sample": sample} | describe(sequence, model.find(sequence))


def _by_rounds(task: TaskData, sequences: Sequences, step: FurtherScores) -> Iterator[Row]:
    """Held-out scores of traced lesions after each round. They are shown, and choose nothing."""
    samples, splits = task.rows["sample"].to_numpy(), task.design.outer_splits()
    tested = pd.DataFrame(HeldOutRows.of(task.design)._asdict()).query("repeat == 0")
    tested = tested.iloc[:: math.ceil(len(tested) / CURVE_SEQUENCES)]
    for outer_fold, own in step.share(tested.groupby("outer_fold")):
        tests = (sequences[sample] for sample in samples[own["row"]])
        traced = [(test, test.mask) for test in tests if test.mask is not None and test.mask.any()]
        if not traced:
            continue
        trained_on = samples[splits[outer_fold].train]
        pixels = sequences.training_pixels(trained_on, step.boosting.look_alikes)
        rounds = pixels.boost(pixels.lesion.shape[1], step.boosting.smoothing)
        for count in range(1, len(rounds["feature"]) + 1):
            model = LesionModel.of(stumps.first_rounds(rounds, count), pixels, step.outline)
            for test, mask in traced:
                found = model.find(test)
                scores = compare(found.lesion, mask) if found.status != NOT_ASSESSABLE else {}
                yield {"rounds": count, **scores}
