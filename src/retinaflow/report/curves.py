"""A classifier's plots, from its scored rows: label, predicted, p_CLASS, group, repeat, fold."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retinaflow.report.blocks import class_colours, new_figure
from retinaflow.stats.intervals import Estimate, auc_estimate

STEPS = (np.arange(400) + 0.5) / 400
TITLE_LETTERS = 44  # in a line


def _curves(classes: list[str]) -> list[tuple[str, str]]:
    """Each class that gets a curve, and its colour."""
    coloured = list(class_colours(classes).items())
    return coloured[1:] if len(classes) == 2 else coloured


def _square(x: str, y: str, diagonal: bool = True) -> tuple[Figure, Axes]:
    figure, axes = new_figure(3.6, 3.4)
    if diagonal:
        axes.plot([0, 1], [0, 1], ":", color="grey", linewidth=1)
    axes.set(xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return figure, axes


def _called(p: pd.Series, positive: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """True and false positives as the threshold falls through each distinct probability."""
    at_each = positive.groupby(-p).agg(["sum", "size"]).cumsum().to_numpy()
    return at_each[:, 0], at_each[:, 1] - at_each[:, 0]


def mean_roc(scored: pd.DataFrame, name: str) -> np.ndarray:
    """Sensitivity at STEPS, averaged over folds by their pairs, so that its area is the AUC."""
    curves, pairs = [], []
    for _, fold in scored.groupby(["repeat", "fold"]):
        true, false = _called(fold[f"p_{name}"], fold["label"] == name)
        if true[-1] and false[-1]:
            curves.append(np.interp(STEPS, np.r_[0, false] / false[-1], np.r_[0, true] / true[-1]))
            pairs.append(true[-1] * false[-1])
    return np.average(curves, axis=0, weights=pairs) if curves else STEPS * np.nan


def _auc(scored: pd.DataFrame, name: str) -> Estimate:
    """Of one class against the rest."""
    p, positive = scored[f"p_{name}"].to_numpy(), (scored["label"] == name).to_numpy(int)
    group, fold, repeat = (scored[key].to_numpy() for key in ("group", "fold", "repeat"))
    return auc_estimate(np.column_stack([-p, p]), positive, group, fold, repeat)


def roc_figure(scored: pd.DataFrame, classes: list[str]) -> Figure:
    figure, axes = _square("1 − specificity", "Sensitivity")
    for name, colour in _curves(classes):
        label = "{}: AUC {:.2f} ({:.2f} to {:.2f})".format(name, *_auc(scored, name)[:3])
        axes.plot(np.r_[0, STEPS, 1], np.r_[0, mean_roc(scored, name), 1], colour, label=label)
        called = (scored["predicted"] == name).groupby(scored["label"] == name).mean()
        axes.plot(called.get(False), called.get(True), "o", color=colour)
    labels = scored.loc[scored["repeat"] == 0, "label"]
    cases = ", ".join(f"{(labels == name).sum():,} {name}" for name in classes)
    axes.set_title(textwrap.fill(f"n = {cases}", TITLE_LETTERS))
    axes.legend(loc="lower right", handlelength=1)
    return figure


def precision_recall_figure(scored: pd.DataFrame, classes: list[str]) -> Figure:
    figure, axes = _square("Recall (sensitivity)", "Precision", diagonal=False)
    for name, colour in _curves(classes):
        positive = scored["label"] == name
        true, false = _called(scored[f"p_{name}"], positive)
        kept = np.unique(np.linspace(0, len(true) - 1, 600).astype(int))
        recall, precision = true[kept] / max(true[-1], 1), (true / (true + false))[kept]
        axes.step(np.r_[0, recall], np.r_[precision[0], precision], colour, label=name)
        axes.axhline(positive.mean(), linestyle=":", linewidth=1, color=colour)
    axes.legend(loc="best")
    return figure


def calibration_figure(scored: pd.DataFrame, classes: list[str]) -> Figure:
    figure, axes = _square("Predicted probability", "Observed share")
    for name, colour in _curves(classes):
        p = scored[f"p_{name}"]
        bins = pd.qcut(p.rank(method="first"), np.clip(len(p) // 20, 3, 10), labels=False)
        observed = (scored["label"] == name).groupby(bins).mean()
        axes.plot(p.groupby(bins).mean(), observed, "o-", color=colour, markersize=4, label=name)
    axes.legend(loc="upper left")
    return figure


def confusion_table(labels: pd.Series, predicted: pd.Series, classes: list[str]) -> pd.DataFrame:
    return pd.crosstab(labels, predicted).reindex(index=classes, columns=classes, fill_value=0)


def draw_confusion(axes: Axes, counts: pd.DataFrame) -> None:
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        text, colour = f"{counts.iat[row, column]:.0f}\n{share:.0%}", "w" if share > 0.55 else "k"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
    centres = np.arange(len(counts)) + 0.5
    axes.set_xticks(centres, counts.columns)
    axes.set_yticks(centres, counts.index)
    axes.set(xlabel="Predicted", ylabel="True", aspect="equal", ylim=(len(counts), 0))
    axes.spines[:].set_visible(False)


def confusion_figure(scored: pd.DataFrame, classes: list[str]) -> Figure:
    """Counts are averaged over the repeats."""
    figure, axes = new_figure(3.6, 3.4)
    counts = confusion_table(scored["label"], scored["predicted"], classes)
    draw_confusion(axes, counts / scored["repeat"].nunique())
    return figure
