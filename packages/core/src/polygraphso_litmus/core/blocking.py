"""Calling asynchronous code from a plain function."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


def run_blocking(work: Coroutine[Any, Any, _T]) -> _T:
    """Like asyncio.run, but also usable where a loop already runs, as in a notebook."""
    results: list[_T] = []

    async def keep_result() -> None:
        # asyncio.run takes the repr of its task's result, which is slow for a whole transcript.
        results.append(await work)

    if _is_loop_running():
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, keep_result()).result()
    else:
        asyncio.run(keep_result())
    return results[0]


def _is_loop_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def blocking_twin(function: Callable[_P, Coroutine[Any, Any, _T]]) -> Callable[_P, _T]:
    """The plain counterpart of a function whose name ends in `_async`."""

    @wraps(function)
    def wait_for(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        return run_blocking(function(*arguments, **keywords))

    wait_for.__name__ = wait_for.__qualname__ = function.__name__.removesuffix("_async")
    return wait_for
