"""Which files in a folder are ours. No other file is ever replaced or deleted.

Each writer, such as a study's report, has a record in `.written/` of the files that it wrote and
of their digests. A file that was edited since is no longer ours.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from retinaflow.errors import InputError, Problem
from retinaflow.io.atomic import write_bytes
from retinaflow.io.digests import content_digest
from retinaflow.io.tables import csv_bytes

if TYPE_CHECKING:
    import pandas as pd

RECORDS = ".written"

Record = dict[str, list[str]]  # the digests that a file may have, by its path within the folder


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.records: dict[str, Record] = {
            unquote(file.stem): json.loads(file.read_bytes())
            for file in (folder / RECORDS).glob("*.json")
        }
        self._digests: dict[Path, set[str]] = defaultdict(set)
        for record in self.records.values():
            for name, digests in record.items():
                self._digests[folder / name].update(digests)

    def files(self, writer: str) -> list[Path]:
        return [self.folder / name for name in self.records.get(writer, ())]

    def is_ours(self, path: Path, digest: str | None = None) -> bool:
        """Whether the file is as we wrote it. `digest` is its own, if that is at hand."""
        return path.is_file() and (digest or content_digest(path)) in self._digests[path]

    def adopt(self, writer: str, paths: Iterable[Path]) -> None:
        """Record files that we are known to have written."""
        self.save(writer, {self.name_of(path): [content_digest(path)] for path in paths})

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def save(self, writer: str, record: Record) -> None:
        self.records[writer] = record
        for name, digests in record.items():
            self._digests[self.folder / name].update(digests)
        file = self.folder / RECORDS / f"{quote(writer, safe='')}.json"
        write_bytes(file, json.dumps(record, sort_keys=True, indent=0).encode())

    def refuse_taken(self, paths: Iterable[Path]) -> None:
        if taken := [path for path in paths if path.exists() and not self.is_ours(path)]:
            raise InputError(*map(not_ours, taken))

    @contextmanager
    def writing(self, writer: str) -> Iterator["Outputs"]:
        """Files to write together. Those that the writer wrote last time, and not now, are deleted.

        If one of them would replace a file that is not ours, nothing is touched.
        """
        yield (outputs := Outputs())
        self.refuse_taken(outputs.files)
        stale = [p for p in self.files(writer) if p not in outputs.files and self.is_ours(p)]
        old = self.records.get(writer, {})
        new = {
            self.name_of(path): [sha256(_read(content)).hexdigest()[:32]]
            for path, content in outputs.files.items()
        }
        # Until the last file is in place, a kill may leave either version of each.
        self.save(writer, {name: old.get(name, []) + new.get(name, []) for name in old | new})
        for path in stale:
            path.unlink()
        for path, content in outputs.files.items():
            write_bytes(path, _read(content))
        self.save(writer, new)


class Outputs:
    """What one writer is about to write."""

    def __init__(self) -> None:
        self.files: dict[Path, bytes | Path] = {}

    def add(self, path: str | Path, content: bytes | Path) -> None:
        """The content may wait in another file, where all of it would not fit in memory."""
        self.files[Path(path)] = content

    def add_table(self, path: str | Path, table: "pd.DataFrame | None") -> None:
        """As CSV, if there is a table."""
        if table is not None:
            self.add(path, csv_bytes(table))


def _read(content: bytes | Path) -> bytes:
    return content.read_bytes() if isinstance(content, Path) else content


def not_ours(path: Path) -> Problem:
    what = "would be replaced, but retinaflow did not write it, or it has been edited since"
    return Problem(str(path), what, "Move it elsewhere, or delete it")
