"""Each source chooses its own ensemble; the ensembles are then weighed and pooled."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from retinaflow.framework.classification import (
    PAPER_METRICS,
    Classification,
    held_out_predictions,
)
from retinaflow.framework.features import FeatureShards
from retinaflow.framework.final_model import decision_columns, fit_final_model
from retinaflow.framework.finders import ValuePredictor
from retinaflow.framework.learners import prefixed, under
from retinaflow.framework.model import Model
from retinaflow.framework.searching import leaderboard_table, saved_results, shortlist_length
from retinaflow.framework.task import Context, Outcome, TaskData, metric_table
from retinaflow.io.bundles import Details
from retinaflow.learn.candidates import Arrays
from retinaflow.learn.ensemble import Ensemble, OperatingPoint, log_odds
from retinaflow.learn.nested import FoldResult, HeldOutRows, evaluate_fold
from retinaflow.learn.pooling import fit_weights, pool
from retinaflow.learn.search import ScoredCandidate, SearchResult, merge
from retinaflow.learn.splits import TEST, UNUSED, Design
from retinaflow.methods.fusion.steps import FusedPredictor, SourceSelection
from retinaflow.stats.auc import within_fold_auc
from retinaflow.stats.intervals import Estimate, paired_difference
from retinaflow.stats.predictions import scored_rows, table_metrics
from retinaflow.study.samples import id_column

COMPARED = ("auc", "balanced_accuracy")
SCORES = [f"{name}{suffix}" for name in PAPER_METRICS for suffix in ("", "_sd")]


class Alone(NamedTuple):
    """One source, on the fused task's rows and folds."""

    study: str
    task: TaskData  # with its own searches
    result: SearchResult
    folds: list[FoldResult]
    unbiased: list[np.ndarray]  # for each fold, the probabilities (row, class) that weigh it


class FusionEvaluator(Classification):
    def __init__(self, selections: Sequence[SourceSelection]) -> None:
        self.selections = selections

    def select_among(
        self, task: TaskData, results: Iterable[SearchResult], y: np.ndarray, design: Design
    ) -> list[FoldResult]:
        return fuse(task, self.each_alone(task, results, y, design), y, design)[0]

    def each_alone(
        self, task: TaskData, results: Iterable[SearchResult], y: np.ndarray, design: Design
    ) -> list[Alone]:
        """`results` are those of the task's searches, in their order."""
        merged: dict[str, SearchResult] = {}
        for search, result in zip(task.searches, results, strict=True):
            study = _study_of(search.name)
            parts = [merged[study], result] if study in merged else [result]
            merged[study] = merge(parts, shortlist_length(task))
        sources = []
        for selection in self.selections:
            own, result = copy(task), merged[selection.study]
            own.searches = [s for s in task.searches if _study_of(s.name) == selection.study]
            own.scoring = task.scoring._replace(top=selection.top)
            evaluator = selection.evaluation.evaluator()
            assert isinstance(evaluator, Classification)  # a source has searches
            folds = evaluator.select(own, result, y, design)
            unbiased = [
                _chosen_elsewhere(evaluator, own, result._replace(shortlists=[listed]), y, role)
                for listed, role in zip(result.shortlists, design.roles, strict=True)
            ]
            sources.append(Alone(selection.study, own, result, folds, unbiased))
        return sources

    def evaluate(self, task: TaskData, context: Context) -> Outcome:
        sources = self.each_alone(task, saved_results(task), task.y, task.design)
        folds, weights = fuse(task, sources, task.y, task.design)
        grounds = pd.DataFrame(index=range(len(tested := HeldOutRows.of(task.design).outer_fold)))
        if len(task.classes) == 2:
            grounds["threshold"] = np.array([f.ensemble.cutoffs[0, 1] for f in folds])[tested]
        final = _fit_final_model(task, sources, folds[-1].ensemble, weights[-1])
        outcome = self.outcome(task, context, folds, grounds, _leaderboard(sources), final)
        alone = {source.study: nested_metrics(task, source.folds) for source in sources}
        protocols = [metric_table(f"source_{study}", found) for study, found in alone.items()]
        shares = _contributions(task, sources, nested_metrics(task, folds), alone, weights)
        return replace(
            outcome,
            metrics=pd.concat([outcome.metrics, *protocols]),
            details=outcome.details | {"sources": shares},
        )


def fuse(
    task: TaskData, sources: Sequence[Alone], y: np.ndarray, design: Design
) -> tuple[list[FoldResult], np.ndarray]:
    """Each fold's result, and its weights as (fold, source). Only training rows have a say."""
    folds, weights, aim = [], [], OperatingPoint(*task.scoring.threshold)
    for number, role in enumerate(design.roles):
        train = role >= 0
        unbiased = np.array([source.unbiased[number][train] for source in sources])
        weights.append(fit_weights(unbiased, y[train], task.groups[train]))
        probabilities = np.array([source.folds[number].probabilities for source in sources])
        scores = log_odds(pool(probabilities, weights[-1], _prior(y[train])))
        fold = evaluate_fold([ScoredCandidate({}, np.nan, scores)], y, role, task.units, aim)
        members = [
            {"id": f"{source.study}: {member['id']}", "classifier": member["classifier"]}
            for source, weight in zip(sources, weights[-1], strict=True)
            for member in source.folds[number].members
            if weight
        ]
        folds.append(fold._replace(members=members))
    return folds, np.array(weights)


