"""`retinaflow measure`: scans into a table and overlays, with no sheet and no config."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from rich.progress import track

from retinaflow.cli.console import CONSOLE, print_flags
from retinaflow.errors import InputError, Problem
from retinaflow.framework.dictionary import describe_columns
from retinaflow.framework.measuring import tables_of
from retinaflow.framework.method import Method
from retinaflow.framework.overlay import draw_view, png
from retinaflow.grammar import counted
from retinaflow.io.ledger import Ledger, Outputs
from retinaflow.parallel import parallel_map, workers_for
from retinaflow.pipeline.jobs.bare import bare_study, examine_bare, named_method
from retinaflow.pipeline.jobs.inspect import picture_rows
from retinaflow.study.bare import DESCRIBING, OVERLAYS, refuse_without_sheet
from retinaflow.study.quality import all_flags, find_twins, picture_flags
from retinaflow.study.samples import Flag, Sample

DRAWING_SECONDS = 0.05


class Found(NamedTuple):
    """What is kept of a sample once its overlay is written."""

    values: dict[str, float | str]
    flags: list[Flag]
    pictures: list[dict[str, object]]
    tables: dict[str, pd.DataFrame]  # by their files' names
    problems: list[Problem]


def measure_into(
    folder: Path, paths: list[Path], name: str, given: Mapping[str, object], cores: int | None
) -> None:
    """A scan that cannot be read is an error, once all the others are written."""
    chosen = named_method(name)
    refuse_without_sheet(chosen.modality.sheet, given)
    if chosen.own_task and chosen.own_task.gives_values:
        remedy = "Train one with `retinaflow run`, and give it to `retinaflow predict`"
        raise InputError(Problem(name, "measures by a model that learnt from tracings", remedy))
    method, samples = bare_study(name, paths, given)
    overlays = {s.id: folder / OVERLAYS / f"{s.id}.png" for s in samples}
    ledger = Ledger(folder)
    tables = (folder / f"{table}.csv" for table in ("measurements", "dictionary", "qc"))
    ledger.refuse_taken([*tables, *overlays.values()])
    with TemporaryDirectory() as drafts, ledger.writing("measure") as outputs:
        found = _measure_all(method, samples, Path(drafts), cores)
        problems = [problem for each in found for problem in each.problems]
        if all(each.problems for each in found):
            raise InputError(*problems)
        qc = _add_tables(outputs, folder, method, samples, found)
        for sample, each in zip(samples, found, strict=True):
            if not each.problems:
                outputs.add(overlays[sample.id], Path(drafts, overlays[sample.id].name))

    read = sum(not each.problems for each in found)
    print(f"Measured {counted(read, 'sample')}: {folder / 'measurements.csv'}")
    print(f"See what was measured in {folder / OVERLAYS}")
    print_flags(qc[qc["check"] != "unreadable"])
    if problems:
        raise InputError(*problems)


def _measure_all(
    method: Method, samples: list[Sample], drafts: Path, cores: int | None
) -> list[Found]:
    seconds = sum(each.cost(sample).seconds for each in method.extractors() for sample in samples)
    workers = workers_for(seconds + DRAWING_SECONDS * len(samples), cores)
    quiet = len(samples) == 1 or not CONSOLE.is_terminal
    with parallel_map(min(workers, len(samples))) as each:
        found = each(partial(_measure, method, drafts), samples)
        return list(
            track(found, total=len(samples), console=CONSOLE, transient=True, disable=quiet)
        )


def _measure(method: Method, drafts: Path, listed: Sample) -> Found:
    try:
        sample, previews, measurements, view = examine_bare(method, listed)
    except InputError as error:
        flag = Flag(listed.id, "unreadable", "excluded", "Its file cannot be used")
        if (path := Path(listed.scans[0].path)).is_dir():
            remedy = f"If each file is an eye of its own, give {path / '*'}"
            error.problems.append(Problem(str(path), "a folder is read as one volume", remedy))
        return Found({}, [flag], [], {}, error.problems)
    (drafts / f"{sample.id}.png").write_bytes(png(draw_view(view)))
    found = Found({}, [], list(picture_rows(sample, previews, method.modality)), {}, [])
    for recipe, measurement in measurements.items():
        found.values.update(measurement.values)
        found.flags.extend(Flag(sample.id, *finding) for finding in measurement.flags)
        own = {f"{name}.csv": table for name, table in measurement.tables.items()}
        if "features" in (tables := tables_of(measurement)):
            own[f"features/{recipe}.parquet"] = tables["features"]
        found.tables.update(own)
    return found


def _add_tables(
    outputs: Outputs, folder: Path, method: Method, samples: list[Sample], found: Sequence[Found]
) -> pd.DataFrame:
    """Returns qc.csv."""
    rows = (
        {"sample": sample.id, **{c: sample.values[c] for c in DESCRIBING if c in sample.values}}
        | each.values
        for sample, each in zip(samples, found, strict=True)
    )
    table = pd.DataFrame(rows)
    outputs.add_table(folder / "measurements.csv", table)
    dictionary = describe_columns(method.settings.method, table.columns)
    outputs.add_table(folder / "dictionary.csv", dictionary)
    for name in sorted({name for each in found for name in each.tables}):
        parts = {
            s.id: f.tables[name] for s, f in zip(samples, found, strict=True) if name in f.tables
        }
        stacked = pd.concat(parts, names=["sample"]).reset_index("sample")
        if name.endswith(".csv"):
            outputs.add_table(folder / name, stacked)
        else:
            outputs.add(folder / name, stacked.to_parquet(index=False))
    pictures = pd.DataFrame([row for each in found for row in each.pictures])
    flags = [flag for each in found for flag in each.flags]
    qc = all_flags(flags, [picture_flags(pictures, method.modality.grey)], find_twins(pictures))
    outputs.add_table(folder / "qc.csv", qc)
    return qc
