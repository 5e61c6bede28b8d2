"""Running work beside the event loop in a way that can be given up on."""

import asyncio
import socket
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

_T = TypeVar("_T")


async def detached(work: Callable[[], _T]) -> _T:
    """Like asyncio.to_thread, except that abandoned work does not keep the program from exiting."""
    result: Future[_T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)


async def on_own_loop(work: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
    """Run a coroutine in a thread, so that it and the caller's loop never hold each other up."""

    def run() -> _T:
        with asyncio.Runner(loop_factory=_Loop) as runner:
            return runner.run(work())

    return await detached(run)


class _Loop(asyncio.SelectorEventLoop):
    """The usual loop waits, on closing, for a name lookup that a dead network never answers."""

    async def getaddrinfo(self, *address: Any, **hints: Any) -> Any:
        return await detached(lambda: socket.getaddrinfo(*address, **hints))
