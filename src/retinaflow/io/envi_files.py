"""An ENVI cube is two files, a header and its pixels. Either leads to the other."""

from collections.abc import Sequence
from pathlib import Path

_SUFFIXES = ("", ".raw", ".img", ".dat", ".bin", ".bsq", ".bil", ".bip")


def envi_header(path: Path) -> Path | None:
    """The header of an ENVI cube, given either of its two files; None for any other file."""
    if path.suffix.lower() == ".hdr":
        return path
    if path.suffix.lower() not in _SUFFIXES:
        return None
    return _beside([path.parent / path.stem, path], [".hdr"])


def envi_data(header: Path) -> Path | None:
    """The file of pixels that lies beside an ENVI header."""
    return _beside([header.with_suffix("")], _SUFFIXES)


def _beside(stems: Sequence[Path], suffixes: Sequence[str]) -> Path | None:
    endings = [*suffixes, *map(str.upper, suffixes)]
    paths = (Path(f"{stem}{ending}") for stem in stems for ending in endings)
    return next(filter(Path.is_file, paths), None)
