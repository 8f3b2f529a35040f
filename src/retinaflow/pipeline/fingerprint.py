"""Digests of all that a result depends on: values, files, code and libraries."""

import json
import re
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from hashlib import blake2b
from importlib import metadata
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^ *(?:from (\S+) import (\([^)]*\)|.*)|import (\S+))", re.MULTILINE)

# The libraries that can change a number or a picture, by the name under which they are imported.
LIBRARIES = {
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "oct_converter": "oct-converter",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "xgboost": "xgboost-cpu",
} | {
    name: name
    for name in (
        *("eyepy", "lightgbm", "matplotlib", "numba", "numpy", "optuna", "pandas"),
        *("pydicom", "scipy", "spectral", "tifffile", "timm", "torch"),
    )
}


def digest(*values: Any) -> str:
    """Of JSON values, dataclasses and settings, whatever the order of their keys."""
    text = json.dumps(values, sort_keys=True, default=_parts)
    return blake2b(text.encode(), digest_size=8).hexdigest()


def _parts(value: Any) -> dict[str, Any]:
    """Without what a dataclass does not compare by, such as an estimate of cost."""
    ignored = (
        {part.name for part in fields(value) if not part.compare} if is_dataclass(value) else ()
    )
    return {name: part for name, part in vars(value).items() if name not in ignored}


def file_stamps(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Name, size and time of each file, and of each file in a folder.

    Any change of time counts, so a file that is replaced by an older one is noticed too.
    """
    files = (f for path in paths for f in (sorted(path.iterdir()) if path.is_dir() else [path]))
    found = ((file.as_posix(), file.stat()) for file in files if file.exists())
    return [(name, status.st_size, status.st_mtime_ns) for name, status in found]


@cache
def code_digest(*references: str) -> str:
    """Of the modules named as "module:attribute", all that they import, and those libraries."""
    modules = imported(*references)
    sources = {name: _source_digest(name) for name in modules}
    return digest({name: value for name, value in sources.items() if value}, versions(modules))


def imported(*references: str) -> set[str]:
    seen: set[str] = set()
    waiting = {reference.partition(":")[0] for reference in references if reference}
    while waiting:
        seen |= waiting
        waiting = {name for module in waiting for name in _imports(module)} - seen
    return seen


def versions(modules: Iterable[str]) -> dict[str, str]:
    used = {module.partition(".")[0] for module in modules} & LIBRARIES.keys()
    found = {LIBRARIES[name]: _version(LIBRARIES[name]) for name in sorted(used)}
    return {library: version for library, version in found.items() if version}


@cache
def _version(library: str) -> str:
    return next((found.version for found in metadata.distributions(name=library)), "")


@cache
def _source(module: str) -> str:
    top, *parts = module.split(".")
    stem = PACKAGE.joinpath(*parts)
    files = (stem / "__init__.py", stem.with_suffix(".py")) if top == PACKAGE.name else ()
    return next((file.read_text("utf-8") for file in files if file.is_file()), "")


@cache
def _source_digest(module: str) -> str:
    return _source(module) and digest(_source(module))


@cache
def _imports(module: str) -> set[str]:
    """Read from the text, since importing or even parsing every module would slow each plan."""
    found = set()
    for package, names, plain in _IMPORT.findall(_source(module)):
        found |= {package or plain, *(f"{package}.{name}" for name in re.findall(r"\w+", names))}
    return found
