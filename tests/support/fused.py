"""Fusion on plain arrays, by the method's own searches and evaluator. For tests and benchmarks."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from retinaflow.framework.features import ShardNote
from retinaflow.framework.searches import ClassifierSearch, FeatureSet, KernelSearch
from retinaflow.framework.searching import run_search
from retinaflow.framework.spec import Source
from retinaflow.framework.steps import Evaluation, Scoring
from retinaflow.framework.task import TaskData, TaskFiles
from retinaflow.io.bundle import write_bundle
from retinaflow.io.shards import write_shard
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.splits import nested_design
from retinaflow.methods.fusion.evaluation import FusionEvaluator, fuse
from retinaflow.methods.fusion.steps import SourceSelection


def fuse_arrays(sources, y, groups, folds=5, seed=0, scored_y=None):
    """The task, each source's folds and the fusion's, and the weights as (fold, source).

    A source is an array, for a logistic regression, or a list of arrays, for KNN and SVM on every
    combination of them. `scored_y` stands in for `y` once the folds are dealt.
    """
    names, classes = [f"s{row:04}" for row in range(len(y))], [f"c{c}" for c in range(max(y) + 1)]
    rows = pd.DataFrame({"sample": names, "patient": groups.astype(str), "eye": ""})
    rows = rows.assign(group=groups, y=y, label=[classes[label] for label in y])
    design = nested_design(y, groups, folds=folds, seed=seed)
    with TemporaryDirectory() as name:
        folder, searches = Path(name), []
        for study, x in sources.items():
            blocks = x if isinstance(x, list) else [x]
            tables = tuple(Source(study, f"t{number}") for number in range(len(blocks)))
            for table, block in zip(tables, blocks, strict=True):
                frame = pd.DataFrame(block).add_prefix("x").assign(sample=names)
                note = ShardNote(table, 1, False, {})._asdict()
                write_shard(folder / f"{study}-{table.recipe}.parquet", frame, note)
            searches.append(
                KernelSearch(name=f"{study}.all", title="all", tables=tables)
                if isinstance(x, list)
                else ClassifierSearch(
                    name=f"{study}.all",
                    sets=[FeatureSet(name="all", sources=tables)],
                    classifiers=[Classifier(kind="logistic_regression")],
                )
            )
        split = {"rows": rows, "classes": classes, "options": {"seed": seed}, **vars(design)}
        write_bundle(folder / "folds.zip", split.items())
        files = TaskFiles(folder / "folds.zip", sorted(folder.glob("*.parquet")))
        task, y = TaskData(files, searches, Scoring()), y if scored_y is None else scored_y
        evaluator = FusionEvaluator(
            [SourceSelection(study=s, evaluation=Evaluation()) for s in sources]
        )
        results = (run_search(task, search, y, design) for search in searches)
        alone = evaluator.each_alone(task, results, y, design)
    fused, weights = fuse(task, alone, y, design)
    return task, {source.study: source.folds for source in alone} | {"fusion": fused}, weights
