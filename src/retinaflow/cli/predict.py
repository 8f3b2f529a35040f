"""`retinaflow predict`: a saved model on new scans."""

from pathlib import Path

from retinaflow.api import load_model
from retinaflow.cli.console import CONSOLE
from retinaflow.errors import InputError, Problem
from retinaflow.io.tables import read_table
from retinaflow.study.familiar import TALLIES, tallies_text


def predict_into(folder: Path, model: Path, sheet: Path) -> None:
    predictions = folder / "predictions.csv"
    taken = [
        path
        for name in ("qc", "metrics", "predictions")
        if (path := folder / f"{name}.csv").exists()
    ]
    if taken and not _written_by_predict(predictions):
        what = "would be replaced, but is not from an earlier `predict`"
        raise InputError(Problem(str(taken[-1]), what, "Choose another folder for --out"))
    with CONSOLE.status("Measuring and predicting"):
        applied = load_model(model).predict(sheet)
    applied.save(folder)

    print(f"Predicted {applied.predictions['sample'].nunique():,} samples: {predictions}")
    if applied.metrics is not None:
        print(tallies_text(applied.metrics))
        table = applied.metrics[~applied.metrics["metric"].isin(TALLIES)].drop(columns="protocol")
        print(table.to_string(index=False, na_rep="", float_format="{:.3g}".format))
    for assumption in applied.assumptions:
        print(assumption)
    for check, flags in applied.qc.groupby("check"):
        example = flags["message"].iloc[0]
        print(f"{check}, {flags['sample'].nunique():,} samples in qc.csv: {example}")


def _written_by_predict(path: Path) -> bool:
    """A task's own predictions have no flags, and a sample sheet has paths."""
    try:
        columns = read_table(path, {"sample"}).columns
    except InputError:
        return False
    return "flags" in columns and "path" not in columns
