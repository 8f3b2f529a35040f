"""What runs inside a job: one function, with its log and its way of failing."""

import logging
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from retinaflow.errors import InputError
from retinaflow.progress import LOGGER


@dataclass(frozen=True)
class Call:
    title: str  # "dr search lbp-8-2"
    function: str  # "module:name", of (output: Path, **arguments)
    arguments: dict[str, Any]

    def run(self, output: str, log: str) -> None:
        """Exits with a short message on failure. Any traceback goes to the log alone."""
        console = logging.StreamHandler()
        console.setFormatter(logging.Formatter(f"retinaflow: {self.title}: %(message)s"))
        console.addFilter(lambda record: not record.exc_info)
        logging.raiseExceptions = False  # a full disk must not bury its own message
        logging.basicConfig(filename=log, filemode="w", encoding="utf-8", format="%(message)s")
        logging.captureWarnings(True)
        LOGGER.addHandler(console)
        LOGGER.setLevel(logging.INFO)
        os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = "retinaflow.pipeline.numba_cache.Locator"
        start = time.monotonic()
        try:
            resolve_name(self.function)(Path(output), **self.arguments)
        except Exception as error:
            if not isinstance(error, InputError):
                LOGGER.exception("")
            LOGGER.error(f"error: {_cause(error)}")
            sys.exit(1)
        LOGGER.removeHandler(console)
        LOGGER.info(f"Done in {time.monotonic() - start:.2f} s")


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Mend this and run the same command again."
    return f"{type(error).__name__}: {error}"
