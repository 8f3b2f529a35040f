"""The forest plot of a comparison, and dot plots of its eyes."""

import math
import textwrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from retinaflow.biomarkers.results import TREND
from retinaflow.report.biomarkers.numbers import decimals_for, rounded
from retinaflow.report.biomarkers.shown import DISCOVERY_RATE, MOST_ROWS, Shown
from retinaflow.report.biomarkers.table_two import adjusted_text
from retinaflow.report.blocks import COLOURS, Plot, new_figure
from retinaflow.study.small_cells import FEWEST_SHOWN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAGE_INCHES = 7.4  # across, so that a figure prints at nearly its size
FOREST_INCHES = 8.2  # the rows of one forest plot, at most
ROW_INCHES, CONTRAST_INCHES = 0.11, 0.07  # a row's height, and what each contrast adds to it
MOST_PANELS = 12
MOST_VECTOR_DOTS = 600  # in a panel; more are drawn as one picture, to keep the page small
PARTS = 4  # into which a numeric column is cut
GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, with no chance involved


def forest_plots(shown: Shown, colours: dict[str, str]) -> list[Plot]:
    """In SDs, since the measures have many units. A long list is parted over several plots."""
    against, scale = shown.question.against, 1 / shown.pooled_sd
    if against:
        scale *= shown.eyes["level"].std()
    scaled = {
        title: rows[["difference", "low", "high"]].mul(scale, axis=0).assign(q=rows["q"]).dropna()
        for title, rows in shown.contrasts.items()
        if title != TREND or not shown.question.ordered
    }
    drawn = pd.concat(scaled.values())
    measures = [name for name in shown.measures[:MOST_ROWS] if name in drawn.index]
    if not measures:
        return []
    low, high = min(drawn["low"].min(), 0), max(drawn["high"].max(), 0)
    limits = low - (high - low) / 25, high + (high - low) / 25
    row_inches = ROW_INCHES + CONTRAST_INCHES * len(scaled)
    parts = np.array_split(measures, math.ceil(len(measures) * row_inches / FOREST_INCHES))
    if against:
        label = f"Difference in SDs of the measure, for one SD more of {against}"
    else:
        first = f"{shown.classes[1]} minus " if len(scaled) == 1 else "Difference from "
        label = f"{first}{shown.classes[0]}, in SDs within the classes"
    caption = (
        f"The differences with their 95% intervals, {adjusted_text(shown)}. A filled dot has "
        f"q < {DISCOVERY_RATE:g}."
    )
    by_contrast = [colours[name] for name in shown.classes[1:]] or [COLOURS[1]]
    plots = []
    for number, names in enumerate(parts):
        figure, axes = new_figure(PAGE_INCHES, 0.8 + row_inches * len(names))
        _forest(axes, {title: rows.reindex(names) for title, rows in scaled.items()}, by_contrast)
        axes.set_yticks(range(len(names)), shown.words.loc[names, "title"], fontsize=8)
        axes.set(xlim=limits, ylim=(len(names) - 0.5, -0.5))
        axes.set_xlabel(textwrap.fill(label, 64))
        if len(scaled) > 1:
            figure.legend(loc="outside upper right", ncols=min(len(scaled), 3))
        plots.append(Plot("forest", "Continued." if number else caption, figure))
    return plots


