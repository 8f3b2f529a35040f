"""Two tasks compared on the eyes that both predicted."""

import pandas as pd

from retinaflow.report.blocks import Block, Notice, Table, metric_title, with_interval
from retinaflow.report.results import TaskResults
from retinaflow.stats.intervals import Estimate, paired_difference
from retinaflow.stats.predictions import table_metrics
from retinaflow.study.sheet_cells import match_ids, match_patients

COMPARED = ("auc", "balanced_accuracy", "sensitivity", "specificity")


def comparison_blocks(tasks: dict[str, TaskResults], pair: tuple[str, str]) -> list[Block]:
    tables = [tasks[name]["scored"] for name in pair]
    tables[1] = spelt_like(tables[1], tables[0])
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
    caption = (
        f"Nested metrics on the {shared['sample'].nunique():,} samples of "
        f"{shared['patient'].nunique():,} patients that both scored, paired by patient."
    )
    return [Table("comparison", caption, paired_table(first, second, pair))]


def spelt_like(rows: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The rows, with their samples' and patients' ids as another task's sheet spells them."""
    for column, match in (("sample", match_ids), ("patient", match_patients)):
        theirs = match(rows[column], other[column])
        rows = rows.assign(**{column: [theirs.get(name, name) for name in rows[column]]})
    return rows


def paired_table(
    first: dict[str, Estimate], second: dict[str, Estimate], names: tuple[str, str]
) -> pd.DataFrame:
    """Two sets of metrics on the same numbered patients, and their differences."""
    rows = []
    for metric in COMPARED:
        difference = paired_difference(first[metric], second[metric])
        shown = (with_interval(*each[:3]) for each in (first[metric], second[metric], difference))
        rows.append((metric_title(metric), *shown, difference.p))
    return pd.DataFrame(rows, columns=["metric", *names, "difference", "p"])
