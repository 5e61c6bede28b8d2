"""Cutting a stream into lines without ever holding an oversized one."""

from collections.abc import Iterator

from polygraphso_litmus.probes.wire.messages import MAX_MESSAGE_BYTES


class LineSplitter:
    def __init__(self, limit: int = MAX_MESSAGE_BYTES) -> None:
        self._limit = limit
        self._held = bytearray()
        self._skipping = False

    def feed(self, chunk: bytes) -> Iterator[bytes | None]:
        """The lines that this chunk ends. None stands for one that has just grown too long."""
        start = 0
        while start < len(chunk):
            end = chunk.find(b"\n", start)
            if not self._skipping:
                self._held += chunk[start:] if end < 0 else chunk[start:end]
                if len(self._held) > self._limit:
                    self._held.clear()
                    self._skipping = True
                    yield None
            if end < 0:
                return
            if not self._skipping:
                yield self.take_rest()
            self._skipping = False
            start = end + 1

    def take_rest(self) -> bytes:
        """What has come since the last newline."""
        line = bytes(self._held)
        self._held.clear()
        return line