def _forest(axes: "Axes", contrasts: dict[str, pd.DataFrame], colours: list[str]) -> None:
    count = len(next(iter(contrasts.values())))
    for row in range(0, count, 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)
    axes.axvline(0, color="0.3", linewidth=0.8, zorder=1)
    for number, (title, rows) in enumerate(contrasts.items()):
        y = np.arange(count) + 0.8 * ((number + 0.5) / len(contrasts) - 0.5)
        colour, found = colours[number], (rows["q"] < DISCOVERY_RATE).to_numpy()
        if rows["q"].isna().all():
            continue
        axes.hlines(y, rows["low"], rows["high"], colour, linewidth=1.1, label=title)
        for chosen, face in ((found, colour), (~found, "white")):
            x = rows["difference"].to_numpy()[chosen]
            axes.plot(x, y[chosen], "o", color=colour, markerfacecolor=face, markersize=4)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def dot_plots(shown: Shown, main: list[str], colours: dict[str, str]) -> list[Plot]:
    """The `main` measures in each class, or in each part of a numeric column."""
    against = shown.question.against
    strip_of, strips = _parts(shown.eyes) if against else (shown.class_of, shown.classes)
    patients = shown.values.notna().groupby([strip_of, shown.eyes["group"]]).any()
    enough = patients.groupby(level=0).sum().reindex(strips, fill_value=0) >= FEWEST_SHOWN
    measures = [name for name in main if name in enough and enough[name].any()][:MOST_PANELS]
    if not measures:
        return []
    letters = max(len(word) for name in strips for word in name.split())
    across = int(np.clip(PAGE_INCHES // (0.6 + len(strips) * max(0.55, 0.07 * letters)), 1, 4))
    down = math.ceil(len(measures) / across)
    panel_inches, across = PAGE_INCHES / across, math.ceil(len(measures) / down)
    figure, grid = new_figure(
        panel_inches * across, 2.2 * down, nrows=down, ncols=across, squeeze=False
    )
    for axes, name in zip(grid.flat, measures, strict=False):
        for place, strip in enumerate(strips):
            if enough.at[strip, name]:
                values = shown.values.loc[strip_of == strip, name].dropna().to_numpy()
                _strip(axes, place, values, COLOURS[0] if against else colours[strip])
        axes.set_title(textwrap.fill(shown.headings[name], int(13.5 * panel_inches)), fontsize=8)
        axes.set_xticks(range(len(strips)), [each.replace(" ", "\n") for each in strips])
        axes.set_xlim(-0.55, len(strips) - 0.45)
        axes.tick_params(labelsize=8)
    for axes in grid.flat[len(measures) :]:
        axes.set_visible(False)
    caption = (
        f"Each dot is one {shown.unit[:-1]}, unadjusted. The bars are the median and quartiles."
    )
    if against:
        figure.supxlabel(against, fontsize=9)
        caption += f" The {shown.unit} are parted by {against}, and each part is named by its mean."
    if not enough[measures].all(axis=None):
        caption += " No group of fewer than five patients is drawn."
    return [Plot("dots", caption, figure)]


def _parts(eyes: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Each eye's quantile, named by its mean. A scatter plot would show every patient's number."""
    for count in range(PARTS, 0, -1):
        part = np.ceil(count * eyes["level"].rank(pct=True))
        if eyes.groupby(part)["group"].nunique().min() >= FEWEST_SHOWN:
            break
    means = eyes.groupby(part)["level"].mean()
    names = means.map(lambda mean: rounded(mean, decimals_for(eyes["level"].std())))
    return part.map(names), list(names.unique())


def _strip(axes: "Axes", place: int, values: np.ndarray, colour: str) -> None:
    """Dots that spread as widely as their values are common.

    They are drawn in the order of their values, so the file does not tell which dots are one eye's.
    """
    values = np.sort(values)
    reach = 0.3 * values.std()
    near = np.searchsorted(values, values + reach, "right") - np.searchsorted(
        values, values - reach
    )
    width = 0.72 * min(near.max() / 8, 1) * near / near.max()
    x = place + width * ((0.5 + GOLDEN * np.arange(len(values))) % 1 - 0.5)
    size = np.clip(30 / np.sqrt(len(values)), 1, 3.5)
    is_many = len(values) > MOST_VECTOR_DOTS
    axes.plot(x, values, "o", color=colour, markersize=size, mew=0, alpha=0.6, rasterized=is_many)
    low, median, high = np.percentile(values, [25, 50, 75])
    axes.plot([place - 0.2, place + 0.2], [median, median], color="black", linewidth=1.1)
    axes.plot([place, place], [low, high], color="black", linewidth=1.1)
