"""A task's differences in the report: its headline, its sections and its paragraph of methods."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from retinaflow.biomarkers.results import LATER_VISIT, TREND, Answer, Biomarkers, Comparison
from retinaflow.report.biomarkers.figures import dot_plots, forest_plots
from retinaflow.report.biomarkers.numbers import LEAST_P, listed, measure_words, p_text
from retinaflow.report.biomarkers.shown import DISCOVERY_RATE, MOST_ROWS, Shown
from retinaflow.report.biomarkers.table_two import adjusted_text, medians_table, table_two
from retinaflow.report.biomarkers.visits import follow_up_text
from retinaflow.report.blocks import Block, Headline, Notice, Section, Table, class_colours
from retinaflow.report.cohort import cohort_section
from retinaflow.report.counting import can_count_eyes, counts_text
from retinaflow.report.losses import losses_text, task_losses
from retinaflow.report.results import StudyResults
from retinaflow.stats.regression import is_lumpy
from retinaflow.study.tasks import Loss

MOST_EMPTY = 0.1  # the share of a class's values that may be empty without a warning
QUOTED = 3  # differences in a headline
FIRST_DRAWN = 6  # measures get dot plots, where the dictionary names no main ones


class Differences:
    """What the report says of one task's answer."""

    def __init__(
        self, results: StudyResults, found: Biomarkers, name: str, has_scans: bool
    ) -> None:
        self.results, self.dictionary, self.has_scans = results, found.dictionary, has_scans
        self.answer: Answer = found.answers[name]
        self.question = self.answer.question
        self.task = next(task for task in results.study.comparisons if task.name == name)
        self.with_eyes = can_count_eyes((each.patient, each.eye) for each in self.task.samples)
        self.shown = self._shown(self.answer.groups)
        left_out = self.answer.left_out
        compared = {sample.id for sample in self.task.samples} - left_out.keys()
        self.losses: dict[str, Loss] = task_losses(self.task, compared, left_out)

    def _shown(self, comparison: Comparison, per: str = "") -> Shown:
        words = measure_words(self.dictionary, per)
        return Shown(comparison, self.question, words, not self.has_scans, self.with_eyes)

    @property
    def counts(self) -> str:
        everyone = self.answer.cohort.iloc[-1]
        patients = {"patients": self.shown.eyes["group"].nunique()}
        return counts_text(everyone[["samples", "eyes"]].to_dict() | patients, self.with_eyes)

    def headline(self) -> Headline:
        """For a task without a classifier."""
        against = self.question.against
        metric = f"measures go with {against}" if against else "measures differ"
        sentences = [self.summary(), *self._clearest()]
        if self.shown.tests["q"].min() >= DISCOVERY_RATE:
            sentences.append("That does not rule out a difference: see how wide the intervals are.")
        if self.answer.changes:
            in_change = _tally_text(self._shown(self.answer.changes))
            sentences.append(f"In their change per year, {in_change} {metric}.")
        no_value, tally = (np.nan, np.nan, np.nan), _tally_text(self.shown)
        return Headline(metric, *no_value, self.counts, sentences, self._warnings(), tally=tally)

    def summary(self) -> str:
        if self.shown.tests.empty:
            return "No measurement could be compared."
        classes, adjusted = self.question.classes, adjusted_text(self.shown)
        if self.question.against:
            what = f"go with {self.question.against}"
        elif len(classes) == 2:
            what = f"differ between {classes[1]} and {classes[0]}"
        else:
            what = f"differ from {classes[0]} in some class"
            what += " or have a trend" if self.question.ordered else ""
        return (
            f"{_tally_text(self.shown)} standard measures {what} at a false discovery rate of "
            f"{DISCOVERY_RATE:.0%}, {adjusted}."
        )

    def _clearest(self) -> Iterator[str]:
        """The main measures that differ, each in the contrast where it does so most clearly."""
        rows = pd.concat(self.shown.contrasts, names=["contrast"]).reset_index("contrast")
        rows = rows[rows["q"] < DISCOVERY_RATE].sort_values("p", kind="stable")
        is_main = rows.index.isin(self._main())
        rows = rows[is_main] if is_main.any() else rows
        rows = rows[~rows.index.duplicated()][:QUOTED]
        for row, figure in zip(rows.itertuples(), self.shown.intervals(rows), strict=True):
            where = "per grade" if row.contrast == TREND else row.contrast
            where = f"per unit of {row.contrast}" if self.question.against else where
            q = f"q < {LEAST_P}" if row.q < LEAST_P else f"q = {p_text(row.q)}"
            title, unit = self.shown.words.loc[row.Index, ["title", "unit"]]
            yield f"{title}, {where}: {figure} {unit}".rstrip() + f", {q}."

    def _main(self) -> list[str]:
        return self.dictionary.loc[self.dictionary["role"] == "main", "column"].tolist()

    def _losses_text(self) -> str:
        """Later visits are no loss: they are for the changes."""
        lost = {name: loss for name, loss in self.losses.items() if loss.cause != LATER_VISIT}
        return losses_text(self.task, lost)

    def _warnings(self) -> list[str]:
        warnings = [*self.answer.groups.cautions, *filter(None, [self._losses_text()])]
        shown = self.shown
        sizes = shown.class_of.value_counts().reindex(shown.classes)
        gappy = (1 - shown.count / sizes > MOST_EMPTY).any(axis=1)
        if gappy.any():
            warnings.append(
                f"In {gappy.sum():,} of the standard measures, over {MOST_EMPTY:.0%} of a group's "
                f"{shown.unit} have no value. If those are the worst {shown.unit}, what is left is "
                "biased. Table 2 gives the counts, and qc.csv the causes."
            )
        if shown.words.loc[shown.measures, "unit"].str.contains("px").any():
            warnings.append(
                "Some measures are in pixels, since the scale is not known. They can be compared "
                "only if all scans have the same one."
            )
        few = [name for name in sizes.index[sizes > 0] if shown.is_hidden[name].all()]
        if few and len(shown.tests):
            warnings.append(
                f"This report shows no figure of fewer than five patients, so none of "
                f"{listed(few)}. They are in {self.task.name}/differences.csv, where the p of so "
                "few patients can be somewhat too small."
            )
        return warnings

    def sections(self) -> list[Section]:
        """A sheet's own cells are never shown one by one, so they get no dots and no medians."""
        sections, blocks = [], list[Block]()
        if self.question.alone:
            sections += [cohort_section(self.results, self.task, self.losses, self.answer.cohort)]
        else:  # the headline's warnings are the classifier's
            blocks += [self.summary(), *map(Notice, self._warnings())]
        blocks += table_two(self.shown, "differences", 2, "The standard measures")
        blocks += [medians_table(self.shown)] if self.has_scans else []
        colours = class_colours(self.task.classes)
        blocks += forest_plots(self.shown, colours)
        drawn = self._main() or self.shown.measures[:FIRST_DRAWN]
        blocks += dot_plots(self.shown, drawn, colours) if self.has_scans else []
        tested = self.answer.groups.differences.dropna(subset="p")
        if further := tested.loc[tested["q"].isna(), "measurement"].nunique():
            blocks.append(
                f"{self.task.name}/differences.csv also has {further:,} further measurements. They "
                "have no q, and are for exploring. dictionary.csv defines them."
            )
        changes = Section("Differences in change", self._changes())
        return [*sections, Section("Differences", blocks), changes]

    def _changes(self) -> list[Block]:
        if not self.answer.changes:
            return []
        shown, groups = self._shown(self.answer.changes, " per year"), self.answer.groups
        cautions = [text for text in self.answer.changes.cautions if text not in groups.cautions]
        return [
            f"{follow_up_text(self.answer.years)} Each is grouped by its first visit.",
            *map(Notice, cautions),
            *table_two(shown, "change_differences", 3, "The change per year"),
        ]

    def methods_text(self) -> str:
        return " ".join(filter(None, self._methods())) if len(self.shown.tests) else ""

    def _methods(self) -> Iterator[str]:
        question, shown, everyone = self.question, self.shown, self.answer.cohort.iloc[-1]
        term = question.against or f"the class, with {shown.classes[0]} as the reference"
        yield (
            f"For the task {question.task} ({self.counts}), each measurement was regressed by "
            f"least squares on {term}, {adjusted_text(shown)}."
        )
        if question.ordered:
            yield "The trend was the slope over the grades, numbered in their order."
        if LATER_VISIT in self.answer.left_out.values() or everyone["samples"] > everyone["eyes"]:
            yield "An eye counted at its first visit, with the mean of that visit's scans."
        if question.by_patient:
            yield "A patient's eyes were averaged."
        yield (
            "Standard errors took the patient as the cluster, with Bell and McCaffrey's (2002) "
            "correction for small samples (CR2) and their degrees of freedom. Tests were two-sided."
        )
        if any(is_lumpy(own.dropna().to_numpy()) for _, own in shown.values.items()):
            yield (
                "Where a quarter of the eyes or more shared one value, such as zero, the standard "
                "error was at least that of groups with a common spread."
            )
        if shown.values.isna().any(axis=None):
            yield "An empty value was left out for that measurement alone."
        measures = shown.tests["measurement"].nunique()
        yield (
            f"Benjamini and Hochberg's (1995) false discovery rate was taken over all "
            f"{len(shown.tests):,} tests of {measures:,} standard measures."
        )
        if self.answer.changes:
            yield "Each eye's change per year was compared likewise, as a family of its own."
        yield self._losses_text()


def definitions_section(compared: Iterable[Differences]) -> Section:
    """Of the scans' measures in any table 2, since the page is mailed without dictionary.csv."""
    shown = [each.shown for each in compared if each.has_scans]
    rows = [each.words.loc[each.measures, ["heading", "definition"]] for each in shown]
    table = pd.concat(rows).drop_duplicates() if rows else pd.DataFrame(columns=["", "definition"])
    table = table[table["definition"] != ""].set_axis(["Measure", "Definition"], axis=1)
    return Section(
        "Definitions", [Table("definitions", "The standard measures.", table, MOST_ROWS)]
    )


def _tally_text(shown: Shown) -> str:
    """How many standard measures have a q below the rate, of how many that were tested."""
    least = shown.tests.groupby("measurement")["q"].min()
    return f"{(least < DISCOVERY_RATE).sum():,} of {len(least):,}"
