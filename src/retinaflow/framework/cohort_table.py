"""A paper's table 1."""

import numpy as np
import pandas as pd

from retinaflow.framework.covariates import (
    as_numbers,
    has_few_levels,
    total_tells_of_few,
    totals_tell_of_few,
)
from retinaflow.study.small_cells import cells_to_hide, pooled, to_hide, too_few


def _units(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """Each row's patient, eye and sample. One whose eye is not stated is an eye of its own."""
    eye = rows["eye"].where(rows["eye"] != "", rows["sample"])
    eyes = rows.groupby([rows["patient"], eye]).ngroup()
    return {"patient": rows["patient"], "eye": eyes, "sample": rows["sample"]}


def counts(rows: pd.DataFrame) -> dict[str, int]:
    found = {f"{name}s": unit.nunique() for name, unit in _units(rows).items()}
    return found | ({"regions": len(rows)} if "region" in rows else {})


def cohort_table(rows: pd.DataFrame, classes: list[str], covariates: pd.DataFrame) -> pd.DataFrame:
    """One row for each class and one for all.

    A covariate's columns start with `NAME_counted_by`: patient if no patient has two values of it,
    as with sex; else eye, if no eye has; else sample.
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
    level = samples["sample"].map(cells.where(cells != "") if values is None else values)
    counted_by, unit = next(
        (name, unit)
        for name, unit in _units(samples).items()
        if level.groupby(unit).nunique().max() <= 1
    )
    # A patient's sex may be filled in for one eye alone.
    samples = samples.assign(unit=unit, level=level.groupby(unit).transform("first"))
    known = samples["level"].notna()
    if values is not None:
        summary = _means(samples[known], classes)
    elif has_few_levels(cells):
        summary = _level_counts(pooled(samples[known]), classes)
    else:
        parts = _parts(samples[known], classes)
        summary = pd.DataFrame({"levels": [part["level"].nunique() for part in parts]})
    if values is not None or not known.all():
        summary["missing"] = [part["unit"].nunique() for part in _parts(samples[~known], classes)]
    summary.insert(0, "counted_by", counted_by)
    return summary


def _spans_classes(samples: pd.DataFrame) -> bool:
    """Whether a patient or an eye is counted in several classes."""
    return bool((samples.groupby("unit")["label"].nunique() > 1).any())


def _means(samples: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    levels = [part.drop_duplicates("unit")["level"] for part in _parts(samples, classes)]
    summary = pd.DataFrame([{"mean": own.mean(), "sd": own.std()} for own in levels])
    hidden = to_hide(samples, "label")
    telling = (
        bool(set(classes) - hidden) and _spans_classes(samples) and total_tells_of_few(samples)
    )
    summary.loc[[*(name in hidden for name in classes), too_few(samples) or telling]] = np.nan
    return summary


def _level_counts(samples: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    hidden_classes, hidden_levels = cells_to_hide(samples)
    all_hidden = set(classes) <= hidden_classes and set(samples["level"]) <= hidden_levels
    telling = bool(classes) and not all_hidden and _spans_classes(samples)
    telling = telling and totals_tell_of_few(samples)
    summary = pd.DataFrame(index=range(len(classes) + 1))
    for level, own in samples.groupby("level"):
        hidden = [level in hidden_levels and name in hidden_classes for name in classes]
        found = pd.Series([part["unit"].nunique() for part in _parts(own, classes)])
        summary[level] = found.mask(pd.Series([*hidden, telling]))
    return summary
