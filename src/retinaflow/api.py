"""retinaflow from Python: measure a scan, load results, use a model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from retinaflow.errors import InputError, Problem, suggest
from retinaflow.io.bundle import parquet_table
from retinaflow.io.tables import read_csv
from retinaflow.methods.model import Card, Model
from retinaflow.methods.registry import METHODS, get_method
from retinaflow.pipeline.apply import Applied, predict_sheet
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
    if method not in METHODS:
        raise InputError(Problem("method", f"'{method}' is unknown", suggest(method, METHODS)))
    chosen = get_method(method)
    rules, layers = chosen.sheet, (ONLY_LAYER,) if chosen.sheet.slot == "layer" else ()
    columns = settings.keys() & {*rules.files, *rules.numbers, *rules.texts}
    cells = {column: str(settings.pop(column)) for column in columns}
    scan = Scan(str(path), "".join(layers), cells)
    sample = Sample(Path(path).stem, (scan,), eye=cells.get("eye", ""))
    parsed = ConfigText([], {"method": method, "samples": "-", **settings}).parse(chosen.settings)
    study = Study("", seed, parsed, Sheet("", [sample], layers), [sample], [], [], {}, [])
    measure = resolve_name(chosen.measurer)
    sample = for_measuring(sample, rules)
    return {recipe.name: measure(sample, recipe.settings) for recipe in chosen.recipes(study)}


def load_results(folder: str | Path) -> dict[str, pd.DataFrame]:
    """The tables in the folder of a study, a task or an applied sheet, by their files' names."""
    readers: dict[str, Callable[[Path], pd.DataFrame]] = {
        ".csv": read_csv,
        ".parquet": lambda file: parquet_table(file.read_bytes()),
    }
    files = [file for file in sorted(Path(folder).glob("*")) if file.suffix in readers]
    if not files:
        raise InputError(Problem(str(folder), "holds no tables", "Give results/STUDY/TASK"))
    return {file.stem: readers[file.suffix](file) for file in files}


@dataclass(frozen=True)
class Predictor:
    """A saved model, ready to use."""

    model: Model

    @property
    def card(self) -> Card:
        return self.model.card

    def predict(self, sheet: str | Path) -> Applied:
        """`sheet` is a sample sheet, or a YAML file with the keys of an `apply` entry."""
        return predict_sheet(self.model, sheet)


def load_model(path: str | Path) -> Predictor:
    return Predictor(Model.load(path))