def predict_fused(
    predictor: FusedPredictor, arrays: Arrays, features: FeatureShards, rows: pd.DataFrame
) -> pd.DataFrame:
    each = [
        model.predict(under(f"source/{study}", arrays), features, {}, rows)
        for study, model in predictor.models
    ]
    probabilities = np.array([own[[f"p_{name}" for name in predictor.classes]] for own in each])
    scores = log_odds(pool(probabilities, arrays["pool/weights"], arrays["pool/prior"]))
    ensemble = Ensemble(**under("ensemble", arrays))
    columns = decision_columns(ensemble, scores[None], rows["unit"].to_numpy(), predictor.classes)
    return columns.assign(unusual=np.any([own["unusual"] for own in each], axis=0))


def write_found(
    finder: ValuePredictor,
    arrays: Arrays,
    details: Mapping[str, Details],
    rows: pd.DataFrame,
    folder: Path,
) -> Path:
    """A shard of what a source's own model finds in the fusion's samples."""
    study = finder.sources[0].study
    own = {source.recipe: details[f"{study}/{source.recipe}"] for source in finder.sources}
    samples = pd.DataFrame({"sample": rows[id_column(study)].unique()})
    values = finder.predict(under(f"finder/{study}", arrays), FeatureShards([]), own, samples)
    finder.write_features(values.set_index(samples["sample"]), path := folder / f"{study}.parquet")
    return path


def _study_of(search: str) -> str:
    return search.partition(".")[0]


def _prior(y: np.ndarray) -> np.ndarray:
    return np.bincount(y) / len(y)


def _chosen_elsewhere(
    evaluator: Classification, task: TaskData, result: SearchResult, y: np.ndarray, role: np.ndarray
) -> np.ndarray:
    """Inner predictions, with each inner fold's members chosen and calibrated on the others.

    Those of members that were chosen on all inner folds would flatter a source of many candidates.
    No classifier is fitted again. `result` holds the one shortlist of the outer fold `role`.
    """
    (listed,) = result.shortlists
    scores = np.array([each.scores for each in listed])
    probabilities = np.full(scores.shape[1:], np.nan)
    for inner in np.unique(role[role >= 0]):
        turn = np.where(role == inner, TEST, np.where(role >= 0, role, UNUSED))
        areas = within_fold_auc(scores, y, turn)
        ranked = [each._replace(auc=area) for each, area in zip(listed, areas, strict=True)]
        design = Design(turn[None], np.zeros(1, int))
        (fold,) = evaluator.select(task, result._replace(shortlists=[ranked]), y, design)
        probabilities[role == inner] = fold.probabilities[role == inner]
    return probabilities


def _fit_final_model(
    task: TaskData, sources: Sequence[Alone], ensemble: Ensemble, weights: np.ndarray
) -> tuple[FusedPredictor, Arrays]:
    arrays = prefixed("ensemble", asdict(ensemble))
    arrays |= prefixed("pool", {"weights": weights[weights > 0], "prior": _prior(task.y)})
    models = []
    for source in (source for source, weight in zip(sources, weights, strict=True) if weight):
        model, own = fit_final_model(source.task, source.folds[-1])
        models.append((source.study, model))
        arrays |= prefixed(f"source/{source.study}", own)
    finders = []
    for saved in map(Model.load, task.files.finders):
        assert isinstance(saved.predictor, ValuePredictor)
        if (study := saved.predictor.sources[0].study) in dict(models):
            finders.append(saved.predictor)
            arrays |= prefixed(f"finder/{study}", saved.arrays)
    predictor = FusedPredictor(classes=task.classes, models=list(models), finders=tuple(finders))
    return predictor, arrays


def _leaderboard(sources: Sequence[Alone]) -> pd.DataFrame:
    """With the columns that all methods have. A candidate's id tells its settings."""
    shared = ("classifier", *SCORES, "failed_fits")
    candidates = [
        {"id": f"{source.study}: {each['id']}", "source": source.study}
        | {column: each[column] for column in shared}
        for source in sources
        for each in source.result.leaderboard
    ]
    return leaderboard_table(SearchResult(candidates, []))


def nested_metrics(task: TaskData, folds: list[FoldResult]) -> dict[str, Estimate]:
    scored = scored_rows(held_out_predictions(task, folds))
    return table_metrics(scored, task.classes, task.scoring.ordered)


def _contributions(
    task: TaskData,
    sources: Sequence[Alone],
    fused: dict[str, Estimate],
    alone: dict[str, dict[str, Estimate]],
    weights: np.ndarray,
) -> pd.DataFrame:
    """The fusion less each source alone, and less the fusion of the others, paired by patient."""
    rows = []
    for source, own in zip(sources, weights.T, strict=True):
        others = [other for other in sources if other is not source]
        without = nested_metrics(task, fuse(task, others, task.y, task.design)[0])
        usage = source.study, own[-1], np.mean(own[:-1] > 0)
        for against, found in (("alone", alone[source.study]), ("without", without)):
            rows += [(*usage, against, m, *paired_difference(fused[m], found[m])) for m in COMPARED]
    columns = ["source", "weight", "share_of_folds", "against", "metric"]
    return pd.DataFrame(rows, columns=[*columns, "value", "low", "high", "p"])
