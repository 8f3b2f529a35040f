"""Two tasks compared on the eyes that both predicted."""

import pandas as pd

from retinaflow.learn.intervals import paired_difference
from retinaflow.learn.predictions import table_metrics
from retinaflow.report.blocks import Block, Notice, Table, with_interval
from retinaflow.report.results import TaskResults

COMPARED = ("auc", "balanced_accuracy", "sensitivity", "specificity")


def comparison_blocks(tasks: dict[str, TaskResults], pair: tuple[str, str]) -> list[Block]:
    tables = [tasks[name]["scored"] for name in pair]
    keys = [key for key in ("sample", "patient", "region") if all(key in table for table in tables)]
    shared = pd.merge(*(table[[*keys, "group"]].drop_duplicates() for table in tables), on=keys)
    if shared.empty:
        return [Notice("These tasks scored no sample of the same id, so they cannot be paired.")]
    # Both estimates must number the patients alike.
    shared = shared[keys].assign(group=pd.factorize(shared["group_x"])[0])
    first, second = (
        table_metrics(table.drop(columns="group").merge(shared, on=keys), tasks[name].classes)
        for name, table in zip(pair, tables, strict=True)
    )
    rows = []
    for metric in COMPARED:
        difference = paired_difference(first[metric], second[metric])
        shown = (with_interval(*each[:3]) for each in (first[metric], second[metric], difference))
        rows.append((metric, *shown, difference.p))
    caption = (
        f"Nested metrics on the {shared['sample'].nunique():,} samples of "
        f"{shared['patient'].nunique():,} patients that both scored, paired by patient."
    )
    table = pd.DataFrame(rows, columns=["metric", *pair, "difference", "p"])
    return [Table("comparison", caption, table)]
