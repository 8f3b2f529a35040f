"""What the final model did on the further sheets of `apply`."""

import math

import pandas as pd

from retinaflow.grammar import counted
from retinaflow.report.blocks import metric_title
from retinaflow.stats.grades import KAPPA
from retinaflow.study.familiar import TALLIES

HEADLINE_METRICS = ("auc", "accuracy", "dice")  # the first that a sheet's labels allow


def external_text(name: str, metrics: pd.DataFrame, classes: list[str]) -> str:
    """One sentence, from the metrics.csv of an applied sheet."""
    found = metrics.set_index("metric")[["value", "low", "high"]].dropna(subset="value")
    figures = []
    for metric in [metric for metric in HEADLINE_METRICS if metric in found.index][:1]:
        value, low, high = found.loc[metric]
        interval = "" if math.isnan(low) else f" (95% interval {low:.2f} to {high:.2f})"
        title = metric_title(metric) if metric != "accuracy" else metric
        figures.append(f"{title} {value:.2f}{interval}")
    shares = ["sensitivity", "specificity"] if len(classes) <= 2 else ["balanced_accuracy"]
    figures += [
        f"{metric_title(metric).lower()} {found.at[metric, 'value']:.0%}"
        for metric in shares
        if metric in found.index
    ]
    if KAPPA in found.index:
        figures.append(f"weighted kappa {found.at[KAPPA, 'value']:.2f}")
    samples, patients, _ = found.loc[TALLIES, "value"].astype(int)
    return (
        f"External test on {name} ({counted(samples, 'sample')}, {counted(patients, 'patient')}), "
        f"with the model frozen: {', '.join(figures) or 'nothing could be scored'}."
    )
