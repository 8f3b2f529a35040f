"""Files known by their content. Each is read once, and again only when the disk says it changed."""

import json
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from typing import NamedTuple

from retinaflow.errors import InputError, Problem
from retinaflow.io.atomic import write_bytes

# The coarsest clock of a file system, FAT's. A younger file could change again and keep its times.
SETTLED_NS = 2 * 10**9


class Status(NamedTuple):
    """Any write or rename changes `changed_ns`, which no program can set back."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int

    @classmethod
    def of(cls, path: str) -> "Status | None":
        try:
            found = Path(path).stat()
        except OSError:
            return None
        return cls(found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)


class FileState(NamedTuple):
    """A file's digest, and its status from just before it was read. Both are empty without one."""

    digest: str
    status: Status | None


def content_digest(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:32]


class Digests:
    """The digests of files, remembered between runs in the file `memory`."""

    def __init__(self, memory: Path) -> None:
        self._memory, self._start_ns = memory, time.time_ns()
        self._asked: dict[str, FileState] = {}
        self._remembered: dict[str, FileState] = {}
        with suppress(OSError, ValueError):
            for path, (digest, status) in json.loads(memory.read_bytes()).items():
                self._remembered[path] = FileState(digest, Status(*status))

    def of(self, paths: Iterable[str]) -> dict[str, FileState]:
        paths = list(paths)
        asked, unread = self._asked, []
        for path in set(paths) - asked.keys():
            known, status = self._remembered.get(path), Status.of(path)
            if known and known.status == status:
                asked[path] = known
            else:
                unread.append(path)
        if unread:
            with ThreadPoolExecutor() as threads:
                asked.update(zip(unread, threads.map(_read, unread), strict=True))
        return {path: asked[path] for path in paths}

    def forget(self) -> None:
        """Look at the disk again, for a process that lives long."""
        self._remembered |= self._asked
        self._asked = {}

    def remember(self) -> None:
        """Save the digests. Those of other configs' files stay for as long as they hold."""
        settled = {
            path: state
            for path, state in self._asked.items()
            if state.status and state.status.changed_ns < self._start_ns - SETTLED_NS
        }
        if not settled.items() <= self._remembered.items():
            others = {
                path: state
                for path, state in self._remembered.items()
                if path not in self._asked and state.status == Status.of(path)
            }
            write_bytes(self._memory, json.dumps(others | settled).encode())


def _read(path: str) -> FileState:
    status = Status.of(path)
    try:
        return FileState(content_digest(path), status)
    except OSError:  # whoever decodes the file will say why it cannot be read
        return FileState("", None)


def refuse_changed(files: Mapping[str, FileState]) -> None:
    """Call this after reading the files and before saving what was made from them."""
    remedy = "Run the same command again"
    changed = [
        Problem(path, "was changed during the run", remedy)
        for path, state in files.items()
        if state.status and Status.of(path) != state.status
    ]
    if changed:
        raise InputError(*changed)
