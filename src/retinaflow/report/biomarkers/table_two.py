"""A paper's table 2: each standard measure in each class, and the adjusted differences."""

import pandas as pd

from retinaflow.biomarkers.results import TREND
from retinaflow.report.biomarkers.numbers import interval_text, listed, p_text, rounded
from retinaflow.report.biomarkers.shown import MOST_ROWS, Shown
from retinaflow.report.blocks import Table
from retinaflow.report.table_one import HIDDEN


def adjusted_text(shown: Shown) -> str:
    names = shown.question.adjust_for
    return f"adjusted for {listed(names)}" if names else "not adjusted for any covariate"


def table_two(shown: Shown, name: str, number: int, subject: str) -> list[Table]:
    """One table for one contrast. With more, the means and the differences have one each."""
    if shown.is_hidden.all(axis=None):
        return []
    measure = {"Measure": shown.headings[shown.measures].tolist()}
    means = {f"{each} ({shown.size_text(each)})": _means(shown, each) for each in shown.classes}
    of_means = f"{subject} as mean (SD), unadjusted."
    if (shown.count.lt(shown.class_of.value_counts())).any(axis=None):
        of_means += f" Where some values are empty, n counts the {shown.unit} that have one."
    notes = _notes(shown)
    if len(shown.contrasts) == 1:
        [(title, rows)] = shown.contrasts.items()
        heading = "Slope" if shown.question.against else "Difference"
        heading = f"Adjusted {heading.lower()}" if shown.question.adjust_for else heading
        found = {
            f"{heading} (95% CI)": shown.intervals(rows),
            "p": _p(rows["p"]),
            "q": _p(rows["q"]),
        }
        told = f"The difference is {title}"
        if shown.question.against:
            told = f"The slope is the difference in the measure for one unit more of {title}"
        caption = f"Table {number}. {of_means} {told}, {adjusted_text(shown)}. {notes}"
        return [Table(name, caption, pd.DataFrame(measure | means | found), MOST_ROWS)]

    found = {}
    for title, rows in shown.contrasts.items():
        short = title.partition(" minus ")[0]
        heading = "Trend, per grade" if title == TREND else title
        found |= {f"{heading} (95% CI)": shown.intervals(rows), f"q, {short}": _p(rows["q"])}
    told = f"Each class minus {shown.classes[0]}, {adjusted_text(shown)}"
    first, second = f"Table {number}a. {of_means}", f"Table {number}b. {told}. {notes}"
    return [
        Table(f"{name}_means", first, pd.DataFrame(measure | means), MOST_ROWS),
        Table(name, second, pd.DataFrame(measure | found), MOST_ROWS),
    ]


def medians_table(shown: Shown) -> Table:
    """For the measures that are never negative, and whose SD passes their mean in some class."""
    is_skewed = (shown.sd > shown.mean).any(axis=1) & (shown.values.min() >= 0)
    names = [name for name in shown.measures if is_skewed[name]]
    table = {"Measure": shown.headings[names].tolist()}
    for each in shown.classes:
        quartiles = shown.values.loc[shown.class_of == each, names].quantile([0.5, 0.25, 0.75]).T
        rows = quartiles.mask(shown.is_hidden.loc[names, each], axis=0).itertuples(name=None)
        table[each] = [interval_text(m, low, high, shown.decimals[n]) for n, m, low, high in rows]
    caption = (
        "These measures are skewed, so here is their median (quartiles). The differences above "
        "are of means, which a few eyes can carry."
    )
    return Table("medians", caption, pd.DataFrame(table), MOST_ROWS)


def _notes(shown: Shown) -> str:
    notes = [
        "Intervals and p values take the patient as the cluster. q is the false discovery rate "
        f"over all tests of this table ({len(shown.tests):,})."
    ]
    if shown.words.loc[shown.measures, "unit"].str.startswith("%").any():
        notes.append("Differences of percentages are in points.")
    if shown.is_hidden.any(axis=None):
        notes.append("A dash stands where a cell could tell of fewer than five patients.")
    if len(shown.measures) > MOST_ROWS:
        notes.append("The measures are sorted by p.")
    return " ".join(notes)


def _means(shown: Shown, name: str) -> list[str]:
    size, cells = (shown.class_of == name).sum(), []
    for measure in shown.measures:
        mean, sd, count = (table.at[measure, name] for table in (shown.mean, shown.sd, shown.count))
        if pd.isna(mean):
            cells.append(HIDDEN)
            continue
        digits = shown.decimals[measure]
        text = f"{rounded(mean, digits)} ({rounded(sd, digits)})"
        cells.append(text if count == size else f"{text}, n = {count:,.0f}")
    return cells


def _p(values: pd.Series) -> list[str]:
    return list(map(p_text, values))
