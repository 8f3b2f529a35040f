"""Measuring a batch of samples into shards. A sample that an earlier batch holds is not redone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.extractor import Extractor, Finding, Measurement, Scale
from retinaflow.framework.features import ShardNote
from retinaflow.framework.pictures import to_input
from retinaflow.framework.spec import Source
from retinaflow.io.bundle import Bundle, read_parquet, write_bundle
from retinaflow.io.bundles import SampleRecord, sample_records
from retinaflow.io.shards import write_shard
from retinaflow.progress import progress
from retinaflow.study.samples import Sample

# The columns of a shard that has no rows, so that its folder can still be read as one table.
EMPTY_SHARDS = {
    "features": {"sample": "str"},
    "masks": dict.fromkeys(("sample", "picture", "structure"), "str")
    | dict.fromkeys(("x", "top", "bottom"), "int32"),
    "boundaries": {"sample": "str", "bscan": "int32", "boundary": "str", "x": "int32"}
    | dict.fromkeys(("y", "confidence"), "float32"),
}
NOT_EXPORTED = ("flags", "rows")  # the tables among the details that are not a Measurement's own


class BatchFiles(NamedTuple):
    """A batch's bundle of details, and its Parquet shards by kind: features, masks, boundaries."""

    details: Path
    shards: Mapping[str, Path]


def measure_batch(
    extractor: Extractor,
    source: Source,
    samples: Sequence[Sample],
    stamps: Mapping[str, str],
    files: BatchFiles,
    earlier: Iterable[BatchFiles] = (),
    before_saving: Callable[[], None] = lambda: None,
) -> None:
    """What an `earlier` batch holds under a sample's present stamp is taken over as it is."""
    batch = _Batch(stamps)

    def members() -> Iterator[tuple[str, object]]:
        # Arrays are written as they come, so that memory does not grow with the batch.
        for old in earlier:
            yield from batch.take_over(old)
        yield from batch.measure(extractor, [s for s in samples if s.id not in batch.records])
        before_saving()
        yield "recipe", source.recipe
        yield "samples", dict(sorted(batch.records.items()))
        for name in sorted(batch.tables.keys() - EMPTY_SHARDS.keys()):
            yield name, batch.table(name)

    write_bundle(files.details, members())
    scales = dict(sorted(batch.scales.items()))
    note = ShardNote(source, extractor.version, extractor.gives_counts, scales)
    for kind, path in files.shards.items():
        write_shard(path, batch.table(kind), note._asdict() if kind == "features" else None)


def measure_sample(extractor: Extractor, sample: Sample) -> Measurement:
    """Nothing is measured in a sample whose pictures could not be put right."""
    return Measurement() if sample.left_out else to_input(extractor.measure(sample), sample)


def tables_of(measurement: Measurement) -> dict[str, pd.DataFrame]:
    """A measurement's tables by name, without those that have no rows."""
    features = measurement.features
    if measurement.counts is not None:
        features = pd.DataFrame({"counts": [measurement.counts]})
    elif isinstance(features, dict):
        features = pd.DataFrame(np.array([[*features.values()]], float), columns=list(features))
    tables = {
        "features": features,
        "rows": measurement.rows,
        "boundaries": measurement.boundaries,
        "masks": mask_runs(measurement.masks) if measurement.masks else None,
        "flags": pd.DataFrame(measurement.flags, columns=Finding._fields)
        if measurement.flags
        else None,
        **measurement.tables,
    }
    return {name: table for name, table in tables.items() if table is not None and not table.empty}


def mask_runs(masks: Mapping[tuple[str, str], np.ndarray]) -> pd.DataFrame:
    """One row for each vertical run of pixels, from `top` to just above `bottom`."""
    runs = []
    for mask in masks.values():
        columns = np.flatnonzero(mask.any(axis=0))
        # With a clear row above and below, the changes down a column alternate: top, bottom.
        column, y = np.nonzero(np.diff(mask[:, columns].T, prepend=False, append=False))
        runs.append(np.column_stack([columns[column[::2]], y[::2], y[1::2]]))
    names = np.repeat(list(masks), [len(own) for own in runs], axis=0)
    picture, structure = (pd.array(column, dtype="str") for column in names.T)
    x, top, bottom = np.vstack(runs, dtype=np.int32).T
    table = {"picture": picture, "structure": structure, "x": x, "top": top, "bottom": bottom}
    return pd.DataFrame(table)


def masks_table(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows of masks/, from any number of tables of `mask_runs` that each have a `sample`."""
    columns = EMPTY_SHARDS["masks"]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=list(columns))
    return table[list(columns)].astype(columns)


class _Batch:
    """A batch's records and tables, as they are gathered."""

    def __init__(self, stamps: Mapping[str, str]) -> None:
        self.stamps = stamps
        self.records: dict[str, SampleRecord] = {}
        self.scales: dict[str, Scale] = {}
        self.tables: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def take_over(self, old: BatchFiles) -> Iterator[tuple[str, np.ndarray]]:
        bundle = Bundle(old.details)
        same = {
            sample: record
            for sample, record in sample_records(bundle).items()
            if sample not in self.records and self.stamps.get(sample) == record.stamp
        }
        if not same:
            return
        self.records |= same
        scales = ShardNote.of(old.shards["features"]).scales
        self.scales |= {sample: scales[sample] for sample in same if sample in scales}
        tables = {name: bundle[name] for name in bundle.names("parquet")}
        tables |= {kind: read_parquet(path) for kind, path in old.shards.items()}
        for name, table in tables.items():
            if (kept := table["sample"].isin(list(same))).any():
                self.tables[name].append(table[kept])
        folders = {record.stamp for record in same.values()}
        for name in bundle.names("npy"):
            if name.partition("/")[0] in folders:
                yield name, bundle[name]

    def measure(
        self, extractor: Extractor, samples: list[Sample]
    ) -> Iterator[tuple[str, np.ndarray]]:
        problems: list[Problem] = []
        parts: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
        for sample in progress(samples, "samples"):
            try:
                measurement = measure_sample(extractor, sample)
            except InputError as error:
                problems += error.at(sample.scans[0].origin)
                continue
            tables, stamp = tables_of(measurement), self.stamps[sample.id]
            columns = list(tables.get("features", ()))
            self.records[sample.id] = SampleRecord(stamp, measurement.values, columns)
            if measurement.scale:
                self.scales[sample.id] = measurement.scale
            for name, table in tables.items():
                parts[name][sample.id] = table
            for name, array in measurement.arrays.items():
                yield f"{stamp}/{name}", array
        if problems:
            raise InputError(*problems)
        for name, by_sample in parts.items():
            owners = pd.Index(list(by_sample)).repeat([len(part) for part in by_sample.values()])
            stacked = pd.concat(by_sample.values(), ignore_index=True)
            self.tables[name].append(stacked.assign(sample=owners))

    def table(self, name: str) -> pd.DataFrame:
        if not self.tables.get(name):
            return pd.DataFrame(columns=list(EMPTY_SHARDS[name])).astype(EMPTY_SHARDS[name])
        table = pd.concat(self.tables[name], ignore_index=True).sort_values("sample", kind="stable")
        columns = list(table.columns.drop("sample"))
        if name == "features":  # an earlier batch may have had columns that no sample has any more
            records = (self.records[sample] for sample in sorted(self.records))
            columns = list(dict.fromkeys(column for each in records for column in each.columns))
        return table[["sample", *columns]]
