"""`retinaflow predict`: a saved model on new scans."""

from collections.abc import Mapping
from pathlib import Path

from retinaflow.cli.console import CONSOLE, print_flags
from retinaflow.framework.model import Model
from retinaflow.grammar import counted
from retinaflow.pipeline.jobs.apply import predict_paths
from retinaflow.study.familiar import TALLIES, tallies_text


def predict_into(
    folder: Path, model: Path, paths: list[Path], given: Mapping[str, object], cores: int | None
) -> None:
    with CONSOLE.status("Measuring and predicting"):
        applied = predict_paths(Model.load(model), paths, given, cores)
    applied.save(folder)

    count = applied.predictions["sample"].nunique()
    print(f"Predicted {counted(count, 'sample')}: {folder / 'predictions.csv'}")
    if applied.metrics is not None:
        print(tallies_text(applied.metrics))
        table = applied.metrics[~applied.metrics["metric"].isin(TALLIES)].drop(columns="protocol")
        print(table.to_string(index=False, na_rep="", float_format="{:.3g}".format))
    for assumption in applied.assumptions:
        print(assumption)
    print_flags(applied.qc)
