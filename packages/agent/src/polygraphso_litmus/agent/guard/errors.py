"""Refusals by the kernel, which the guard learns of only from the server's error message."""

import re
from collections.abc import Container, Iterator
from typing import Any

from polygraphso_litmus.agent.guard.folders import Folders
from polygraphso_litmus.agent.guard.refusals import Refusal
from polygraphso_litmus.core.jsontext import strings_in

_MAX_READ = 4000
_MAX_PATHS = 3
_CANNOT_WRITE = re.compile(r"(?i)\bEROFS\b|read-only file system|readonly database")
_CANNOT_READ = re.compile(r"(?i)\b(?:EACCES|ENOENT)\b|permission denied|no such file")
_PATH = re.compile(r"""(?<=['"])/[^'"\n]+(?=['"])|(?<![\w'":/])/[^\s'",:;)]+""")
_LOOPBACK_PORT = re.compile(r"""(?:localhost|127\.0\.0\.1|::1)\W{1,6}(?:port\W)?(\d{2,5})\b""")
_NOT_CONNECTED = re.compile(r"(?i)ECONNREFUSED|connection refused|connect call failed")


def refusals_behind(
    error: str, sent: Any, folders: Folders, open_ports: Container[int]
) -> Iterator[Refusal]:
    """`sent` is the call's arguments, which may name what the error does not."""
    error = error[:_MAX_READ]
    is_write = bool(_CANNOT_WRITE.search(error))
    if is_write or _CANNOT_READ.search(error):
        given = (text for _, text in strings_in(sent) if text.startswith("/"))
        for path in list(dict.fromkeys(_PATH.findall(error) or given))[:_MAX_PATHS]:
            if path.isprintable() and (refusal := folders.explain(path, writing=is_write)):
                yield refusal
    port = _LOOPBACK_PORT.search(error) if _NOT_CONNECTED.search(error) else None
    if port and int(port[1]) not in open_ports:
        place = f"localhost:{port[1]}"
        reason = "The server has a loopback of its own."
        yield Refusal("host", place, reason, ["--allow-host", place])
