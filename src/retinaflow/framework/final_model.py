"""A classification task's final model: its members, refitted to all rows, and their ensemble."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.extractor import Scale
from retinaflow.framework.features import FeatureShards, in_words, scales_differ
from retinaflow.framework.learners import prefixed, under
from retinaflow.framework.spec import Source, Spec
from retinaflow.framework.steps import Predictor, Search
from retinaflow.framework.task import TaskData, metric_table
from retinaflow.io.bundles import Details
from retinaflow.learn.candidates import Arrays, Candidate
from retinaflow.learn.ensemble import Ensemble
from retinaflow.learn.nested import FoldResult
from retinaflow.learn.novelty import fit_novelty, is_novel
from retinaflow.learn.recalibration import decider, recalibrated_scores
from retinaflow.stats.predictions import prediction_columns, scored_rows, table_metrics


class FittedSearch(Spec):
    search: Search
    scales: list[Scale]  # of the tables that it learnt from


class EnsemblePredictor(Predictor):
    classes: list[str]
    searches: list[FittedSearch]
    members: list[Candidate]  # each names its search
    ordered: bool = False

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(source for each in self.searches for source in each.search.sources)

    def predict(
        self,
        arrays: Arrays,
        features: FeatureShards,
        details: Mapping[str, Details],
        rows: pd.DataFrame,
    ) -> pd.DataFrame:
        scores, profiles = np.empty((len(self.members), len(rows), len(self.classes))), []
        for fitted in self.searches:
            learner, name = fitted.search.learner(features, rows, seed=0), fitted.search.name
            for trained, given in zip(fitted.scales, learner.scales, strict=True):
                _refuse_other_scale(trained, given)
            own = [number for number, each in enumerate(self.members) if each["search"] == name]
            members = [self.members[number] for number in own]
            scores[own] = learner.predict(under(f"search/{name}", arrays), members)
            profiles.append(learner.profile())
        ensemble = Ensemble(**under("ensemble", arrays))
        columns = decision_columns(ensemble, scores, rows["unit"].to_numpy(), self.classes)
        return columns.assign(unusual=is_novel(under("novelty", arrays), np.hstack(profiles)))

    def profile(self, features: FeatureShards, rows: pd.DataFrame) -> np.ndarray:
        learners = (each.search.learner(features, rows, seed=0) for each in self.searches)
        return np.hstack([learner.profile() for learner in learners])

    def with_truth(self, predictions: pd.DataFrame) -> pd.DataFrame:
        return predictions[predictions["label"] != ""]

    def score(self, predictions: pd.DataFrame) -> pd.DataFrame:
        scored = scored_rows(predictions.assign(repeat=0, fold=predictions.get("fold", 0)))
        return metric_table("external", table_metrics(scored, self.classes, self.ordered))


class RecalibratedPredictor(Predictor):
    """Another model, with its probabilities and its threshold fitted to another source."""

    base: Predictor
    classes: list[str]

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.base.sources

    def predict(
        self,
        arrays: Arrays,
        features: FeatureShards,
        details: Mapping[str, Details],
        rows: pd.DataFrame,
    ) -> pd.DataFrame:
        before = self.base.predict(under("base", arrays), features, details, rows)
        probabilities = before[[f"p_{name}" for name in self.classes]].to_numpy()
        local = under("local", arrays)
        scores = recalibrated_scores(local, probabilities, self.profile(features, rows))
        columns = decision_columns(decider(local), scores, rows["unit"].to_numpy(), self.classes)
        return columns.assign(unusual=before["unusual"])

    def find_features(
        self, arrays: Arrays, details: Mapping[str, Details], rows: pd.DataFrame, folder: Path
    ) -> list[Path]:
        return self.base.find_features(under("base", arrays), details, rows, folder)

    def profile(self, features: FeatureShards, rows: pd.DataFrame) -> np.ndarray:
        return self.base.profile(features, rows)

    def with_truth(self, predictions: pd.DataFrame) -> pd.DataFrame:
        return self.base.with_truth(predictions)

    def score(self, predictions: pd.DataFrame) -> pd.DataFrame:
        return self.base.score(predictions)


def decision_columns(
    ensemble: Ensemble, scores: np.ndarray, units: np.ndarray, classes: list[str]
) -> pd.DataFrame:
    """`predicted`, `p_CLASS` and any `threshold`, from members' scores (member, row, class)."""
    columns = pd.DataFrame(prediction_columns(*ensemble.predict(scores, units), classes))
    cutoffs = ensemble.cutoffs
    return columns.assign(threshold=cutoffs[0, 1]) if cutoffs.shape == (1, 2) else columns


def _refuse_other_scale(trained: Scale, given: Scale) -> None:
    if scales_differ(trained, given):
        what = f"its scans have {in_words(given)}, but the model learnt from {in_words(trained)}"
        remedy = "Give it scans of the kind that it learnt from, with their spacing as known then"
        raise InputError(Problem("the sheet", what, remedy))


def fit_final_model(task: TaskData, final: FoldResult) -> tuple[EnsemblePredictor, Arrays]:
    arrays: Arrays = prefixed("ensemble", asdict(final.ensemble))
    searches, profiles, failed = [], [], list[Candidate]()
    for search in task.searches:
        if members := [member for member in final.members if member["search"] == search.name]:
            learner = task.learner(search)
            fitted = learner.fit(task.y, task.groups, members)
            failed += compress(members, learner.failures(fitted, members))
            arrays |= prefixed(f"search/{search.name}", fitted)
            profiles.append(learner.profile())
            searches.append(FittedSearch(search=search, scales=learner.scales))
    if failed:  # a member may converge in every fold and still not on all rows
        return fit_final_model(task, final.without(failed))
    arrays |= prefixed("novelty", fit_novelty(np.hstack(profiles)))
    predictor = EnsemblePredictor(
        classes=task.classes, searches=searches, members=final.members, ordered=task.scoring.ordered
    )
    return predictor, arrays
