"""`retinaflow predict`: a saved model on new scans."""

from pathlib import Path

from retinaflow.api import load_model
from retinaflow.cli.console import CONSOLE
from retinaflow.study.familiar import TALLIES, tallies_text


def predict_into(folder: Path, model: Path, sheet: Path) -> None:
    with CONSOLE.status("Measuring and predicting"):
        applied = load_model(model).predict(sheet)
    applied.save(folder)

    count = applied.predictions["sample"].nunique()
    print(f"Predicted {count:,} samples: {folder / 'predictions.csv'}")
    if applied.metrics is not None:
        print(tallies_text(applied.metrics))
        table = applied.metrics[~applied.metrics["metric"].isin(TALLIES)].drop(columns="protocol")
        print(table.to_string(index=False, na_rep="", float_format="{:.3g}".format))
    for assumption in applied.assumptions:
        print(assumption)
    for check, flags in applied.qc.groupby("check"):
        example = flags["message"].iloc[0]
        print(f"{check}, {flags['sample'].nunique():,} samples in qc.csv: {example}")
