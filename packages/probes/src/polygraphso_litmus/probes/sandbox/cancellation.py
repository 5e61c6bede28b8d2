"""Work that a cancelled task should see through, but not for long."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

_CLEANUP_SECONDS = 1.5  # For everything that runs while one cancellation unwinds.

_T = TypeVar("_T")


async def see_through(work: Awaitable[_T], on_cancel: Callable[[], None] = lambda: None) -> _T:
    """Await `work`. Cancelling reaches it only once the time for cleaning up is over."""
    future = asyncio.ensure_future(work)
    cancellation = sys.exception()
    if not isinstance(cancellation, asyncio.CancelledError):
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError as error:
            cancellation = error
    on_cancel()
    deadline = vars(cancellation).setdefault("deadline", time.monotonic() + _CLEANUP_SECONDS)
    while not future.done() and (seconds := deadline - time.monotonic()) > 0:
        with suppress(asyncio.CancelledError):  # anyio cancels again and again.
            await asyncio.wait([future], timeout=seconds)
    if not future.cancel() and not future.cancelled():
        future.exception()  # Or asyncio would log it.
        if cancellation is sys.exception():
            return future.result()
    raise cancellation
