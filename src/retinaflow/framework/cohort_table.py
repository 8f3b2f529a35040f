"""A paper's table 1."""

import numpy as np
import pandas as pd

from retinaflow.framework.covariates import as_numbers, has_few_levels
from retinaflow.study.small_cells import cells_to_hide, pooled, to_hide, too_few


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
    """One row for each class and one for all. Covariates are summarised over samples.

    A cell is empty if it would tell of fewer than five patients, or would give away one that does.
    """
    names = [*classes, "all"]
    parts = [counts(part) for part in _parts(rows, classes)]
    table = pd.DataFrame([{"class": name} | part for name, part in zip(names, parts, strict=True)])
    samples = rows.drop_duplicates("sample")
    # Where the classes are of regions, a sample and its covariates belong to several of them.
    described = [] if "region" in rows else classes
    for name, cells in covariates.items():
        summary = _summary(samples, described, cells)
        summary.index = table.index[-len(summary) :]
        table = table.join(summary.add_prefix(f"{name}_"))
    return table


def _parts(rows: pd.DataFrame, classes: list[str]) -> list[pd.DataFrame]:
    return [*(rows[rows["label"] == name] for name in classes), rows]


def _summary(samples: pd.DataFrame, classes: list[str], cells: pd.Series) -> pd.DataFrame:
    values = as_numbers(cells)
    samples = samples.assign(level=samples["sample"].map(cells if values is None else values))
    known = samples["level"].notna() & (samples["level"] != "")
    if values is not None:
        summary = _means(samples[known], classes)
    elif has_few_levels(cells):
        summary = _level_counts(pooled(samples[known]), classes)
    else:
        parts = _parts(samples[known], classes)
        return pd.DataFrame({"levels": [part["level"].nunique() for part in parts]})
    if values is not None or not known.all():
        summary["missing"] = [len(part) for part in _parts(samples[~known], classes)]
    return summary


def _means(samples: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    levels = [part["level"] for part in _parts(samples, classes)]
    summary = pd.DataFrame([{"mean": own.mean(), "sd": own.std()} for own in levels])
    hidden = to_hide(samples, "label")
    summary.loc[[*(name in hidden for name in classes), too_few(samples)]] = np.nan
    return summary


def _level_counts(samples: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    hidden_classes, hidden_levels = cells_to_hide(samples)
    summary = pd.DataFrame(index=range(len(classes) + 1))
    for level, own in samples.groupby("level"):
        hidden = [level in hidden_levels and name in hidden_classes for name in classes]
        found = pd.Series([len(part) for part in _parts(own, classes)])
        summary[level] = found.mask(pd.Series([*hidden, False]))
    return summary
