"""Gather the outlines of the traced sequences, and score them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from retinaflow.framework.task import Context, Evaluator, Outcome, TaskData, metric_table
from retinaflow.methods.fa_leakage.model import (
    FAINT_LEAK,
    LESION,
    NO_LESION,
    LesionModel,
    Sequences,
    describe,
    doubt_flags,
)
from retinaflow.methods.fa_leakage.outlining import fitted_models, held_out_tests
from retinaflow.methods.fa_leakage.steps import LesionEvaluation, LesionPredictor
from retinaflow.stats.outlines import mean_share
from retinaflow.study.samples import Flag

MEASUREMENTS = ["area_mm2", "area_px", "leakage_speed", "mean_severity"]
HEALED = 0.85  # the fall in leakage from which a lesion without an outline is taken to be gone


@dataclass
class LesionEvaluator(Evaluator):
    step: LesionEvaluation

    def evaluate(self, task: TaskData, context: Context) -> Outcome:
        rows, analyses, models = task.rows, task.analyses, fitted_models(task, self.step)
        final = models[-1]
        follow_ups = analyses.table("follow_up") if "follow_up" in analyses else pd.DataFrame()
        lesions = _with_remaining_leaks(analyses.table("lesions").set_index("sample"), follow_ups)
        table = lesions.reset_index()
        found = pd.concat([table.assign(repeat=0), *analyses.parts("retests")])
        predictions = held_out_tests(task).merge(found, on=["sample", "repeat"])
        predictions = predictions.sort_values(["repeat", "sample"])
        published = rows.merge(analyses.table("published"), on="sample")
        curve = analyses.table("curve").reindex(columns=["rounds", "accuracy", "dice"])
        by_rounds = curve.groupby("rounds")
        details = {
            "lesions": table,
            "outlines": analyses.table("outlines").reindex(columns=["sample", "part", "x", "y"]),
            "follow_up": _with_areas(follow_ups, lesions),
            "picks": pd.concat(_picks(model, n) for n, model in enumerate(models)),
            "lesion_seed": final.outlining.lesion_seed,
        }
        return Outcome(
            pd.concat(
                [lesion_metrics("nested", predictions), lesion_metrics("published", published)]
            ),
            predictions[["sample", "patient", "repeat", "fold", *lesions]],
            by_rounds.mean().assign(sequences=by_rounds.size()).reset_index(),
            LesionPredictor(
                sequences=self.step.sequences,
                outline=final.outlining,
                late_brightness=final.late_brightness,
            ),
            final.rounds,
            details,
            flags=pd.DataFrame(doubt_flags(table), columns=Flag._fields),
            masks=analyses.parts("masks"),
            values=lesions[MEASUREMENTS],
        )


def predict_lesions(model: LesionModel, sequences: Sequences, rows: pd.DataFrame) -> pd.DataFrame:
    each = (sequences[sample] for sample in rows["sample"])
    lesions = pd.DataFrame([describe(one, model.find(one)) for one in each], rows["sample"])
    later = sequences.facts.query("baseline != ''").index
    follow_ups = pd.DataFrame([sequences.follow_up(sample, lambda _: model) for sample in later])
    lesions = _with_remaining_leaks(lesions, follow_ups)
    found, follow_ups = lesions.reset_index(drop=True), _with_areas(follow_ups, lesions)
    if len(follow_ups):
        return found.join(rows[["sample"]].merge(follow_ups, how="left").drop(columns="sample"))
    return found


def lesion_metrics(protocol: str, found: pd.DataFrame) -> pd.DataFrame:
    """Means over traced lesions. Eyes traced as clear count in `specificity` alone."""
    patient = pd.factorize(found["group"])[0]
    traced, clear = found["traced_px"] > 0, found["traced_px"] == 0
    outlined = found["status"] == LESION
    values = {name: found[name].where(traced) for name in ("accuracy", "dice", "over", "under")}
    values["sensitivity"] = (found["dice"] > 0).astype(float).where(traced)
    values["specificity"] = (~outlined).astype(float).where(clear)
    means = {name: mean_share(column.to_numpy(float), patient) for name, column in values.items()}
    return metric_table(protocol, means)


def _with_remaining_leaks(lesions: pd.DataFrame, follow_ups: pd.DataFrame) -> pd.DataFrame:
    """A later visit with no outline has no area either, if its baseline's lesion still leaks."""
    table = follow_ups.reindex(columns=["sample", "relative_reduction"])
    leaking = lesions.index.isin(table.loc[table["relative_reduction"] < HEALED, "sample"])
    doubted, lesions = leaking & (lesions["status"] == NO_LESION), lesions.copy()
    lesions.loc[doubted, ["area_px", "area_mm2", "doubt"]] = np.nan, np.nan, FAINT_LEAK
    return lesions


def _with_areas(follow_ups: pd.DataFrame, lesions: pd.DataFrame) -> pd.DataFrame:
    """Each visit's area is that of its own outline."""
    if follow_ups.empty:
        return follow_ups
    areas = {
        f"{area}_{when}": follow_ups[visit].map(lesions[area])
        for area in ("area_px", "area_mm2")
        for when, visit in (("before", "baseline"), ("after", "sample"))
    }
    return follow_ups.assign(**areas)


def _picks(model: LesionModel, number: int) -> pd.DataFrame:
    return pd.DataFrame(model.rounds).assign(model=number, round=lambda table: table.index + 1)
