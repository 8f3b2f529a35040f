"""Finding a sheet's files, by their paths or by a pattern such as `{layer}/{sample}_*.png`."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from retinaflow.io.tables import column_key, same_text

Fields = dict[str, str]

_TOKEN = re.compile(r"(\{[^{}]+\}|\*+)")
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


class Folder:
    """The files below a sheet, found by names as Windows and macOS would find them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def locate(self, written: str) -> tuple[str, bool]:
        """The path from the working directory, and whether anything is there."""
        path = self.root / os.path.expanduser(written.strip('"').replace("\\", "/"))  # noqa: PTH111
        found = self._spelt_as_stored(path)
        return str(found or path), found is not None

    def _spelt_as_stored(self, path: Path) -> Path | None:
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            return path
        if path.parent == path or not (parent := self._spelt_as_stored(path.parent)):
            return None
        if parent not in self._listings:
            listing = self._listings[parent] = {}
            for entry in _entries(parent):
                listing.setdefault(same_text(entry.name), []).append(entry.name)
        names = self._listings[parent].get(same_text(path.name), [])
        return parent / names[0] if len(names) == 1 and (parent / names[0]).exists() else None


class Pattern:
    """Literal text, `*` and `{field}`s. Case does not matter, and `*` stays within one name."""

    def __init__(self, text: str) -> None:
        text = unicodedata.normalize("NFC", text.strip().replace("\\", "/")).rstrip("/")
        fixed = _TOKEN.split(text)[0].rfind("/") + 1
        self.folder = text[:fixed]
        # Literals, perhaps empty, alternate with the names of what lies between them.
        parts = _TOKEN.split(text[fixed:])
        self._literals = [_lower(part) for part in parts[::2]]
        self._gaps = [column_key(part[1:-1]) if part[0] == "{" else "*" for part in parts[1::2]]
        self.fields = tuple(dict.fromkeys(gap for gap in self._gaps if gap != "*"))

    def candidates(self, root: Path, extra_depth: int) -> list[str]:
        """Names with the pattern's suffix, at its depth in `root` or up to `extra_depth` below."""
        depth = "".join(self._literals).count("/")
        ending = (
            "".join(self._literals[-1].rpartition(".")[1:]) if "." in self._literals[-1] else ""
        )
        found, folders = [], [""]
        for level in range(depth + extra_depth + 1):
            entries = [(folder, entry) for folder in folders for entry in _entries(root / folder)]
            if level >= depth:
                found += [at + e.name for at, e in entries if e.name.lower().endswith(ending)]
            folders = [f"{at}{entry.name}/" for at, entry in entries if entry.is_dir()]
        return sorted(found)

    def readings(self, name: str, accepts: Mapping[str, Callable[[str], object]]) -> list[Fields]:
        """Every way in which a name fits. A field with a test in `accepts` must pass it.

        One regular expression would settle on the first way to split `P_7_Doe_20240131_OD`,
        and not on the one in which the patient is in the table and the date is a date.
        """
        name = unicodedata.normalize("NFC", name)
        low = _lower(name)
        found: list[Fields] = []

        def extend(index: int, start: int, fields: Fields) -> None:
            if index == len(self._gaps):
                if start == len(name) and fields not in found:
                    found.append(fields)
                return
            gap, skip = self._gaps[index], len(self._literals[index + 1])
            test = accepts.get(gap)
            for end in self._ends(low, index, start):
                text = name[start:end]
                if test is None and "/" in text:
                    return
                if gap == "*":
                    extend(index + 1, end + skip, fields)
                elif gap in fields:
                    if same_text(fields[gap]) == same_text(text):
                        extend(index + 1, end + skip, fields)
                elif text and (test is None or test(text)):
                    extend(index + 1, end + skip, fields | {gap: text})

        if low.startswith(self._literals[0]) and low.endswith(self._literals[-1]):
            extend(0, len(self._literals[0]), {})
        return found

    def _ends(self, name: str, index: int, start: int) -> Iterator[int]:
        """Where a gap that begins at `start` may end."""
        literal = self._literals[index + 1]
        if index + 1 == len(self._gaps):
            start = max(start, len(name) - len(literal))
        # Beside a star, a field is a whole word or number: sample 1 is not found in `10.png`.
        whole = not literal and "*" in self._gaps[index : index + 2]
        end = name.find(literal, start)
        while end >= 0:
            pair = name[end - 1 : end + 1] if 0 < end < len(name) else ""
            if not (whole and (pair.isdigit() or pair.isalpha())):
                yield end
            end = name.find(literal, end + 1)


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter whose lower case is longer


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [e for e in entries if e.name[0] != "." and e.name.lower() not in _CLUTTER]
    except OSError:  # its files are then reported as not found
        return []
