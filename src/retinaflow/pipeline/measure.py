"""The job that measures one batch of samples by one recipe."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.progress import progress
from retinaflow.study.samples import Sample


def measure_batch(
    output: Path,
    samples: list[Sample],
    measurer: str,
    settings: dict[str, Any],
    stamps: dict[str, str],
) -> None:
    """`stamps` cover each sample's files, the settings and the code. An equal stamp is reused."""
    tables: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def members() -> Iterator[tuple[str, Any]]:
        waiting = {sample.id: sample for sample in samples}
        for earlier in _earlier_batches(output):
            old = earlier["stamps"]
            same = {name: stamps[name] for name in waiting if old.get(name) == stamps[name]}
            waiting = {name: sample for name, sample in waiting.items() if name not in same}
            for name in earlier.names("parquet") if same else ():
                table = earlier[name]
                if (kept := table["sample"].isin(list(same))).any():
                    tables[name].append(table[kept])
            folders = set(same.values())
            for name in earlier.names("npy"):
                if name.partition("/")[0] in folders:
                    yield name, earlier[name]
        yield from _measure(list(waiting.values()), measurer, settings, stamps, tables)
        for name, parts in sorted(tables.items()):
            table = pd.concat(parts, ignore_index=True).sort_values("sample", kind="stable")
            yield name, table[["sample", *table.columns.drop("sample")]]
        yield "stamps", stamps

    write_bundle(output, members())


def _measure(
    samples: list[Sample],
    measurer: str,
    settings: dict[str, Any],
    stamps: dict[str, str],
    tables: dict[str, list[pd.DataFrame]],
) -> Iterator[tuple[str, np.ndarray]]:
    """Arrays are yielded to be written at once, so that memory does not grow with the batch."""
    measure = resolve_name(measurer)
    problems: list[Problem] = []
    owners: dict[str, list[str]] = defaultdict(list)
    fresh = defaultdict(list)
    for sample in progress(samples, "samples"):
        try:
            measured = measure(sample, settings)
        except InputError as error:
            problems += error.at(sample.scans[0].origin)
            continue
        for name, value in measured.items():
            if isinstance(value, np.ndarray):
                yield f"{stamps[sample.id]}/{name}", value
            elif len(value):
                fresh[name].append(value)
                owners[name] += [sample.id] * len(value)
    if problems:
        raise InputError(*problems)
    for name, parts in fresh.items():
        tables[name].append(pd.concat(parts, ignore_index=True).assign(sample=owners[name]))


def _earlier_batches(output: Path) -> Iterator[Bundle]:
    """The recipe's other batches that may hold these samples: RECIPE.BATCH-FINGERPRINT.zip."""
    name = output.name.rpartition("-")[0]
    for path in sorted(output.parent.glob("*.zip")):
        other = path.name.rpartition("-")[0]
        if name.startswith(other) or other.startswith(name):
            yield Bundle(path)
