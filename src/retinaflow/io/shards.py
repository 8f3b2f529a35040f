"""Parquet shards: the rows of one batch of samples, with a note on where they came from."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from retinaflow.io.atomic import atomic

if TYPE_CHECKING:
    import pandas as pd

NOTE_KEY = b"retinaflow"


def write_shard(path: Path, table: "pd.DataFrame", note: object = None) -> None:
    """`note` is any JSON value, and goes in the file's metadata."""
    rows = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    rows = rows.replace_schema_metadata(rows.schema.metadata | {NOTE_KEY: json.dumps(note)})
    with atomic(path) as draft, draft.open("wb") as file:
        pq.write_table(rows, file, compression="zstd")


def shard_note(path: str | Path) -> Any:
    with Path(path).open("rb") as file:
        return json.loads(pq.read_metadata(file).metadata[NOTE_KEY])
