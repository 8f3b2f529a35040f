"""How many values of measurements.csv are empty, by measurement and label."""

from collections.abc import Collection

import pandas as pd

from retinaflow.report.blocks import Section, Table
from retinaflow.report.results import StudyResults

LABELS_SHOWN = 8
CAPTION = (
    "The measured samples in which a value is empty, because it could not be trusted or is not "
    "known. qc.csv gives the causes. Where one label loses more than another, a comparison of "
    "what is left may be biased."
)


def empty_value_sections(results: StudyResults, technical: Collection[str] = ()) -> list[Section]:
    """The `technical` columns tell of the scan and not of the eye, so they are not listed."""
    labels = {name: sample.label or "no label" for name, sample in results.samples.items()}
    counts = [count_empty(recipe.values, labels, technical) for recipe in results.details.values()]
    counts = [table for table in counts if not table.empty]
    if not counts:
        return []
    table = pd.concat(counts).reset_index(names="measurement", allow_duplicates=True)
    return [Section("Empty values", [Table("empty_values", CAPTION, table)])]


def count_empty(
    values: pd.DataFrame, labels: dict[str, str], technical: Collection[str] = ()
) -> pd.DataFrame:
    """Counts such as "3 of 40", by label, for each measurement that is ever empty.

    `values` has a row for each sample. A sample without any value was not measured at all.
    """
    empty = values.dropna(how="all").drop(columns=list(technical), errors="ignore").isna()
    totals = empty.sum().sort_values(ascending=False, kind="stable")
    empty, label_of = empty[totals.index[totals > 0]], empty.index.map(labels)
    sizes = label_of.value_counts()[:LABELS_SHOWN]
    return pd.DataFrame(
        {
            label: empty[label_of == label].sum().astype(str) + f" of {size}"
            for label, size in sizes.items()
        }
    )
