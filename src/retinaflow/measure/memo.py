"""Keeping the results of slow steps while one scan is measured again and again, as in `review`."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from hashlib import blake2b
from typing import ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Memo = dict[bytes, object]

_MEMO: ContextVar[Memo | None] = ContextVar("memo", default=None)


@contextmanager
def remembering(memo: Memo) -> Iterator[None]:
    """Within it, `remembered` functions keep their results in `memo`. Elsewhere they keep none."""
    before = _MEMO.set(memo)
    try:
        yield
    finally:
        _MEMO.reset(before)


def remembered(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a function of its arguments alone, whose result no caller changes."""

    @wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if (memo := _MEMO.get()) is None:
            return function(*args, **kwargs)
        key = blake2b(pickle.dumps((function.__qualname__, args, kwargs), protocol=5)).digest()
        if key not in memo:
            memo[key] = function(*args, **kwargs)
        return cast(Result, memo[key])

    return wrapper
