"""A paper's table 1."""

import pandas as pd

from retinaflow.methods.covariates import MOST_LEVELS, as_numbers


def counts(rows: pd.DataFrame) -> dict[str, int]:
    """A sample whose eye is not stated counts as an eye of its own."""
    eye = rows["eye"].where(rows["eye"] != "", rows["sample"])
    found = {
        "patients": rows["patient"].nunique(),
        "eyes": len(set(zip(rows["patient"], eye, strict=True))),
        "samples": rows["sample"].nunique(),
    }
    return found | ({"regions": len(rows)} if "region" in rows else {})


def cohort_table(rows: pd.DataFrame, classes: list[str], covariates: pd.DataFrame) -> pd.DataFrame:
    """One row for each class and one for all. Covariates are summarised over samples."""
    parts = [(name, rows[rows["label"] == name]) for name in classes] + [("all", rows)]
    table = pd.DataFrame([{"class": name, **counts(part)} for name, part in parts])
    for name, cells in covariates.items():
        values = as_numbers(cells)
        summaries = []
        for _, part in parts:
            samples = part["sample"].unique()
            if values is not None:
                own = values[samples]
                summary = {"mean": own.mean(), "sd": own.std(), "missing": own.isna().sum()}
            elif cells.nunique() <= MOST_LEVELS:
                levels = sorted(cells.unique())
                summary = {level or "missing": (cells[samples] == level).sum() for level in levels}
            else:
                summary = {"levels": cells[samples].nunique()}
            summaries.append(summary)
        table = table.join(pd.DataFrame(summaries).add_prefix(f"{name}_"))
    return table
