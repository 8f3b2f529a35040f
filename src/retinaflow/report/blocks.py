"""What a report is made of. All text is plain: it is escaped on its way to the page."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with a colour deficiency can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#F0E442")

STYLE = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "font.size": 9,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",
    "svg.hashsalt": "retinaflow",
    "text.parse_math": False,  # a label may hold dollar signs
}


Pictures = list[tuple[str, np.ndarray]]  # each with its label


@dataclass(frozen=True)
class Table:
    """Saved whole as tables/NAME.csv. Columns `sample` and `patient` are replaced by aliases."""

    name: str
    caption: str
    frame: pd.DataFrame
    shown: int = 40  # rows on the page


@dataclass(frozen=True)
class Plot:
    """Saved as figures/NAME.svg. Neighbouring plots stand side by side if they fit."""

    name: str
    caption: str
    figure: "Figure"


@dataclass(frozen=True)
class Gallery:
    """Labelled pictures, grey or RGB. Any but 8-bit ones are stretched to their own range.

    Give them whole: a click enlarges them, and the page shrinks them if it grows too large to mail.
    """

    name: str
    caption: str
    pictures: Pictures
    width: int = 160  # px on the page, at least
    stepped: bool = False  # one picture at a time, with a slider


@dataclass(frozen=True)
class Notice:
    """A warning that must not be missed."""

    text: str


@dataclass(frozen=True)
class Listing:
    text: str


Block = str | Table | Plot | Gallery | Notice | Listing


@dataclass(frozen=True)
class Section:
    """Blocks that are slow to make are given as a function, which only one job will call."""

    title: str
    blocks: list[Block] | Callable[[], list[Block]]


@dataclass(frozen=True)
class Headline:
    """A task's answer: "AUC", its value and interval, its counts, and what it means in words."""

    metric: str
    value: float
    low: float
    high: float
    counts: str
    sentences: list[str]
    warnings: list[str]
    external: list[str] = field(default_factory=list)  # a sentence for each labelled further sheet
    tally: str = ""  # such as "12 of 40", in place of a value, where no model was fitted


def class_colours(classes: Iterable[str]) -> dict[str, str]:
    """From a task's own order, so that a class has one colour throughout its report."""
    return dict(zip(classes, cycle(COLOURS), strict=False))


def new_figure(width: float = 3.6, height: float = 3.3, **grid: Any) -> tuple["Figure", Any]:
    """A figure of that many inches (the page holds 9) and its axes; `grid` as for `subplots`."""
    from matplotlib import style  # late: it takes longer than writing a page without figures
    from matplotlib.figure import Figure

    style.use(STYLE)
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(**grid)


def metric_title(metric: str) -> str:
    """A metric's name as a reader would write it."""
    if metric.startswith("sensitivity_"):
        return f"Sensitivity for {metric.partition('_')[2]}"
    known = {"auc": "AUC", "npv": "Negative predictive value", "brier": "Brier score"}
    return known.get(metric, metric.replace("_", " ").capitalize())


def with_interval(value: float, low: float, high: float) -> str:
    if np.isnan(value):
        return "–"
    return f"{value:.3f}" + ("" if np.isnan(low) else f" ({low:.3f} to {high:.3f})")


def joined_intervals(table: pd.DataFrame, value: str = "value") -> pd.DataFrame:
    """For reading: the columns `value`, low and high as one, and metrics by their titles."""
    text = [with_interval(*row) for row in table[[value, "low", "high"]].to_numpy(float)]
    if "metric" in table:
        table = table.assign(metric=table["metric"].map(metric_title))
    return table.assign(**{value: text}).drop(columns=["low", "high"])
