"""Sharing work out among this computer's cores, where no workflow does it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKER_SECONDS = 2  # about what a further process takes to load the libraries


def workers_for(seconds: float, cores: int | None) -> int:
    """How many processes are worth starting for work that takes one core so long.

    With no number of `cores`, all that this process may use are at hand.
    """
    if (worthwhile := int(seconds / WORKER_SECONDS)) <= 1:
        return 1
    from joblib import cpu_count

    return min(worthwhile, cores or cpu_count())


def in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    """The results in the items' order. With one worker, this process does the work itself."""
    if min(workers, len(items)) <= 1:
        yield from map(function, items)
        return
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1):
        calls = (delayed(_on_one_thread)(function, item) for item in items)
        yield from Parallel(workers, return_as="generator")(calls)


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    import cv2

    cv2.setNumThreads(1)  # joblib limits the other libraries itself
    return function(item)
