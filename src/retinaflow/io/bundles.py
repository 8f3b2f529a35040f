"""What several jobs wrote, read as if one job had written it."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from retinaflow.io.bundle import Bundle


class Bundles:
    """The tables in some bundles, such as a task's analyses. Those of one name are stacked."""

    def __init__(self, paths: Iterable[str | Path]) -> None:
        self.bundles = [Bundle(path) for path in paths]

    def __contains__(self, name: str) -> bool:
        return any(name in bundle for bundle in self.bundles)

    @property
    def table_names(self) -> list[str]:
        return sorted({name for bundle in self.bundles for name in bundle.names("parquet")})

    def table(self, name: str) -> pd.DataFrame:
        """All rows of that name, by sample where there is one. Empty if no job wrote any."""
        if not (parts := list(self.parts(name))):
            return pd.DataFrame({"sample": pd.Series(dtype=str)})
        table = pd.concat(parts, ignore_index=True)
        if "sample" in table:
            return table.sort_values("sample", kind="stable", ignore_index=True)
        return table

    def parts(self, name: str) -> Iterator[pd.DataFrame]:
        """The table of that name, one job's rows at a time."""
        return (bundle[name] for bundle in self.bundles if name in bundle)

    def arrays(self, folder: str) -> dict[str, np.ndarray]:
        """Those that were saved as FOLDER/NAME, by name."""
        return {
            name.removeprefix(f"{folder}/"): bundle[name]
            for bundle in self.bundles
            for name in bundle.names("npy")
            if name.startswith(f"{folder}/")
        }


class SampleRecord(NamedTuple):
    """What a bundle of details holds on each of its samples, besides tables and arrays."""

    stamp: str  # of the files, cells, settings and code that it was measured from
    values: Mapping[str, float | str]
    columns: list[str]  # of its features


def sample_records(bundle: Bundle) -> dict[str, SampleRecord]:
    return {sample: SampleRecord(*record) for sample, record in bundle["samples"].items()}


class Details(Bundles):
    """All that one recipe measured besides features: named values, flags, tables and arrays."""

    @cached_property
    def values(self) -> pd.DataFrame:
        """The named values, indexed by sample. A sample that has none has no row."""
        named = {sample: record.values for sample, (_, record) in sorted(self._homes.items())}
        samples = pd.Index([sample for sample in named if named[sample]], name="sample", dtype=str)
        table = pd.DataFrame([named[sample] for sample in samples], index=samples)
        # A count stays a whole number where other samples lack it.
        kinds = {(name, type(v)) for row in named.values() for name, v in row.items() if v == v}
        whole = [name for name in table if (name, int) in kinds and (name, float) not in kinds]
        return table.astype(dict.fromkeys(table[whole].select_dtypes(float), "Int64"))

    def array(self, name: str, sample: str) -> np.ndarray | None:
        """The array of that name, if measuring the sample gave one."""
        if sample not in self._homes:
            return None
        bundle, record = self._homes[sample]
        member = f"{record.stamp}/{name}"
        return bundle[member] if member in bundle.kinds else None

    @cached_property
    def _homes(self) -> dict[str, tuple[Bundle, SampleRecord]]:
        return {
            sample: (bundle, record)
            for bundle in self.bundles
            for sample, record in sample_records(bundle).items()
        }


def details_by_recipe(paths: Iterable[str | Path]) -> dict[str, Details]:
    """The bundles of one study, with all batches and layers of a recipe together."""
    grouped: dict[str, list[str | Path]] = {}
    for path in paths:
        grouped.setdefault(Bundle(path)["recipe"], []).append(path)
    return {recipe: Details(own) for recipe, own in sorted(grouped.items())}
