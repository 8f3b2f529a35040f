"""Where jobs keep their compiled code. numba loads this module by name, if a job uses numba.

Left alone, numba misses an edit to a callee in another file, fails where neither the package nor
the home folder can be written, and lets two jobs that save at once swap their compiled variants.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba.core import caching

from retinaflow.pipeline.fingerprint import code_digest
from retinaflow.pipeline.job import WORK

_FOLDERS = (
    caching.UserProvidedCacheLocator,
    caching.InTreeCacheLocator,
    caching.UserWideCacheLocator,
)


class Locator(caching.InTreeCacheLocator):
    """The first of numba's folders that can be written, or else one among the results."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        usable = filter(None, (kind.from_function(function, file) for kind in _FOLDERS))
        folders = (locator.get_cache_path() for locator in usable)
        self._cache_path = next(folders, str(Path(WORK, "_numba").absolute()))
        self._code = code_digest(function.__module__)

    def get_disambiguator(self) -> str:
        return f"{super().get_disambiguator()}-{self._code}"


_save = caching.IndexDataCacheFile.save


def _save_in_turn(self: Any, key: object, data: object) -> None:
    with FileLock(Path(self._cache_path, "numba.lock")):
        _save(self, key, data)


caching.IndexDataCacheFile.save = _save_in_turn  # type: ignore[method-assign]
