"""A comparison as the report may show it: its standard measures, of five patients or more."""

from functools import cached_property

import numpy as np
import pandas as pd

from retinaflow.biomarkers.questions import Question
from retinaflow.biomarkers.results import TREND, Comparison
from retinaflow.report.biomarkers.numbers import decimals_for, interval_text
from retinaflow.study.small_cells import FEWEST_SHOWN

DISCOVERY_RATE = 0.05
MOST_ROWS = 90  # of a table or the forest plots. With more, those with the least p come first
EVERYONE = "All"  # the one class of a task against a column


class Shown:
    """`count`, `mean` and `sd` have a row for each measure, and a column for each class.

    Values that are `from_sheet`, and not from scans, are as private as covariates are.
    """

    def __init__(
        self,
        comparison: Comparison,
        question: Question,
        words: pd.DataFrame,
        from_sheet: bool,
        with_eyes: bool,
    ) -> None:
        self.question, self.words, self.eyes = question, words, comparison.eyes
        self.headings = words["heading"]
        self.unit = "patients" if question.by_patient else "eyes" if with_eyes else "samples"
        self.classes = list(question.classes) or [EVERYONE]
        self.class_of = (
            self.eyes["level"] if question.classes else self.eyes["level"].map(_everyone)
        )
        self.values = comparison.values.reindex(self.eyes.index).dropna(axis=1, how="all")
        self._all = comparison.differences

        known = self.values.notna()
        self.count = self._by_class(known.groupby(self.class_of).sum()).fillna(0)
        self.is_hidden = self._patients(known) < FEWEST_SHOWN
        if from_sheet:  # the mean of a column of 0 and 1 is a count
            is_usual = self.values == self.values.groupby(self.class_of).transform("median")
            others = self._patients(known & ~is_usual)
            is_rare = (others > 0) & (others < FEWEST_SHOWN) & (others < self._patients(is_usual))
            self.is_hidden |= is_rare
        self.mean = self._by_class(self.values.groupby(self.class_of).mean()).mask(self.is_hidden)
        self.sd = self._by_class(self.values.groupby(self.class_of).std()).mask(self.is_hidden)

    def _patients(self, chosen: pd.DataFrame) -> pd.DataFrame:
        """How many have a chosen eye."""
        by_patient = chosen.groupby([self.class_of, self.eyes["group"]]).any()
        return self._by_class(by_patient.groupby(level=0).sum()).fillna(0)

    def _by_class(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.T.reindex(columns=self.classes)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """The rows of differences.csv that have a q, whether or not they may be shown."""
        return self._all.dropna(subset="q")

    @cached_property
    def measures(self) -> list[str]:
        """In the order of `words`, unless there are too many to show."""
        names = self.words.index[self.words.index.isin(self.values.columns)]
        if len(names) <= MOST_ROWS:
            return list(names)
        least_p = self.tests.groupby("measurement")["p"].min().reindex(names)
        return list(least_p.sort_values(kind="stable").index)

    @cached_property
    def contrasts(self) -> dict[str, pd.DataFrame]:
        """The differences by measure, under a title for each of the task's contrasts."""
        contrasts = {}
        for (name, reference), rows in self._all.groupby(["class", "reference"], sort=False):
            # A trend, set against the differences that are shown, would give away a hidden one.
            involved = [name, reference] if reference else self.classes
            hidden = self.is_hidden[involved].any(axis=1)
            rows = rows.set_index("measurement")[["difference", "low", "high", "p", "q"]]
            title = f"{name} minus {reference}" if reference else self.question.against or TREND
            contrasts[title] = rows.loc[self.measures].mask(hidden[self.measures], axis=0)
        return contrasts

    @cached_property
    def pooled_sd(self) -> pd.Series:
        """Within the classes that are shown, or NaN where they do not vary."""
        weights = (self.count - 1).mask(self.is_hidden)
        pooled = np.sqrt((weights * self.sd**2).sum(axis=1) / weights.sum(axis=1))
        return pooled.where(pooled > 0)

    @cached_property
    def decimals(self) -> pd.Series:
        """For all of a measure's row: two digits of its SD, and at least one of each margin."""
        spread = self.pooled_sd.fillna(self.mean.abs().max(axis=1))
        if not self.question.against:
            margins = [(rows["high"] - rows["low"]) / 2 for rows in self.contrasts.values()]
            spread = pd.concat([spread, *(10 * each for each in margins)], axis=1).min(axis=1)
        return spread.map(decimals_for)

    def intervals(self, rows: pd.DataFrame) -> list[str]:
        """Of some rows of a contrast. A slope is not in its measure's unit."""
        estimates = rows[["difference", "low", "high"]].itertuples(name=None)
        return [
            interval_text(value, low, high, None if self.question.against else self.decimals[name])
            for name, value, low, high in estimates
        ]

    def size_text(self, name: str) -> str:
        """Such as "40 eyes of 31 patients"."""
        patients = self.eyes.loc[self.class_of == name, "group"]
        if len(patients) == patients.nunique():
            return f"{len(patients):,} {self.unit}"
        return f"{len(patients):,} {self.unit} of {patients.nunique():,} patients"


def _everyone(_: float) -> str:
    return EVERYONE
