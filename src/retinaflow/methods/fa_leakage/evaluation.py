"""Outline each traced sequence with a model that never saw its patient, and score the outlines."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd

from retinaflow.framework.measuring import mask_runs, masks_table
from retinaflow.framework.task import Context, Evaluator, Outcome, TaskData, metric_table
from retinaflow.learn.nested import HeldOutRows
from retinaflow.methods.fa_leakage.model import (
    FAINT_LEAK,
    LESION,
    NO_LESION,
    SCORES,
    LesionModel,
    Measured,
    Row,
    Sequences,
    describe,
    doubt_flags,
)
from retinaflow.methods.fa_leakage.steps import LesionEvaluation, LesionPredictor
from retinaflow.stats.outlines import mean_share, spread
from retinaflow.study.samples import Flag

MEASUREMENTS = ["area_mm2", "area_px", "leakage_speed", "mean_severity"]
PICTURED, PAIRS_PICTURED = 12, 8
HEALED = 0.85  # the fall in leakage from which a lesion without an outline is taken to be gone


@dataclass
class LesionEvaluator(Evaluator):
    step: LesionEvaluation

    def evaluate(self, task: TaskData, context: Context) -> Outcome:
        sequences, rows = Sequences(task.details[self.step.sequences.recipe]), task.rows
        tested = HeldOutRows.of(task.design)
        tests = rows.iloc[tested.row].assign(repeat=tested.repeat, fold=tested.fold)
        tests = tests.assign(outer_fold=tested.outer_fold).reset_index(drop=True)
        first_pass = tests[tests["repeat"] == 0]
        splits = task.design.outer_splits()
        models = [self._train(sequences, rows.iloc[split.train]) for split in splits]
        final = self._train(sequences, rows)
        held_out = {row.sample: models[row.outer_fold] for row in first_pass.itertuples()}

        def model_for(sample: str) -> LesionModel:
            """A later visit goes with its baseline, whose model did not train on their patient."""
            baseline = sequences.facts.loc[sample, "baseline"]
            return held_out.get(sample) or held_out.get(baseline, final)

        lesions, outlines, masks = _outline_all(sequences, model_for, scored=held_out)
        follow_ups = _follow_ups(sequences, model_for)
        lesions = _with_remaining_leaks(lesions, follow_ups)
        found = [
            lesions[row.sample]
            if row.repeat == 0
            else _row(models[row.outer_fold], sequences[row.sample])
            for row in tests.itertuples()
        ]
        predictions = tests.join(pd.DataFrame(found)).sort_values(["repeat", "sample"])
        published = rows.merge(task.analyses.table("published"), on="sample")
        curve = task.analyses.table("curve").reindex(columns=["rounds", "accuracy", "dice"])
        by_rounds = curve.groupby("rounds")
        table = pd.DataFrame.from_dict(lesions, orient="index").reset_index(names="sample")
        details = {
            "lesions": table,
            "outlines": outlines,
            "follow_up": _with_areas(follow_ups, lesions),
            "picks": pd.concat(_picks(model, n) for n, model in enumerate([*models, final])),
            "lesion_seed": final.outlining.lesion_seed,
            **_pictures(sequences, model_for, lesions, follow_ups),
        }
        return Outcome(
            pd.concat(
                [lesion_metrics("nested", predictions), lesion_metrics("published", published)]
            ),
            predictions[["sample", "patient", "repeat", "fold", *found[0]]],
            by_rounds.mean().assign(sequences=by_rounds.size()).reset_index(),
            LesionPredictor(
                sequences=self.step.sequences,
                outline=final.outlining,
                late_brightness=final.late_brightness,
            ),
            final.rounds,
            details,
            flags=pd.DataFrame(doubt_flags(table), columns=Flag._fields),
            masks=[masks],
            values=table.set_index("sample")[MEASUREMENTS],
        )

    def _train(self, sequences: Sequences, rows: pd.DataFrame) -> LesionModel:
        pixels = sequences.training_pixels(rows["sample"], self.step.boosting.look_alikes)
        model = LesionModel.trained(pixels, self.step.boosting, self.step.outline)
        return model._replace(late_brightness=_late_brightness(sequences, rows))


def predict_lesions(model: LesionModel, sequences: Sequences, rows: pd.DataFrame) -> pd.DataFrame:
    lesions = {sample: _row(model, sequences[sample]) for sample in rows["sample"]}
    follow_ups = _follow_ups(sequences, lambda _: model)
    lesions = _with_remaining_leaks(lesions, follow_ups)
    found, follow_ups = pd.DataFrame(lesions.values()), _with_areas(follow_ups, lesions)
    if len(follow_ups):
        return found.join(rows[["sample"]].merge(follow_ups, how="left").drop(columns="sample"))
    return found


def _late_brightness(sequences: Sequences, rows: pd.DataFrame) -> float | None:
    known = sequences.facts.loc[rows["sample"], "late_brightness"].dropna()
    return float(known.median()) if len(known) else None


def _row(model: LesionModel, sequence: Measured) -> Row:
    return describe(sequence, model.find(sequence))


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


def _outline_all(
    sequences: Sequences, model_for: Callable[[str], LesionModel], scored: Iterable[str]
) -> tuple[dict[str, Row], pd.DataFrame, pd.DataFrame]:
    """Each sample's row, its outlines' corners and its mask, in the reference frame's pixels."""
    lesions, corners, runs = {}, [], []
    for sample in sequences.facts.index:
        sequence = sequences[sample]
        finding = model_for(sample).find(sequence)
        lesions[sample] = describe(sequence, finding, sample in scored)
        lines, _ = cv2.findContours(
            finding.lesion.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        for part, line in enumerate(lines):
            points = sequence.grid.to_native(line[:, 0]) + sequence.origin
            corners += [(sample, part, x, y) for x, y in points]
        size, cells = sequence.grid.native[::-1], finding.lesion.astype(np.uint8)
        mask = cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
        left, top = np.rint(sequence.origin).astype(int)
        mask = np.pad(mask, ((top, 0), (left, 0)))
        picture = f"{sequence.facts['reference_s']:g}"
        runs.append(mask_runs({(picture, "lesion"): mask}).assign(sample=sample))
    return lesions, pd.DataFrame(corners, columns=["sample", "part", "x", "y"]), masks_table(runs)


def _follow_ups(sequences: Sequences, model_for: Callable[[str], LesionModel]) -> pd.DataFrame:
    rows = []
    for sample, baseline in sequences.facts.query("baseline != ''")["baseline"].items():
        effect: Row = {"follow_up": "baseline not measured"}
        if baseline in sequences.facts.index and baseline != sample:
            effect = model_for(baseline).follow(sequences[baseline], sequences[sample])
        rows.append({"sample": sample, "baseline": baseline, **effect})
    return pd.DataFrame(rows)


def _with_remaining_leaks(lesions: dict[str, Row], follow_ups: pd.DataFrame) -> dict[str, Row]:
    """A later visit with no outline has no area either, if its baseline's lesion still leaks."""
    table = follow_ups.reindex(columns=["sample", "relative_reduction"])
    leaking = set(table.loc[table["relative_reduction"] < HEALED, "sample"])
    doubted: Row = {"area_px": np.nan, "area_mm2": np.nan, "doubt": FAINT_LEAK}
    return {
        sample: row | doubted if sample in leaking and row["status"] == NO_LESION else row
        for sample, row in lesions.items()
    }


def _with_areas(follow_ups: pd.DataFrame, lesions: dict[str, Row]) -> pd.DataFrame:
    """Each visit's area is that of its own outline."""
    if follow_ups.empty:
        return follow_ups
    found = pd.DataFrame.from_dict(lesions, orient="index")
    areas = {
        f"{area}_{when}": follow_ups[visit].map(found[area])
        for area in ("area_px", "area_mm2")
        for when, visit in (("before", "baseline"), ("after", "sample"))
    }
    return follow_ups.assign(**areas)


def _picks(model: LesionModel, number: int) -> pd.DataFrame:
    return pd.DataFrame(model.rounds).assign(model=number, round=lambda table: table.index + 1)


def _pictures(
    sequences: Sequences,
    model_for: Callable[[str], LesionModel],
    lesions: dict[str, Row],
    follow_ups: pd.DataFrame,
) -> dict[str, object]:
    """Maps for the report, from the worst outline to the best and the unscored, and of pairs of
    visits, from the least fall in leakage to the greatest."""
    ranked = pd.DataFrame.from_dict(lesions, orient="index")[SCORES].sort_values("accuracy")
    chosen = list(spread(ranked, PICTURED).index)
    pairs = follow_ups.reindex(columns=["baseline", "sample", "follow_up", "relative_reduction"])
    pairs = pairs[pairs["follow_up"] == "measured"].sort_values("relative_reduction")
    paired = spread(pairs, PAIRS_PICTURED)[["baseline", "sample"]].to_numpy().tolist()
    mapped = sorted({*chosen, *(sample for pair in paired for sample in pair)})
    pictures: dict[str, object] = {"pictured": chosen, "paired": paired, "mapped": mapped}
    for number, sample in enumerate(mapped):
        severity, lesion, *_ = model_for(sample).find(sequences[sample])
        pictures |= {f"severity/{number}": severity.astype(np.float16), f"lesion/{number}": lesion}
    return pictures
