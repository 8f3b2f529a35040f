"""What was reviewed, corrected and rejected, by label, and whether that was blind."""

import pandas as pd

from retinaflow.grammar import counted
from retinaflow.report.blocks import Section, Table
from retinaflow.study.cohort import Study

CAPTION = "Samples by label. A reviewed sample was accepted, corrected or rejected."


def review_sections(study: Study) -> list[Section]:
    if not study.reviews:
        return []
    return [Section("Review", [review_text(study), Table("review", CAPTION, review_counts(study))])]


def review_counts(study: Study) -> pd.DataFrame:
    labels = {sample.id: sample.label or "no label" for sample in study.sheet.samples}
    rows = [(labels[sample.id], 1, 0, 0, 0, 0) for sample in study.samples]
    rows += [
        (
            labels[name],
            each.rejected,
            1,
            each.corrected and not each.rejected,
            each.rejected,
            not each.blind,
        )
        for name, each in study.reviews.items()
    ]
    columns = ["label", "samples", "reviewed", "corrected", "rejected", "with labels shown"]
    return pd.DataFrame(rows, columns=columns).groupby("label").sum().astype(int).reset_index()


def review_text(study: Study) -> str:
    """For the methods paragraph. Empty if nothing was reviewed."""
    if not study.reviews:
        return ""
    total = review_counts(study).sum()
    blinding = "Labels and predictions were hidden from the reviewer"
    if shown := total["with labels shown"]:
        blinding = f"This was not blind: {shown:,} were judged after the labels had been shown"
    return (
        f"Of {counted(total['samples'], 'sample')}, we reviewed {total['reviewed']:,} by eye, "
        f"corrected {total['corrected']:,} and rejected {total['rejected']:,}. {blinding}."
    )
