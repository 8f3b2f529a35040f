"""The evaluation of any method that searches candidates: choose, calibrate, test, refit."""

from collections.abc import Mapping
from dataclasses import asdict
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.io.shards import Shards
from retinaflow.learn.candidates import Arrays
from retinaflow.learn.ensemble import Ensemble, OperatingPoint
from retinaflow.learn.nested import FoldResult, HeldOutRows, evaluate_fold
from retinaflow.learn.novelty import fit_novelty, is_novel
from retinaflow.learn.search import ScoredCandidate, SearchResult, best, best_tenth
from retinaflow.learn.splits import Design
from retinaflow.methods.acquisition import acquisition_aucs
from retinaflow.methods.covariates import covariate_aucs, subgroup_metrics
from retinaflow.methods.grid import Grid, prefixed, under
from retinaflow.methods.standings import Search, leaderboard_table, load_standings
from retinaflow.methods.task import Context, Evaluation, Evaluator, Fitted, TaskData, metric_table
from retinaflow.stats.intervals import permutation_p
from retinaflow.stats.predictions import prediction_columns, scored_rows, table_metrics

PAPER_METRICS = (
    "auc", "accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision", "npv", "f1",
)  # fmt: skip


class Classification(Evaluator):
    """A method overrides `choose`, `vote` and `published` where its paper has its own way."""

    vote = False

    def choose(
        self, entries: list[ScoredCandidate], count: int, y: np.ndarray, role: np.ndarray
    ) -> list[ScoredCandidate]:
        """A trial's members, from its shortlist. Only rows with `role >= 0` may be looked at."""
        return best(entries, count)

    def published(self, task: TaskData, leaderboard: pd.DataFrame) -> Mapping[str, Any]:
        """(value, low, high) by metric. Here: the best candidate's mean over folds, ± one SD."""
        top = leaderboard.iloc[0]
        return {
            name: np.clip(top[name] + top[f"{name}_sd"] * np.array([0, -1, 1]), 0, 1)
            for name in PAPER_METRICS
        }

    def trials(
        self, task: TaskData, standings: SearchResult, y: np.ndarray, design: Design
    ) -> list[FoldResult]:
        """The whole selection, once for each trial of the design."""
        if not standings.shortlists or not all(standings.shortlists):
            remedy = "Add patients, or give the method other classifiers"
            raise InputError(Problem("the task", "no candidate could be fitted", remedy))
        count = task.files.top or best_tenth(len(standings.leaderboard))
        aim = OperatingPoint(*task.files.aim)
        return [
            evaluate_fold(self.choose(entries, count, y, role), y, role, task.units, aim, self.vote)
            for entries, role in zip(standings.shortlists, design.roles, strict=True)
        ]

    def evaluate(self, task: TaskData, context: Context) -> Evaluation:
        standings = load_standings(task)
        trials = self.trials(task, standings, task.y, task.design)
        tested = HeldOutRows.of(task.design)
        predictions = (
            task.rows.assign(unit=task.units)
            .iloc[tested.row]
            .assign(repeat=tested.repeat, fold=tested.fold)
            .assign(
                **prediction_columns(
                    tested.gather([trial.probabilities for trial in trials]),
                    tested.gather([trial.predicted for trial in trials]),
                    task.classes,
                )
            )
            .sort_values(["repeat", "sample"], kind="stable", ignore_index=True)
        )
        scored = scored_rows(predictions)
        leaderboard = leaderboard_table(standings)
        protocols: dict[str, Any] = {
            "nested": table_metrics(scored, task.classes),
            "published": self.published(task, leaderboard),
        }
        if len(null := task.analyses.table("permutations")):
            nested = protocols["nested"]
            nested["permutation_p"] = permutation_p(nested["auc"].value, null["auc"].to_numpy())
        members = [
            {"trial": number, "final": trial is trials[-1], **member}
            for number, trial in enumerate(trials)
            for member in trial.members
        ]
        details = {
            "scored": scored,
            "members": pd.DataFrame(members),
            "cutoffs": trials[-1].ensemble.cutoffs,
            "acquisition": acquisition_aucs(task.rows, task.design.roles[-1], context.acquisition),
            "covariates": covariate_aucs(task, trials, context.covariates),
            "subgroups": subgroup_metrics(scored, task.classes, context.covariates),
        }
        keys = [key for key in ("sample", "region") if key in predictions]
        shown = [*keys, "patient", "repeat", "fold", "label", "predicted"]
        return Evaluation(
            pd.concat([metric_table(name, metrics) for name, metrics in protocols.items()]),
            predictions[shown + [f"p_{name}" for name in task.classes]],
            leaderboard,
            self._refit(task, trials[-1]),
            details,
        )

    def _refit(self, task: TaskData, final: FoldResult) -> Fitted:
        arrays: Arrays = prefixed("ensemble", asdict(final.ensemble))
        searches: list[dict[str, Any]] = []
        profiles, failed = [], []
        for work, _ in task.files.searches:
            if members := [member for member in final.members if member["search"] == work.name]:
                search = Search(task, work)
                fitted = search.grid.fit(search.features, task.y, task.groups, members)
                scores = search.grid.predict(fitted, search.features, members)
                failed += [m for m, s in zip(members, scores, strict=True) if np.isnan(s).any()]
                arrays |= prefixed(f"search/{work.name}", fitted)
                profiles.append(search.grid.profile(search.features))
                searches.append(
                    {"name": work.name, "settings": work.settings, "recipes": work.recipes}
                )
        if failed:  # a member may converge in every fold and still not on all rows
            return self._refit(task, final.without(failed))
        arrays |= prefixed("novelty", fit_novelty(np.hstack(profiles)))
        settings = {
            "classes": task.classes,
            "seed": task.seed,
            "searches": searches,
            "members": final.members,
        }
        recipes = sorted({recipe for search in searches for recipe in search["recipes"]})
        return Fitted(recipes, settings, arrays)

    def predict(
        self, fitted: Fitted, grid: str, shards: Mapping[str, Shards], rows: pd.DataFrame
    ) -> pd.DataFrame:
        members, classes = fitted.settings["members"], fitted.settings["classes"]
        scores, profiles = np.empty((len(members), len(rows), len(classes))), []
        for search in fitted.settings["searches"]:
            part: Grid = resolve_name(grid)(search["settings"], fitted.settings["seed"])
            features = part.features({name: shards[name] for name in search["recipes"]}, rows)
            own = [n for n, member in enumerate(members) if member["search"] == search["name"]]
            arrays = under(f"search/{search['name']}", fitted.arrays)
            scores[own] = part.predict(arrays, features, [members[n] for n in own])
            profiles.append(part.profile(features))
        ensemble = Ensemble(**under("ensemble", fitted.arrays))
        probabilities, predicted = ensemble.predict(scores, rows["unit"].to_numpy())
        unusual = is_novel(under("novelty", fitted.arrays), np.hstack(profiles))
        return pd.DataFrame(
            prediction_columns(probabilities, predicted, classes) | {"unusual": unusual}
        )

    def score(self, fitted: Fitted, predictions: pd.DataFrame) -> pd.DataFrame | None:
        labelled = predictions[predictions["label"] != ""].assign(repeat=0, fold=0)
        if labelled.empty:
            return None
        metrics = table_metrics(scored_rows(labelled), fitted.settings["classes"])
        return metric_table("external", metrics)
