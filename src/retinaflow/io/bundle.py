"""Named tables, arrays and JSON values in one zip file. Nothing in it is code."""

import json
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from retinaflow.io.atomic import atomic


def write_bundle(path: Path, members: Iterable[tuple[str, Any]], compress: bool = True) -> None:
    """Write data frames as Parquet, arrays as .npy and all else as JSON, one at a time."""
    with atomic(path) as draft:
        _pack(draft, members, compress)


def bundle_bytes(members: Iterable[tuple[str, Any]]) -> bytes:
    _pack(content := BytesIO(), members, compress=True)
    return content.getvalue()


def _pack(file: Path | BytesIO, members: Iterable[tuple[str, Any]], compress: bool) -> None:
    with ZipFile(file, "w") as archive:
        for name, value in members:
            suffix, content = _encoded(value)
            packing = ZIP_DEFLATED if compress and suffix != "parquet" else ZIP_STORED
            archive.writestr(ZipInfo(f"{name}.{suffix}"), content, packing, compresslevel=1)


def _encoded(value: Any) -> tuple[str, bytes]:
    if hasattr(value, "to_parquet"):
        return "parquet", value.to_parquet(index=False, compression="zstd")
    if isinstance(value, np.ndarray | np.generic):
        np.save(buffer := BytesIO(), value, allow_pickle=False)
        return "npy", buffer.getvalue()
    return "json", json.dumps(value, default=np.generic.item).encode()


def parquet_table(content: bytes) -> Any:
    """Read in this thread alone: one of Arrow's may still hold the bytes at exit, and abort."""
    from pyarrow import BufferReader
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(BufferReader(content), pre_buffer=False)
    return file.read(use_threads=False).to_pandas(use_threads=False)


def read_parquet(path: str | Path) -> Any:
    return parquet_table(Path(path).read_bytes())


class Bundle:
    """Reads a member when it is asked for."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        with ZipFile(path) as archive:
            self.kinds = dict(name.rpartition(".")[::2] for name in archive.namelist())

    def __contains__(self, name: str) -> bool:
        return name in self.kinds

    def __getitem__(self, name: str) -> Any:
        with ZipFile(self.path) as archive:
            content = archive.read(f"{name}.{self.kinds[name]}")
        if self.kinds[name] == "parquet":
            return parquet_table(content)
        return np.load(BytesIO(content)) if self.kinds[name] == "npy" else json.loads(content)

    def names(self, kind: str) -> list[str]:
        """The members of one kind: parquet, npy or json."""
        return [name for name, suffix in self.kinds.items() if suffix == kind]
