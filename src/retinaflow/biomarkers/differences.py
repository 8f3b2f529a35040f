"""How each measurement differs between a task's classes, or along a numeric column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from retinaflow.biomarkers.measured import Measured, eye_keys
from retinaflow.biomarkers.questions import Question
from retinaflow.biomarkers.results import TREND, Comparison
from retinaflow.stats.regression import clustered_regression, false_discovery_rates, unit_variances

ESTIMATES = ["difference", "low", "high", "p"]
MOST_INFLATION = 4  # of a difference's variance by the covariates, before that is remarked on
WIDEST_GAP = 1  # between two classes' means of a covariate, in SDs within the classes
REMEDY = "To compare without that, name the other covariates in the task's `adjust_for`."


class _Units(NamedTuple):
    """The rows of the regression: the means over each eye's or patient's samples."""

    eyes: pd.DataFrame
    values: pd.DataFrame
    samples: pd.DataFrame  # how many went into each value
    covariates: dict[str, np.ndarray]  # each as one column, or as one for each level

    def others(self, names: list[str]) -> np.ndarray:
        """The constant, and the columns of those covariates."""
        return np.hstack([np.ones((len(self.eyes), 1)), *map(self.covariates.__getitem__, names)])


def compare(
    measured: Measured, values: pd.DataFrame, rows: pd.DataFrame, question: Question
) -> Comparison:
    """Regress the `values` of `rows`, as `task_samples` gives them, on the class and covariates.

    All classes are fitted together, and each is set against the first. One false discovery rate
    covers all the task's tests of standard measures.
    """
    units = _units(values.loc[rows.index], measured.covariates, rows, question)
    level, group = units.eyes["level"], units.eyes["group"].to_numpy()
    others, y = units.others(list(units.covariates)), units.values.to_numpy(float)
    counts = {
        "samples": units.samples.sum().to_numpy(int),
        "patients": (units.samples.groupby(group).sum() > 0).sum().to_numpy(int),
    }
    models, parts = _models(level, question), []
    for terms in models:
        fitted = clustered_regression(y, terms.to_numpy(float), others, group)
        for term, (name, reference) in enumerate(terms.columns):
            named = {"measurement": values.columns, "class": name, "reference": reference}
            estimates = dict(zip(ESTIMATES, (each[term] for each in fitted), strict=False))
            part = pd.DataFrame(named | counts | estimates)
            if reference:
                _blank_constant(part, units.values[level.isin([name, reference])])
            parts.append(part)
    table = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
    is_standard = table["measurement"].isin(measured.standard)
    table["q"] = false_discovery_rates(table["p"].where(is_standard).to_numpy(float))
    standard = units.values.loc[:, values.columns.isin(measured.standard)]
    cautions = list(_design_cautions(models[0], units)) or list(_gap_cautions(units, question))
    cautions += _setup_cautions(rows, question)
    return Comparison(table, units.eyes, standard, cautions)


def _units(
    values: pd.DataFrame, covariates: pd.DataFrame, rows: pd.DataFrame, question: Question
) -> _Units:
    owner = rows["patient"] if question.by_patient else eye_keys(rows)
    unit = rows.groupby([owner, *([] if question.against else [rows["level"]])]).ngroup()
    eyes = rows.groupby(unit).agg(
        {"level": "mean" if question.against else "first", "group": "first"}
    )
    encoded = {}
    for name in question.adjust_for:
        column = covariates.loc[rows.index, name]
        is_number = column.dtype.kind == "f"
        columns = (column - column.mean()).to_frame() if is_number else pd.get_dummies(column)
        encoded[name] = columns.groupby(unit).mean().to_numpy(float)
    return _Units(eyes, values.groupby(unit).mean(), values.groupby(unit).count(), encoded)


def _models(level: pd.Series, question: Question) -> list[pd.DataFrame]:
    """The terms of each regression, in columns that are named by their class and reference."""
    if question.against:
        return [pd.DataFrame({(question.against, ""): level - level.mean()})]
    reference, *classes = question.classes
    models = [pd.DataFrame({(name, reference): level == name for name in classes})]
    if question.ordered:
        models.append(pd.DataFrame({(TREND, ""): pd.Index(question.classes).get_indexer(level)}))
    return models


def _blank_constant(part: pd.DataFrame, values: pd.DataFrame) -> None:
    """Two classes without any fluid do not differ, whatever age does to the fluid of a third."""
    constant = (values.min() == values.max()).to_numpy() & part["difference"].notna()
    part.loc[constant, ESTIMATES] = [0, np.nan, np.nan, np.nan]


def _design_cautions(terms: pd.DataFrame, units: _Units) -> Iterator[str]:
    """Why a difference is empty for every measurement, or is known only vaguely."""

    def variances(names: list[str]) -> np.ndarray:
        group = units.eyes["group"].to_numpy()
        return unit_variances(terms.to_numpy(float), units.others(names), group)

    names = list(units.covariates)
    plain, adjusted = variances([]), variances(names)
    for term, (name, reference) in enumerate(terms.columns):
        what = f"{name} against {reference}" if reference else f"the slope on {name}"
        inflation = adjusted[term] / plain[term]
        if np.isnan(plain[term]):
            needs = "two patients in each class" if reference else "three patients who differ in it"
            yield f"Nothing is given for {what}: that takes at least {needs}."
        elif not inflation <= MOST_INFLATION:
            alone = np.nan_to_num([variances([each])[term] for each in names], nan=np.inf)
            is_one = alone.max() > MOST_INFLATION * plain[term]
            cause = names[alone.argmax()] if is_one else "the covariates together"
            if np.isnan(inflation):
                yield (
                    f"Nothing is given for {what}: among these patients it cannot be told apart "
                    f"from the effect of {cause}. {REMEDY}"
                )
            else:
                yield (
                    f"Adjusting for {cause} makes the intervals for {what} about "
                    f"{np.sqrt(inflation):.1f} times as wide, and may adjust away a part of the "
                    f"disease. {REMEDY}"
                )


def _gap_cautions(units: _Units, question: Question) -> Iterator[str]:
    for name, columns in units.covariates.items():
        if question.classes and columns.shape[1] == 1:
            by_class = pd.Series(columns[:, 0]).groupby(units.eyes["level"])
            within = (columns[:, 0] - by_class.transform("mean")).std()
            if np.ptp(by_class.mean()) > WIDEST_GAP * within > 0:
                yield (
                    f"The classes differ in {name} by more than one SD, so the adjustment leans on "
                    "its effect being a straight line. To check, add a task whose `where` keeps "
                    "the range that they share."
                )


def _setup_cautions(rows: pd.DataFrame, question: Question) -> Iterator[str]:
    adjusted = {name.casefold() for name in question.adjust_for}
    for column in ("fov_mm", "device"):
        if rows[column].nunique() > 1 and column not in adjusted:
            yield (
                f"The scans differ in {column}, which changes measurements and is not adjusted "
                "for. Keep one value with `where`, or list it in `covariates`."
            )
