"""Where jobs and commands keep their compiled code. numba loads this module by name.

Left alone, numba misses an edit to a callee in another file, and fails where neither the package
nor the home folder can be written.
"""

from collections.abc import Callable

from numba.core import caching

from retinaflow.patches import save_compiled_code_in_turn
from retinaflow.pipeline.fingerprint import code_digest
from retinaflow.pipeline.folders import WORK

_FOLDERS = (
    caching.UserProvidedCacheLocator,
    caching.InTreeCacheLocator,
    caching.UserWideCacheLocator,
)


class Locator(caching.InTreeCacheLocator):
    """The first of numba's folders that can be written, or else one among the results."""

    def __init__(self, function: Callable[..., object], file: str) -> None:
        super().__init__(function, file)
        usable = filter(None, (kind.from_function(function, file) for kind in _FOLDERS))
        folders = (locator.get_cache_path() for locator in usable)
        self._cache_path = next(folders, str((WORK / "_numba").absolute()))
        self._code = code_digest(function.__module__)

    def get_disambiguator(self) -> str:
        return f"{super().get_disambiguator()}-{self._code}"


save_compiled_code_in_turn()
