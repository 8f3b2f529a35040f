"""What several jobs wrote, read as if one job had written it."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from retinaflow.io.bundle import Bundle


class Shards:
    """The tables and arrays in some bundles: one recipe's batches, or a task's analyses."""

    def __init__(self, paths: Iterable[str | Path]) -> None:
        self.bundles = [Bundle(path) for path in paths]

    def __contains__(self, name: str) -> bool:
        return any(name in bundle for bundle in self.bundles)

    def table(self, name: str) -> pd.DataFrame:
        """All rows of that name, by sample where there is one. Empty if no job wrote any."""
        parts = [bundle[name] for bundle in self.bundles if name in bundle]
        if not parts:
            return pd.DataFrame({"sample": pd.Series(dtype=str)})
        table = pd.concat(parts, ignore_index=True)
        if "sample" in table:
            return table.sort_values("sample", kind="stable", ignore_index=True)
        return table

    def aligned(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        """The table's row for each of `rows`, matched on sample and region, without those keys."""
        table = self.table(name)
        keys = [key for key in ("sample", "region") if key in rows and key in table]
        return rows[keys].merge(table, how="left", on=keys, validate="m:1").drop(columns=keys)

    def array(self, name: str, sample: str) -> np.ndarray | None:
        """The array that measuring gave for one sample, if it gave one."""
        bundle, stamp = self._homes.get(sample, (None, ""))
        member = f"{stamp}/{name}"
        return bundle[member] if bundle and member in bundle else None

    @cached_property
    def _homes(self) -> dict[str, tuple[Bundle, str]]:
        return {
            sample: (bundle, stamp)
            for bundle in self.bundles
            for sample, stamp in bundle["stamps"].items()
        }
