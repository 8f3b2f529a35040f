"""Working on several B-scans at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import cv2

Result = TypeVar("Result")

MOST_THREADS = 4  # more would only wait for Python's lock


def for_each(work: Callable[[int], Result], bscans: Sequence[int]) -> Iterator[Result]:
    """Do some work for each B-scan, on as many threads as OpenCV is allowed.

    Parameters
    ----------
    work : callable
        Given a B-scan's index. It runs in the caller's context, so it may be `remembered`.
    bscans : sequence of int
        The indices.

    Yields
    ------
    The results, in the order of `bscans`.
    """
    threads = min(cv2.getNumThreads(), MOST_THREADS, len(bscans))
    if threads <= 1:
        yield from map(work, bscans)
        return
    context = copy_context()
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(lambda bscan: context.copy().run(work, bscan), bscans)
