"""Sharing work out among this computer's cores, where no workflow does it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKER_SECONDS = 2  # about what a further process takes to load the libraries
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


class Map(Protocol):
    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item], /
    ) -> Iterator[Result]: ...


def workers_for(seconds: float, cores: int | None) -> int:
    """How many processes are worth starting for work that takes one core so long.

    With no number of `cores`, all that this process may use are at hand.
    """
    if (worthwhile := int(seconds / WORKER_SECONDS)) <= 1:
        return 1
    from joblib import cpu_count

    return min(worthwhile, cores or cpu_count())


@contextmanager
def parallel_map(workers: int) -> Iterator[Map]:
    """A `map` over so many processes. With one worker, this process does the work itself."""
    if workers <= 1:
        yield map
        return
    # Unlike the standard pool, this one does not run a user's script again. And unlike those of
    # joblib.Parallel, its workers are not kept for a later call, made from another folder.
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, env=ONE_THREAD)
    try:
        yield pool.map
    finally:
        pool.shutdown(kill_workers=True)
