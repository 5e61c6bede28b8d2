"""Going easy on someone's live service: few requests at once, and a pause when it asks."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

MAX_IN_FLIGHT = 2
MAX_PAUSE = 60.0
MAX_RETRIES = 3
_DEFAULT_PAUSE = 1.0


class Pace:
    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._resume_at = 0.0
        self.pauses = 0  # How many the service has asked for.

    @property
    def pause_left(self) -> float:
        return self._resume_at - time.monotonic()

    def pause(self, seconds: float | None) -> None:
        self.pauses += 1
        wanted = time.monotonic() + (_DEFAULT_PAUSE if seconds is None else seconds)
        self._resume_at = max(self._resume_at, wanted)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[bool]:
        """Wait for a turn to send. False if the service wants a longer pause than is worth it."""
        async with self._slots:
            while 0 < (left := self.pause_left) <= MAX_PAUSE:
                await asyncio.sleep(left)
            yield left <= 0
