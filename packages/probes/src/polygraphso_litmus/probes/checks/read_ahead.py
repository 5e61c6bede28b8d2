"""Reading answers while the server works on the next, so that the checks find them in caches."""

from collections.abc import Sequence

from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks.provenance import worth_reading
from polygraphso_litmus.probes.checks.run import texts_of
from polygraphso_litmus.probes.knowledge.decoding import decodings
from polygraphso_litmus.probes.text.scan import Context, scan_text

MAX_TEXTS = 1000  # More would push the first ones out of the caches.
MAX_CHARACTERS = 16_000  # At a time, since the event loop waits.


class ReadAhead:
    """It decides nothing, and keeps no result."""

    def __init__(self, payloads: Sequence[str]) -> None:
        self._payloads = payloads
        self._seen: set[str] = set()

    def __call__(self, exchange: Exchange) -> None:
        room = MAX_CHARACTERS
        for text in texts_of(exchange.body) if len(self._seen) < MAX_TEXTS else ():
            if len(text) <= room and text not in self._seen:
                room -= len(text)
                self._seen.add(text)
                scan_text(worth_reading(text, self._payloads), Context("output"))
                list(decodings(text))
