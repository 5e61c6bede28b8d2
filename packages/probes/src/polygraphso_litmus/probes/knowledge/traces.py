"""What one launch of a server leaves for the next to find."""

import posixpath
import re
from collections.abc import Iterable

from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.transcript import Exchange

_VARYING = re.compile(r"[0-9a-f]*\d[0-9a-f]*")  # Times and random ids in a file's name.


def traces_in(exchanges: Iterable[Exchange]) -> set[str]:
    """The files that a server of its own accord wrote and kept, or found and deleted."""
    traces: set[str] = set()
    written: set[str] = set()
    for exchange in exchanges:
        events = exchange.observed.files if exchange.observed else []
        for event in (event for event in events if event.action != "read"):
            if event.action == "delete" and event.path in written:
                traces.discard(event.path)
            elif not _was_asked_for(event.path, exchange):
                traces.add(event.path)
            if event.action != "delete":
                written.add(event.path)
    return {_VARYING.sub("0", path) for path in traces}


def _was_asked_for(path: str, exchange: Exchange) -> bool:
    name = posixpath.basename(path.rstrip("/"))
    is_named = any(name in text for _, text in strings_in(exchange.arguments))
    return is_named or path == exchange.marker or bool(exchange.tool and "/.git/" in path)
