"""The jobs that do a task's long work: searches, analyses and permutations."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.io.bundle import write_bundle
from retinaflow.learn.nested import HeldOutRows
from retinaflow.learn.search import merge
from retinaflow.learn.splits import TooFewPatients, nested_design, permute_labels
from retinaflow.methods.standings import Search, save_standings, shortlist_length
from retinaflow.methods.task import TaskData
from retinaflow.methods.work import Analysis, TaskFiles, Work
from retinaflow.progress import progress
from retinaflow.stats.auc import within_fold_auc


def run_search(output: Path, files: TaskFiles, work: Work) -> None:
    task = TaskData(files)
    save_standings(output, Search(task, work).run(task.y, task.design))


def run_analysis(output: Path, files: TaskFiles, work: Analysis) -> None:
    write_bundle(output, resolve_name(work.function)(TaskData(files), work.settings).items())


def run_permutations(
    output: Path, files: TaskFiles, evaluator: str, settings: dict[str, Any], draws: list[int]
) -> None:
    """The nested AUC of the whole selection, on labels dealt out at random among the patients."""
    task, chooser, areas = TaskData(files), resolve_name(evaluator)(settings), []
    for draw in progress(draws, "permutations"):
        y = permute_labels(task.y, task.groups, seed=task.seed * 100_003 + draw)
        try:
            design = nested_design(y, task.groups, **task.design_options)
        except TooFewPatients:
            continue
        parts = (Search(task, work).run(y, design) for work, _ in files.searches)
        trials = chooser.trials(task, merge(parts, shortlist_length(task)), y, design)
        tested = HeldOutRows.of(design)
        once = tested.first_of(task.units)
        scores = tested.gather([trial.probabilities for trial in trials])[None, once]
        areas.append(within_fold_auc(scores, y[tested.row[once]], tested.outer_fold[once])[0])
    write_bundle(output, [("permutations", pd.DataFrame({"auc": np.array(areas)}))])
