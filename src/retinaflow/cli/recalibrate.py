"""`retinaflow recalibrate`: fit a saved model to another device."""

from pathlib import Path

from retinaflow.api import load_model, refuse_existing
from retinaflow.cli.console import CONSOLE
from retinaflow.grammar import counted
from retinaflow.report.blocks import joined_intervals
from retinaflow.study.familiar import TALLIES


def recalibrate_into(out: Path, model: Path, sheet: Path) -> None:
    refuse_existing(out)  # before the long work
    with CONSOLE.status("Measuring and recalibrating"):
        new, metrics = load_model(model).recalibrate(sheet)
    new.save(out)

    is_count = metrics["metric"].isin(TALLIES)
    samples, patients, left_out = metrics.loc[is_count, "value"].astype(int)
    print(f"Recalibrated on {counted(samples, 'sample')} of {counted(patients, 'patient')}: {out}")
    if left_out:
        print(f"Left out {counted(left_out, 'sample')} with no class, or that the model has seen.")
    long = joined_intervals(metrics[~is_count])
    table = long.pivot(index="metric", columns="protocol", values="value")
    table = table.loc[long["metric"].unique(), ["external", "recalibrated"]]
    table.columns = ["before", "after, cross-validated by patient"]
    print(table.rename_axis(None).to_string())
    print("Test the new model on other patients than these.")
