"""Signs of life from a long job."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import TypeVar

Item = TypeVar("Item")
LOGGER = logging.getLogger("retinaflow")
SECONDS_BETWEEN = 15


def progress(
    items: Iterable[Item], what: str, size: Callable[[Item], int] = lambda _: 1
) -> Iterator[Item]:
    """The items, logging now and then how many of `what` are done."""
    total = f" of {len(items):,}" if isinstance(items, Sized) else ""
    done, last = 0, time.monotonic()
    for item in items:
        yield item
        done += size(item)
        if time.monotonic() - last > SECONDS_BETWEEN:
            LOGGER.info(f"{done:,}{total} {what} done")
            last = time.monotonic()
