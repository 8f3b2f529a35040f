"""retinaflow from Python: measure a scan, load results, use a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.extractor import Finding, Measurement
from retinaflow.framework.measuring import tables_of
from retinaflow.framework.model import Card, Model
from retinaflow.framework.overlay import draw_view, png
from retinaflow.framework.pictures import correction_of
from retinaflow.framework.view import View
from retinaflow.io.arrays import save_array
from retinaflow.io.atomic import write_bytes
from retinaflow.io.bundle import read_parquet
from retinaflow.io.tables import read_csv
from retinaflow.pipeline.jobs.apply import Applied, predict_paths
from retinaflow.pipeline.jobs.bare import bare_study, examine_bare
from retinaflow.pipeline.jobs.recalibrate import recalibrated


class Measured(dict[str, dict[str, Any]]):
    """One scan's tables and arrays, by recipe and then by name. A notebook shows its overlay."""

    view: View

    def overlay(self) -> np.ndarray:
        """RGB (H, W, 3): the scan, with what was found in it."""
        return draw_view(self.view)

    def _repr_png_(self) -> bytes:
        return png(self.overlay())


def measure_image(
    path: str | Path | np.ndarray, method: str, *, seed: int = 42, **settings: Any
) -> Measured:
    """What a study would measure in one scan, which is a file, a volume's folder or an array.

    `settings` are a study's keys, such as `descriptors`, or cells of its row, such as `mask`.
    """
    with TemporaryDirectory() as folder:
        given = {
            name: save_array(value, Path(folder), name) if isinstance(value, np.ndarray) else value
            for name, value in {"scan": path, **settings}.items()
        }
        of_study, samples = bare_study(method, [Path(given.pop("scan"))], given, seed)
        if len(samples) > 1:
            what = f"holds {len(samples)} scans"
            raise InputError(Problem(str(path), what, "Give one, or use `retinaflow measure`"))
        sample, [preview], measurements, view = examine_bare(of_study, samples[0])
    measured, [scan] = Measured(), sample.scans
    measured.view = view
    flags = [Finding(*decision) for decision in correction_of(scan).findings]
    flags += [] if sample.left_out else of_study.modality.faults(scan, preview)
    for each in of_study.extractors():
        measurement = measurements[each.name]
        measurement.flags[:0] = flags
        layer = f"/{scan.layer}" if each.by_layer and scan.layer else ""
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

    def predict(
        self, sheet: str | Path | Sequence[str | Path], *, cores: int | None = None, **settings: Any
    ) -> Applied:
        """`sheet` is a sample sheet, a YAML file with the keys of an `apply` entry, or scans.

        Scans may be given `settings`, such as `fov_mm`. By default all cores are used.
        """
        paths = [sheet] if isinstance(sheet, str | Path) else sheet
        return predict_paths(self.model, [Path(path) for path in paths], settings, cores)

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
