"""`retinaflow recalibrate`: fit a saved model to another device."""

from pathlib import Path

from retinaflow.api import load_model, refuse_existing
from retinaflow.cli.console import CONSOLE
from retinaflow.report.blocks import joined_intervals
from retinaflow.study.familiar import TALLIES


def recalibrate_into(out: Path, model: Path, sheet: Path) -> None:
    refuse_existing(out)  # before the long work
    with CONSOLE.status("Measuring and recalibrating"):
        new, metrics = load_model(model).recalibrate(sheet)
    new.save(out)

    is_count = metrics["metric"].isin(TALLIES)
    samples, patients, left_out = metrics.loc[is_count, "value"].astype(int)
    print(f"Recalibrated on {samples:,} sample(s) of {patients:,} patient(s): {out}")
    if left_out:
        print(f"{left_out:,} other sample(s) have no class, or the model has seen them already.")
    long = joined_intervals(metrics[~is_count])
    table = long.pivot(index="metric", columns="protocol", values="value")
    table = table.loc[long["metric"].unique(), ["external", "recalibrated"]]
    table.columns = ["before", "after, cross-validated by patient"]
    print(table.rename_axis(None).to_string())
    print("Test the new model on other patients than these.")
