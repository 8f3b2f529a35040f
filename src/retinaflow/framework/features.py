"""Feature tables, read from their Parquet shards."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.extractor import Scale
from retinaflow.framework.spec import Source
from retinaflow.io.bundle import read_parquet
from retinaflow.io.shards import shard_note
from retinaflow.study.samples import id_column

SCALE_TOLERANCE = 0.01


class ShardNote(NamedTuple):
    """What a shard of features says of itself."""

    source: Source
    version: int  # of the extractor
    counts: bool  # one column, `counts`, holds each row's histogram
    scales: dict[str, Scale]  # by sample

    @classmethod
    def of(cls, path: str | Path) -> "ShardNote":
        note = cls(**shard_note(path))
        return note._replace(source=Source(*note.source))


@dataclass(frozen=True)
class FeatureTable:
    """The features of some rows. Counts are bins of a histogram; other values may be NaN."""

    source: Source
    counts: bool
    values: np.ndarray  # (row, column)
    columns: Sequence[str]  # empty for counts
    scale: Scale

    def frame(self) -> pd.DataFrame:
        """As real values, so counts as relative frequencies."""
        if not self.counts:
            return pd.DataFrame(self.values, columns=self.columns)
        frequencies = self.values / self.values.sum(axis=1, keepdims=True).clip(min=1)
        return pd.DataFrame(frequencies).add_prefix("bin")


class FeatureShards:
    """The shards of any studies and recipes, from which tables are read as they are needed."""

    def __init__(self, paths: Iterable[str | Path]) -> None:
        self._shards: dict[Source, dict[str | Path, ShardNote]] = defaultdict(dict)
        self._read: dict[Source, pd.DataFrame] = {}  # many searches may read one table
        for path in paths:
            note = ShardNote.of(path)
            self._shards[note.source][path] = note

    def table(self, source: Source, rows: pd.DataFrame) -> FeatureTable:
        """The features of `rows`, which are known by their `sample`, and `region` if any."""
        shards = self._shards[source]
        if id_column(source.study) in rows:  # they are a fusion's
            rows = rows.assign(sample=rows[id_column(source.study)])
        scales = {name: scale for note in shards.values() for name, scale in note.scales.items()}
        scale = common_scale({name: scales[name] for name in rows["sample"] if name in scales})
        if any(note.counts for note in shards.values()):
            return FeatureTable(source, True, _counts(shards, pd.Index(rows["sample"])), (), scale)
        if source not in self._read:
            self._read[source] = pd.concat(map(read_parquet, shards), ignore_index=True)
        table = self._read[source]
        keys = [key for key in ("sample", "region") if key in rows and key in table]
        table = rows[keys].merge(table, how="left", on=keys, validate="m:1").drop(columns=keys)
        return FeatureTable(source, False, table.to_numpy(float), list(table.columns), scale)


def _counts(shards: Iterable[str | Path], samples: pd.Index) -> np.ndarray:
    """A shard at a time, since a histogram may have 65,536 bins."""
    counts = np.zeros((len(samples), 0), np.uint32)
    for table in map(read_parquet, shards):
        for row, bins in zip(samples.get_indexer(table["sample"]), table["counts"], strict=True):
            if not counts.size:
                counts = np.zeros((len(samples), len(bins)), np.uint32)
            if row >= 0:
                counts[row] = bins
    return counts


def common_scale(scales: Mapping[str, Scale]) -> Scale:
    """The fullest of the samples' scales. Raises InputError if they do not all agree with it."""
    if not scales:
        return {}
    usual = max(scales, key=lambda sample: len(scales[sample]))
    for sample, scale in scales.items():
        if scales_differ(scale, scales[usual]):
            what = f"has {in_words(scale)}, but {usual} has {in_words(scales[usual])}"
            remedy = (
                "Give the spacing of all scans or of none, give each kind of scan its own study "
                "or task, or `exclude` the odd samples"
            )
            raise InputError(Problem(f"sample {sample}", what, remedy))
    return scales[usual]


def scales_differ(one: Scale, other: Scale) -> bool:
    for key in one.keys() & other.keys():
        ours, theirs = one[key], other[key]
        if isinstance(ours, str) or isinstance(theirs, str):
            if ours != theirs:
                return True
        elif not isclose(ours, theirs, rel_tol=SCALE_TOLERANCE):
            return True
    return False


def in_words(scale: Scale) -> str:
    return ", ".join(f"{key} {v if isinstance(v, str) else f'{v:g}'}" for key, v in scale.items())
