"""The evaluation of any task that searches candidates: choose, calibrate, test, refit."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.acquisition import acquisition_aucs
from retinaflow.framework.covariates import covariate_aucs, subgroup_metrics
from retinaflow.framework.final_model import fit_final_model
from retinaflow.framework.searching import leaderboard_table, load_results, shortlist_length
from retinaflow.framework.steps import Predictor
from retinaflow.framework.task import Context, Evaluator, Outcome, TaskData, metric_table
from retinaflow.learn.candidates import Arrays
from retinaflow.learn.ensemble import OperatingPoint
from retinaflow.learn.nested import FoldResult, HeldOutRows, evaluate_fold
from retinaflow.learn.search import ScoredCandidate, SearchResult, best, best_tenth, merge
from retinaflow.learn.splits import Design
from retinaflow.stats.intervals import permutation_p
from retinaflow.stats.predictions import prediction_columns, scored_rows, table_metrics

Figures = Mapping[str, Iterable[object]]  # (value, low, high) by metric

PAPER_METRICS = (
    "auc", "accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision", "npv", "f1",
)  # fmt: skip


def with_spread(mean: float, spread: float) -> np.ndarray:
    """A share with one `spread` either side, as (value, low, high)."""
    return np.clip([mean, mean - spread, mean + spread], 0, 1)


class Classification(Evaluator):
    """A method overrides `choose`, `vote`, `grounds` and `published` to follow its paper."""

    vote = False

    def choose(
        self, shortlist: list[ScoredCandidate], count: int, y: np.ndarray, role: np.ndarray
    ) -> list[ScoredCandidate]:
        """An outer fold's members. Only rows with `role >= 0` may be looked at."""
        return best(shortlist, count)

    def grounds(
        self, fold: FoldResult, probabilities: np.ndarray, classes: list[str]
    ) -> Mapping[str, object]:
        """Columns of predictions.csv that show why an outer fold decided as it did.

        `probabilities` (member, row, class) are its members', for its test rows.
        """
        cutoffs = fold.ensemble.cutoffs
        return {"threshold": cutoffs[0, 1]} if cutoffs.shape == (1, 2) else {}

    def published(self, task: TaskData, leaderboard: pd.DataFrame) -> Figures:
        """The paper's own figures. Here: the best candidate's mean over folds, ± one SD."""
        top = leaderboard.iloc[0]
        return {name: with_spread(top[name], top[f"{name}_sd"]) for name in PAPER_METRICS}

    def select(
        self, task: TaskData, result: SearchResult, y: np.ndarray, design: Design
    ) -> list[FoldResult]:
        """The whole selection, once for each outer fold and lastly on all rows."""
        if not result.shortlists or not all(result.shortlists):
            remedy = "Add patients, or give the method other classifiers"
            raise InputError(Problem("the task", "no candidate could be fitted", remedy))
        count = task.scoring.top or best_tenth(len(result.leaderboard))
        aim = OperatingPoint(*task.scoring.threshold)
        return [
            evaluate_fold(self.choose(listed, count, y, role), y, role, task.units, aim, self.vote)
            for listed, role in zip(result.shortlists, design.roles, strict=True)
        ]

    def select_among(
        self, task: TaskData, results: Iterable[SearchResult], y: np.ndarray, design: Design
    ) -> list[FoldResult]:
        """As `select`, from the result of each of the task's searches."""
        return self.select(task, merge(results, shortlist_length(task)), y, design)

    def evaluate(self, task: TaskData, context: Context) -> Outcome:
        result = load_results(task)
        folds = self.select(task, result, task.y, task.design)
        grounds = self._held_out_grounds(task, result, folds)
        final = fit_final_model(task, folds[-1])
        return self.outcome(task, context, folds, grounds, leaderboard_table(result), final)

    def outcome(
        self,
        task: TaskData,
        context: Context,
        folds: list[FoldResult],
        grounds: pd.DataFrame,
        leaderboard: pd.DataFrame,
        final: tuple[Predictor, Arrays],
    ) -> Outcome:
        """The metrics and checks of a selection. `grounds` is in the order of `HeldOutRows`."""
        predictions = held_out_predictions(task, folds, grounds)
        scored = scored_rows(predictions)
        nested = table_metrics(scored, task.classes, task.scoring.ordered)
        if len(null := task.analyses.table("permutations")):
            nested["permutation_p"] = permutation_p(nested["auc"].value, null["auc"].to_numpy())
        published = self.published(task, leaderboard)

        members = [
            {"fold": number, "final": fold is folds[-1], **member}
            for number, fold in enumerate(folds)
            for member in fold.members
        ]
        details: dict[str, object] = {
            "scored": scored,
            "members": pd.DataFrame(members),
            "cutoffs": folds[-1].ensemble.cutoffs,
            "acquisition": acquisition_aucs(task.rows, task.design.roles[-1], context.acquisition),
            "covariates": covariate_aucs(task, folds, context.covariates),
            "subgroups": subgroup_metrics(scored, task.classes, context.covariates),
        }
        keys = [key for key in ("sample", "region") if key in predictions]
        shown = [*keys, "patient", "repeat", "fold", "label", "predicted"]
        return Outcome(
            pd.concat([metric_table("nested", nested), metric_table("published", published)]),
            predictions[[*shown, *(f"p_{name}" for name in task.classes), *grounds]],
            leaderboard,
            *final,
            details,
        )

    def _held_out_grounds(
        self, task: TaskData, result: SearchResult, folds: list[FoldResult]
    ) -> pd.DataFrame:
        """In the order of `HeldOutRows`."""
        parts = []
        outer = zip(task.design.outer_splits(), folds, result.shortlists, strict=False)
        for (_, test), fold, shortlist in outer:
            listed = {each.candidate["id"]: each.scores for each in shortlist}
            scores = np.array([listed[member["id"]][test] for member in fold.members])
            probabilities = fold.ensemble.member_probabilities(scores, task.units[test])
            columns = self.grounds(fold, probabilities, task.classes)
            parts.append(pd.DataFrame(dict(columns), index=test))
        return pd.concat(parts, ignore_index=True)


def held_out_predictions(
    task: TaskData, folds: list[FoldResult], grounds: pd.DataFrame | None = None
) -> pd.DataFrame:
    tested = HeldOutRows.of(task.design)
    probabilities = tested.gather([fold.probabilities for fold in folds])
    predicted = tested.gather([fold.predicted for fold in folds])
    rows = task.rows.assign(unit=task.units).iloc[tested.row]
    rows = rows.assign(repeat=tested.repeat, fold=tested.fold)
    rows = rows.assign(**prediction_columns(probabilities, predicted, task.classes))
    rows = pd.concat([rows.reset_index(drop=True), grounds], axis=1)
    return rows.sort_values(["repeat", "sample"], kind="stable", ignore_index=True)
