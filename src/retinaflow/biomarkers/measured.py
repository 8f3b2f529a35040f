"""A study's measurements beside what its sheet says, and which of its samples count."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from retinaflow.biomarkers.questions import Question
from retinaflow.biomarkers.results import COPY, DISPUTED_COPY, LATER_VISIT, NO_COVARIATE, NO_VALUES
from retinaflow.study.sheet_cells import CODED_COLUMNS, is_quantity, number, same_text


@dataclass(frozen=True)
class Measured:
    """All tables are indexed by sample.

    `samples` has the columns of `SampleFacts`, and two that number samples alike: `group` for one
    patient, or for patients who share a picture, and `picture` for copies of one scan.
    """

    samples: pd.DataFrame
    covariates: pd.DataFrame  # numbers or levels, and NaN where they are not known
    values: pd.DataFrame  # of the samples that were measured and not excluded
    standard: list[str]  # the columns of `values` that make the family of tests
    excluded: Mapping[str, str]  # the check that excluded each sample


def covariate_column(name: str, cells: Mapping[str, str]) -> pd.Series:
    """As numbers if it is a quantity, and else as levels. An empty cell is NaN."""
    texts = pd.Series(cells, dtype=str).replace("", None)
    known, numbers = texts.dropna(), texts.map(number, na_action="ignore").astype(float)
    # In a tiny cohort, even ages are too few to be told from codes by their count alone.
    varied = numbers.count() == len(known) and numbers.nunique() > len(known) / 3
    if is_quantity(name, known) or (varied and same_text(name) not in CODED_COLUMNS):
        return numbers
    return texts


def filled_within_patients(column: pd.Series, patient: pd.Series) -> pd.Series:
    """A patient's sex may be written for one eye alone. As in table 1, it then holds for both."""
    by_patient = column.groupby(patient)
    return by_patient.transform("first") if by_patient.nunique().max() <= 1 else column


def eye_keys(samples: pd.DataFrame) -> pd.Series:
    """A number for each sample's eye. One that names no eye or no patient is an eye by itself."""
    is_stated = (samples["eye"] != "") & (samples["patient"] != "")
    own = samples.index.to_series().mask(is_stated, "").rename("own")
    return samples.groupby([samples["patient"], samples["eye"], own]).ngroup()


def without_copies(samples: pd.DataFrame) -> pd.DataFrame:
    """Of the samples that share a picture, the earliest stays, and of those the first by id."""
    dated_first = samples.assign(undated=samples["day"] == "").sort_values(
        ["undated", "day", "sample"]
    )
    return samples.loc[dated_first.drop_duplicates("picture").index.sort_values()]


def first_visits(samples: pd.DataFrame, keys: list[pd.Series]) -> pd.Series:
    """Whether each sample is of the first visit among those with its keys, or none has a date."""
    day = pd.to_datetime(samples["day"].replace("", None), format="%Y-%m-%d")
    first = day.groupby(keys).transform("min")
    return (day == first) | first.isna()


def task_samples(measured: Measured, question: Question) -> tuple[pd.DataFrame, dict[str, str]]:
    """The samples that a task compares, with their `level`, and why each other one is left out.

    An eye counts at its first visit in each class, so a follow-up adds no weight to it, and
    classes such as `before` and `after` compare an eye with itself.
    """
    levels = pd.Series(question.levels, dtype=str)
    rows = measured.samples[measured.samples.index.isin(levels.index)]
    rows = rows.assign(level=(levels.map(number) if question.against else levels)[rows.index])
    left_out = {name: check for name, check in measured.excluded.items() if name in rows.index}

    def keep(wanted: pd.Series | pd.Index, cause: str) -> pd.DataFrame:
        kept = rows.loc[wanted]
        for name in rows.index.difference(kept.index):
            left_out.setdefault(name, cause)
        return kept

    rows = keep(rows.index.intersection(measured.values.index), NO_VALUES)
    # One picture cannot be of two classes, and nothing tells which label is the right one.
    rows = keep(rows.groupby("picture")["level"].transform("nunique") == 1, DISPUTED_COPY)
    rows = keep(without_copies(rows).index, COPY)
    keys = [eye_keys(rows), *([] if question.against else [rows["level"]])]
    rows = keep(first_visits(rows, keys), LATER_VISIT)
    covariates = measured.covariates.loc[rows.index, list(question.adjust_for)]
    return keep(covariates.notna().all(axis=1), NO_COVARIATE), left_out
