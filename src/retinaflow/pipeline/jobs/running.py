"""What surrounds the work of every job: its log, and its way of failing."""

import gc
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from retinaflow.errors import InputError
from retinaflow.progress import LOGGER

# A job lives for seconds and makes few cycles, so looking for them every 700 objects is wasted.
OBJECTS_BETWEEN_COLLECTIONS = 200_000


def share_compiled_code() -> None:
    """Use the jobs' cache, so that nothing is compiled twice. Call this before importing numba."""
    os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = "retinaflow.pipeline.jobs.numba_cache.Locator"


@contextmanager
def running(snakemake: Any) -> Iterator[None]:
    """Exits with a short message on failure. Any traceback goes to the log alone.

    Import the job's work inside the block: numba reads its settings as functions are defined.
    """
    named = [value for name, value in snakemake.wildcards.items() if name != "fingerprint"]
    title = " ".join([*named[:1], snakemake.rule, *named[1:]]).replace("%", "%%")
    console = logging.StreamHandler()
    console.setFormatter(logging.Formatter(f"retinaflow: {title}: %(message)s"))
    console.addFilter(lambda record: not record.exc_info)
    logging.raiseExceptions = False  # a full disk must not bury its own message
    logging.basicConfig(
        filename=snakemake.log[0], filemode="w", encoding="utf-8", format="%(message)s"
    )
    logging.captureWarnings(True)
    LOGGER.addHandler(console)
    LOGGER.setLevel(logging.INFO)
    share_compiled_code()
    os.environ["OPENCV_FOR_THREADS_NUM"] = str(snakemake.threads)  # Snakemake sets the others
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)

    start = time.monotonic()
    try:
        yield
    except Exception as error:
        if not isinstance(error, InputError):
            LOGGER.exception("")
        LOGGER.error(f"error: {_cause(error)}")
        sys.exit(1)
    LOGGER.removeHandler(console)
    LOGGER.info(f"Done in {time.monotonic() - start:.2f} s, {_usage(snakemake.resources.mem_mb)}")
    gc.freeze()  # or Python would search all the libraries' objects once more as it ends


def _usage(asked_mb: int) -> str:
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return f"with {time.process_time():.2f} s of processor and {peak_mb:.0f} of {asked_mb} MB"


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Mend this and run the same command again."
    return f"{type(error).__name__}: {error}"
