"""The headers that a caller gives for a remote target. An error never quotes a value."""

import re
from collections.abc import Mapping, Sequence

from polygraphso_litmus.core.errors import UsageError

HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_VALUE = re.compile(r"[\t -~]*")
_FRAMING = ("content-length", "transfer-encoding", "connection")


def parse_headers(bearer: str | None, lines: Sequence[str]) -> dict[str, str]:
    """Headers from a token and `Name: value` lines, by lower-case name. The last line wins."""
    headers = {}
    if token := re.sub(r"(?i)^bearer +", "", (bearer or "").strip()):
        headers["authorization"] = f"Bearer {token}"
    for position, line in enumerate(lines, 1):
        name, colon, value = line.partition(":")
        if not colon or not HEADER_NAME.fullmatch(name.strip()):
            raise UsageError(
                f"Header number {position} is malformed.", 'Write it as "Name: value".'
            )
        headers[name.strip().lower()] = value
    return checked_headers(headers)


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers by lower-case name. Raises UsageError for one that cannot be sent."""
    checked = {name.lower(): value.strip() for name, value in headers.items()}
    for name, value in checked.items():
        if not HEADER_NAME.fullmatch(name):
            raise UsageError("A header's name is malformed.", "Use letters, digits and dashes.")
        if name in _FRAMING:
            raise UsageError(f"The {name} header cannot be set.", "Leave it out.")
        if not _VALUE.fullmatch(value):
            raise UsageError(
                f"The {name} header holds a line break or another character that HTTP forbids.",
                "Copy the token or value again.",
            )
    return checked
