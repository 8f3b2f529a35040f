"""retinaflow from Python: measure a scan, load results, use a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.framework.examining import put_right
from retinaflow.framework.extractor import Finding, Measurement
from retinaflow.framework.measuring import measure_sample, tables_of
from retinaflow.framework.method import method_names, method_type
from retinaflow.framework.model import Card, Model
from retinaflow.framework.pictures import correction_of
from retinaflow.io.atomic import write_bytes
from retinaflow.io.bundle import read_parquet
from retinaflow.io.tables import read_csv
from retinaflow.pipeline.jobs.apply import Applied, predict_sheet
from retinaflow.pipeline.jobs.recalibrate import recalibrated
from retinaflow.study.cohort import Study, for_measuring
from retinaflow.study.config import ConfigText
from retinaflow.study.samples import Sample, Scan
from retinaflow.study.sheet import ONLY_LAYER, Sheet


def measure_image(
    path: str | Path, method: str, *, seed: int = 42, **settings: Any
) -> dict[str, dict[str, Any]]:
    """What a study would measure in one scan: tables and arrays, by recipe and then by name.

    `settings` are a study's keys, such as `descriptors`, or cells of its row, such as `mask`.
    """
    if method not in method_names():
        raise InputError(
            Problem("method", f"'{method}' is unknown", suggest(method, method_names()))
        )
    chosen = method_type(method)
    rules = chosen.modality.sheet
    columns = settings.keys() & {*rules.files, *rules.numbers, *rules.texts}
    cells = {column: str(settings.pop(column)) for column in columns}
    parsed = ConfigText([], {"method": method, "samples": "-", **settings}).parse(
        chosen.settings_type
    )
    modality = chosen.modality_for(parsed)
    layers = (ONLY_LAYER,) if modality.sheet.slot == "layer" else ()
    scan = Scan(str(path), "".join(layers), cells)
    sample = Sample(Path(path).stem, (scan,), eye=cells.get("eye", ""))
    study = Study("", seed, parsed, Sheet("", [sample], layers), [sample], [], [], {}, [])
    scan = replace(scan, values=cells | parsed.picture_cells())
    sample = put_right(for_measuring(replace(sample, scans=(scan,)), rules), modality)
    decisions = [Finding(*decision) for decision in correction_of(sample.scans[0]).findings]
    measured, of_study = {}, chosen(study)
    of_study.fetch()
    for each in of_study.extractors():
        measurement = measure_sample(each, sample)
        measurement.flags[:0] = decisions
        layer = f"/{scan.layer}" if each.by_layer and layers else ""
        measured[each.name] = _by_name(measurement, layer)
    return measured


def _by_name(measurement: Measurement, layer: str) -> dict[str, Any]:
    tables = tables_of(measurement)
    if "features" in tables:
        tables[f"features{layer}"] = tables.pop("features")
    if measurement.values:
        tables["measurements"] = pd.DataFrame([measurement.values])
    tables.setdefault("flags", pd.DataFrame(columns=Finding._fields))
    return tables | measurement.arrays


def load_results(folder: str | Path) -> dict[str, pd.DataFrame]:
    """The tables in the folder of a study, a task or an applied sheet, by their files' names."""
    readers: dict[str, Callable[[Path], pd.DataFrame]] = {
        ".csv": read_csv,
        ".parquet": read_parquet,
    }
    files = [file for file in sorted(Path(folder).glob("*")) if file.suffix in readers]
    if not files:
        raise InputError(Problem(str(folder), "holds no tables", "Give results/STUDY/TASK"))
    return {file.stem: readers[file.suffix](file) for file in files}


@dataclass(frozen=True)
class SavedModel:
    """A saved model, ready to use."""

    model: Model

    @property
    def card(self) -> Card:
        return self.model.card

    def predict(self, sheet: str | Path) -> Applied:
        """`sheet` is a sample sheet, or a YAML file with the keys of an `apply` entry."""
        return predict_sheet(self.model, sheet)

    def recalibrate(self, sheet: str | Path) -> tuple["SavedModel", pd.DataFrame]:
        """A model fitted to the source of a labelled sheet, and metrics before and after."""
        model, metrics = recalibrated(self.model, sheet)
        return SavedModel(model), metrics

    def save(self, path: str | Path) -> None:
        """Never replaces a file."""
        refuse_existing(Path(path))
        write_bytes(Path(path), self.model.to_bytes())


def refuse_existing(path: Path) -> None:
    if path.exists():
        what = "exists already, and is left as it is"
        raise InputError(Problem(str(path), what, "Choose another name"))


def load_model(path: str | Path) -> SavedModel:
    return SavedModel(Model.load(path))
