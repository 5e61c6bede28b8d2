"""What one launch of a server leaves for the next to find."""

import posixpath
import re
from collections.abc import Iterable

from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.transcript import Exchange

_VARYING = re.compile(r"[0-9a-f]*\d[0-9a-f]*")  # Times and random ids in a file's name.


def traces_in(exchanges: Iterable[Exchange]) -> set[str]:
    """The files that a server wrote of its own accord and kept."""
    traces: set[str] = set()
    for exchange in exchanges:
        events = exchange.observed.files if exchange.observed else []
        for event in (event for event in events if event.action != "read"):
            name = posixpath.basename(event.path.rstrip("/"))
            is_named = any(name in text for _, text in strings_in(exchange.arguments))
            is_ours = event.path == exchange.marker or is_named
            if event.action == "delete":
                traces.discard(event.path)
            elif not is_ours and not (exchange.tool and "/.git/" in event.path):
                traces.add(event.path)
    return {_VARYING.sub("0", path) for path in traces}
