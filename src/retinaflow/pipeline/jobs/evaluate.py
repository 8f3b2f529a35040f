"""The job at a task's fan-in: metrics, predictions, table 1 and the final model."""

from collections.abc import Mapping
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from retinaflow.framework.acquisition import picture_factors
from retinaflow.framework.cohort_table import cohort_table, counts
from retinaflow.framework.learners import prefixed
from retinaflow.framework.model import Card, Model
from retinaflow.framework.task import Context, Outcome, TaskData, TaskFiles
from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.learn.nested import HeldOutRows
from retinaflow.learn.shift import fit_shift
from retinaflow.pipeline.folders import writing
from retinaflow.pipeline.jobs.arguments import Evaluate, Provenance
from retinaflow.study.quality import sizes


def evaluate(job: Evaluate, files: TaskFiles, checks: str, paths: Mapping[str, str]) -> None:
    """`paths` are those of the rule's outputs, by their names."""
    task = TaskData(files, job.work.searches, job.work.scoring)
    pictures = Bundle(checks)["pictures"]
    pictures = pictures[pictures["sample"].isin(task.rows["sample"])]
    context = Context(
        pd.DataFrame(dict(sorted(job.covariates.items()))).reindex(task.rows["sample"].unique()),
        _factors(pictures).join(pd.DataFrame(job.acquisition)),
    )
    outcome = job.work.step.evaluator().evaluate(task, context)

    tested = HeldOutRows.of(task.design)
    folds = task.rows.iloc[tested.row].assign(repeat=tested.repeat, fold=tested.fold)
    folds = folds[["sample", "patient", "repeat", "fold"]].drop_duplicates()
    tables = {
        "folds": folds.sort_values(["repeat", "sample"]),
        "cohort": cohort_table(task.rows, task.classes, context.covariates),
        "predictions": outcome.predictions,
        "metrics": outcome.metrics,
    }
    facts = {"rows": task.rows, "tested": counts(task.rows.iloc[np.unique(tested.row)])}
    if job.work.step.adds_findings:
        facts["flags"] = outcome.flags
    if outcome.values is not None:
        facts["values"] = outcome.values.reset_index(names="sample")
    masks = ((f"masks/{number}", part) for number, part in enumerate(outcome.masks))
    members = chain((tables | facts | outcome.details).items(), masks)
    write_bundle(Path(paths["evaluation"]), members)
    with writing("evaluate", Path(paths["model"]).parent) as outputs:
        outputs.add(paths["model"], _model(job, task, outcome, pictures).to_bytes())
        outputs.add(paths["leaderboard"], outcome.leaderboard.to_parquet(index=False))
        for name, table in tables.items():
            outputs.add_table(paths[name], table)


def _model(job: Evaluate, task: TaskData, outcome: Outcome, pictures: pd.DataFrame) -> Model:
    read = {(source.study, source.recipe) for source in outcome.predictor.sources}
    needed = [
        (study, e) for study, e in job.extractors if (study, e.name) in read or e.selects_rows
    ]
    arrays, profile = outcome.arrays, outcome.predictor.profile(task.features, task.rows)
    if profile.size:
        arrays = arrays | prefixed("shift", fit_shift(profile, task.y, task.groups))
    card = _card(job, job.provenance, pictures)
    for finder in map(Model.load, task.files.finders):  # its traced pictures trained the fusion too
        own = card.sources[finder.extractors[0][0]]
        own.picture_hashes.extend(finder.card.picture_hashes)
        own.picture_simhashes.extend(finder.card.picture_simhashes)
    return Model(card, needed, outcome.predictor, arrays)


def _card(job: Evaluate, study: Provenance, pictures: pd.DataFrame) -> Card:
    return Card(
        method=study.method,
        version=version("retinaflow"),
        classes=job.classes,
        unit=job.work.scoring.unit,
        threshold=job.work.scoring.threshold,
        layers=study.layers,
        fov_mm=study.fov_mm,
        sizes=sorted(set(sizes(pictures))),
        fields_mm=study.fields_mm,
        picture_hashes=sorted(set(pictures.loc[~pictures["blank"], "hash"]) - {""}),
        picture_simhashes=sorted(set(pictures["simhash"]) - {""}),
        own_modality=study.own_modality,
        sources={
            name: _card(job, source, pictures[pictures["study"] == name])
            for name, source in study.sources.items()
        },
    )


def _factors(pictures: pd.DataFrame) -> pd.DataFrame:
    """Those of a fusion's sources are told apart."""
    if "study" not in pictures:
        return picture_factors(pictures)
    each = (picture_factors(own).add_suffix(f" in {s}") for s, own in pictures.groupby("study"))
    return pd.concat(each, axis=1)
