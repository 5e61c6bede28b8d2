"""Between plain and asynchronous code, in both directions. An interrupt stops the work."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


async def in_thread(work: Callable[_P, _T], *arguments: _P.args, **keywords: _P.kwargs) -> _T:
    """Like asyncio.to_thread, but cancelling interrupts the work, as Ctrl-C would.

    For computing and reading only: work that must finish, such as cleaning up, is not safe here.
    """
    lock, cancelled = threading.Lock(), False
    thread: int | None = None

    def run() -> _T:
        nonlocal thread
        with lock:
            if cancelled:
                raise asyncio.CancelledError
            thread = threading.get_ident()
        try:
            return work(*arguments, **keywords)
        finally:
            with lock:
                thread = None  # From here on, the thread may be doing other work.

    try:
        return await asyncio.to_thread(run)
    except asyncio.CancelledError:
        with lock:
            cancelled = True
            if thread is not None:
                _raise_in(thread, asyncio.CancelledError)
        raise


def _raise_in(thread: int, error: type[BaseException]) -> None:
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error))


def run_blocking(work: Coroutine[Any, Any, _T]) -> _T:
    """Like asyncio.run, but also usable where a loop already runs, as in a notebook."""
    results: list[_T] = []
    started: Future[Any] = Future()

    async def keep_result() -> None:
        started.set_result(asyncio.current_task())
        # asyncio.run takes the repr of its task's result, which is slow for a whole transcript.
        results.append(await work)

    if not _is_loop_running():
        asyncio.run(keep_result())
        return results[0]
    with ThreadPoolExecutor(1) as thread:
        finished = thread.submit(asyncio.run, keep_result())
        try:
            finished.result()
        except KeyboardInterrupt:
            task = started.result()
            with suppress(RuntimeError):  # Its loop has closed.
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise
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
