"""A study's changes over time and its repeatability, whatever its tasks."""

import numpy as np
import pandas as pd

from retinaflow.biomarkers.results import Biomarkers
from retinaflow.report.biomarkers.numbers import intervals_text, measure_words, p_text
from retinaflow.report.biomarkers.shown import MOST_ROWS
from retinaflow.report.blocks import Block, Notice, Section, Table
from retinaflow.study.small_cells import FEWEST_SHOWN


def follow_up_text(years: list[float]) -> str:
    text = "One eye was followed" if len(years) == 1 else f"{len(years):,} eyes were followed"
    if len(years) < 2 * FEWEST_SHOWN:  # which may be fewer than five patients
        return f"{text}."
    low, median, high = np.percentile(years, [25, 50, 75]) * 12
    return f"{text}, for a median of {median:.1f} months (quartiles {low:.1f} and {high:.1f})."


def visit_sections(found: Biomarkers) -> list[Section]:
    return [
        Section("Visits and repeats", list(map(Notice, found.cautions))),
        Section("Change over time", _changes(found) if found.years else []),
        Section("Repeatability", _repeatability(found) if len(found.repeatability) else []),
    ]


def _changes(found: Biomarkers) -> list[Block]:
    rows = found.mean_rates[found.mean_rates["patients"] >= FEWEST_SHOWN]
    headings = measure_words(found.dictionary, " per year")["heading"]
    table = {
        "Measure": headings[rows["measurement"]].to_numpy(),
        "Eyes": rows["eyes"],
        "Patients": rows["patients"],
        "Mean change (95% CI)": intervals_text(rows, "per_year", "low", "high"),
        "p": rows["p"].map(p_text),
    }
    caption = (
        "The change per year in all eyes together, with the patient as the cluster. These p values "
        "are not corrected for their number."
    )
    return [
        f"{follow_up_text(found.years)} changes.csv has each eye's change.",
        Table("mean_changes", caption, pd.DataFrame(table), MOST_ROWS),
    ]


def _repeatability(found: Biomarkers) -> list[Block]:
    words = measure_words(found.dictionary)
    standard = words.index[words["role"] != "further"]
    rows = found.repeatability[found.repeatability["measurement"].isin(standard)]
    rows = rows[rows["patients"] >= FEWEST_SHOWN]
    limits = ("repeatability", "repeatability_low", "repeatability_high")
    table = {
        "Measure": words.loc[rows["measurement"], "heading"].to_numpy(),
        "Scans": rows["samples"],
        "Visits": rows["visits"],
        "Patients": rows["patients"],
        "ICC (95% CI)": intervals_text(rows, "icc", "icc_low", "icc_high", decimals=3),
        "Coefficient of repeatability (95% CI)": intervals_text(rows, *limits),
    }
    caption = (
        "Two scans differ by less than the coefficient 95% of the time, so a smaller change in one "
        "eye may be noise. The ICC also depends on how unlike each other this study's eyes are."
    )
    return [
        "Samples of one eye and date are taken for repeated scans of one place. "
        "repeatability.csv has every measurement; this page shows none of under five patients.",
        Table("repeatability", caption, pd.DataFrame(table), MOST_ROWS),
    ]


def visits_methods_text(found: Biomarkers) -> str:
    sentences = []
    if found.years:
        sentences.append(
            f"{follow_up_text(found.years)} An eye's change per year was the least-squares slope "
            "over its visits, and was left out if they spanned under a quarter of the median time."
        )
    if len(found.repeatability):
        sentences.append(
            "Repeated scans of one visit gave the intraclass correlation, ICC(1,1), and the "
            "coefficient of repeatability, 2.77 times the SD within a visit, by a one-way analysis "
            "of variance. The ICC's interval took its degrees of freedom between visits from the "
            "number of patients."
        )
    return " ".join(sentences)
