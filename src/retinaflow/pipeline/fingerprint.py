"""Digests of all that a result depends on: values, code and libraries."""

import json
import re
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from importlib import metadata
from pathlib import Path

from retinaflow.framework.spec import Spec, to_json

PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^ *(?:from (\S+) import (\([^)]*\)|.*)|import (\S+))", re.MULTILINE)
_FOR_TYPES_ALONE = re.compile(r"^if TYPE_CHECKING:\n(?: .*\n|\n)*", re.MULTILINE)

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
        *("eyepy", "imagecodecs", "lightgbm", "matplotlib", "numba", "numpy", "optuna", "pandas"),
        *("pydicom", "scipy", "spectral", "tifffile", "timm", "torch"),
    )
}


def digest(*values: object) -> str:
    """Of JSON values, dataclasses and settings, whatever the order of their keys."""
    return _short_hash(json.dumps(values, sort_keys=True, default=to_json))


def digest_with_code(value: object, *modules: str) -> tuple[str, set[str]]:
    """Of a value, of the code of the specs in it, and of `modules`. With all those modules."""
    used = set(modules)

    def noting(part: object) -> dict[str, object]:
        if isinstance(part, Spec):
            used.add(type(part).__module__)
        return to_json(part)

    text = json.dumps(value, sort_keys=True, default=noting)
    return _short_hash(text + code_digest(*sorted(used))), used


def _short_hash(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()


@cache
def code_digest(*modules: str) -> str:
    """Of the modules, of all that they import, and of the versions of those libraries."""
    everything = imported(*modules)
    sources = {name: _source_digest(name) for name in everything}
    return digest({name: value for name, value in sources.items() if value}, versions(everything))


def imported(*modules: str) -> set[str]:
    seen: set[str] = set()
    waiting = set(modules)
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
    for package, names, plain in _IMPORT.findall(_FOR_TYPES_ALONE.sub("", _source(module))):
        found |= {package or plain, *(f"{package}.{name}" for name in re.findall(r"\w+", names))}
    return found
