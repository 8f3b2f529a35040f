"""Gathering the outlines of a study into its scores and values; and outlining a new sheet."""

from dataclasses import dataclass

import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.task import Context, Evaluator, Outcome, TaskData
from retinaflow.io.bundles import Details
from retinaflow.learn.candidates import Arrays
from retinaflow.learn.nested import HeldOutRows
from retinaflow.measure.lesions.outlines import RULES, Rule
from retinaflow.methods.lesion_finder.outlining import Finder, Trials, outline_sample
from retinaflow.methods.lesion_finder.scores import outline_metrics
from retinaflow.methods.lesion_finder.steps import OutlineEvaluation, OutlinePredictor
from retinaflow.methods.lesion_finder.stored import Stored
from retinaflow.methods.lesion_finder.totals import (
    POOREST_DICE,
    doubt_flags,
    in_known_units,
    sample_scores,
    sample_values,
)
from retinaflow.study.samples import Flag


@dataclass
class OutlineEvaluator(Evaluator):
    step: OutlineEvaluation

    def evaluate(self, task: TaskData, context: Context) -> Outcome:
        trials, pictures = Trials(task), task.analyses.table("pictures")
        predictions = _held_out_scores(task, pictures)
        metrics = outline_metrics("nested", predictions)
        is_poor = not metrics.set_index("metric")["value"]["dice"] >= POOREST_DICE
        pictures = pictures[pictures.pop("is_published")]
        values = sample_values(pictures, is_poor)

        classifier, rule = trials.finder(trials.folds.final)
        first = Stored(task.details[self.step.planes.recipe], task.rows["sample"].iloc[0])
        predictor = OutlinePredictor(
            planes=self.step.planes, bands=first.contents.bands, is_poor=is_poor, **rule._asdict()
        )
        rules = pd.DataFrame([trials.finder(fold).rule for fold in range(trials.folds.scoring)])
        return Outcome(
            metrics,
            predictions.drop(columns="group"),
            pd.DataFrame(RULES).assign(dice=trials.dice(trials.folds.final)),
            predictor,
            classifier,
            details={
                "pictures": _picture_table(pictures),
                "rules": rules,
                "rule": rule._asdict(),
                "learning_curve": _learning_curve(task.analyses.table("curve"), rules),
            },
            flags=pd.DataFrame(doubt_flags(values.reset_index()), columns=Flag._fields),
            masks=task.analyses.parts("masks"),
            values=in_known_units(values.drop(columns="doubt")),
        )


def _held_out_scores(task: TaskData, pictures: pd.DataFrame) -> pd.DataFrame:
    """A row for each sample that was traced from scratch, in each repeat."""
    tested = HeldOutRows.of(task.design)
    tests = task.rows.iloc[tested.row][["sample", "patient", "group"]]
    tests = tests.assign(repeat=tested.repeat, fold=tested.fold, outer_fold=tested.outer_fold)
    scores = pd.concat(
        sample_scores(own).reset_index().assign(outer_fold=fold)
        for fold, own in pictures.groupby("outer_fold")
    )
    table = tests.merge(scores, on=["sample", "outer_fold"]).drop(columns="outer_fold")
    if table.empty:
        what = "every held-out tracing is a corrected outline, so none can be scored"
        raise InputError(Problem("the task", what, "Give masks that were traced from scratch"))
    return table.sort_values(["repeat", "sample"], ignore_index=True)


def _picture_table(pictures: pd.DataFrame) -> pd.DataFrame:
    """pictures.csv."""
    found, traced = pictures["found_px"], pictures["traced_px"]
    table = pictures[["sample", "picture", "tracing", "lesions", "found_px", "traced_px"]]
    table = table.astype(dict.fromkeys(["lesions", "found_px", "traced_px"], "Int64"))
    dice = 2 * pictures["shared_px"] / (found + traced)
    return table.assign(dice=dice, uncertainty=pictures["uncertainty"])


def _learning_curve(counts: pd.DataFrame, rules: pd.DataFrame) -> pd.DataFrame:
    """Pooled Dice by the number of training patients, at each fold's own threshold."""
    counts = counts[counts["threshold"] == counts["fold"].map(rules["threshold"])]
    by_fold = counts.sort_values("point").groupby(["patients", "fold"]).mean()
    sums = by_fold.groupby("patients").sum()
    return (2 * sums["shared"] / (sums["found"] + sums["traced"])).rename("dice").reset_index()


def predict_outlines(
    model: OutlinePredictor, arrays: Arrays, details: Details, rows: pd.DataFrame
) -> pd.DataFrame:
    finder, outlined = Finder(arrays, Rule(model.threshold, model.smallest)), []
    for sample in (Stored(details, name) for name in rows["sample"]):
        if sample.contents.bands != model.bands:
            what = "differs from the model's pictures in its colours or its number of bands"
            raise InputError(Problem(f"sample {sample.sample}", what, "Use a model of its kind"))
        outlined.append(outline_sample(sample, finder))
    pictures = pd.DataFrame([row for own, _ in outlined for row in own])
    values = in_known_units(sample_values(pictures, model.is_poor))
    if len(scores := sample_scores(pictures)):
        values = values.join(scores.astype(dict.fromkeys(scores.select_dtypes(int), "Int64")))
    masks = pd.Series([runs for _, runs in outlined], dtype=object)
    return values.reset_index(drop=True).assign(masks=masks)
