"""Finding the credentials in a remote target's URL and headers, to keep them out of sight."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from urllib.parse import unquote, unquote_plus

from polygraphso_litmus.probes.knowledge.credentials import looks_random, may_hold_secret

STAND_IN = "REDACTED"

# It matches any text, so that even a malformed URL can be shown. The user part runs to the last
# `@`, because people leave `@`, `/` and `#` in passwords unescaped.
_URL = re.compile(
    r"(?P<scheme>\w+://)?(?:(?P<user>[^/?#:\[]*:(?!\d*[/?#]).*|[^/?#]*)@)?"
    r"(?P<host>[^/?#]*)(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?.*",
    re.DOTALL,
)
_PLAIN_HEADERS = ("accept", "content-", "user-agent", "origin", "referer", "host", "mcp-")
# A shorter value turns up by chance, and blanking it everywhere would maim the evidence.
_SHORTEST_SECRET = 4
_SHORTEST_UNNAMED_SECRET = 12


def public_url(url: str) -> str:
    """The URL as it may be printed and stored: no user part, no fragment, and no tokens."""
    parts = _parts(url)
    segments = [STAND_IN if looks_random(step) else step for step in parts["path"].split("/")]
    pairs = [
        pair.removesuffix(secret) + STAND_IN if (secret := _secret_in(pair)) else pair
        for pair in parts["query"].split("&")
    ]
    query = f"?{'&'.join(pairs)}" if parts["query"] else ""
    return f"{parts['scheme']}{parts['host']}{'/'.join(segments)}{query}"


def split_user(url: str) -> tuple[str, dict[str, str]]:
    """The URL without its user part, and the header that stands for that part."""
    parts = _parts(url)
    bare = parts["scheme"] + parts["host"] + parts["path"]
    bare += f"?{parts['query']}" if parts["query"] else ""
    if not parts["user"]:
        return bare, {}
    user, _, password = parts["user"].partition(":")
    pair = f"{unquote(user)}:{unquote(password)}".encode(errors="replace")
    return bare, {"authorization": f"Basic {b64encode(pair).decode()}"}


def secrets_of(url: str, headers: Mapping[str, str]) -> list[str]:
    found = {*_url_secrets(url), *_header_secrets(headers), *_header_secrets(split_user(url)[1])}
    return sorted(secret for secret in found if len(secret) >= _SHORTEST_SECRET)


def _url_secrets(url: str) -> Iterator[str]:
    parts = _parts(url)
    user, _, password = parts["user"].partition(":")
    written = [
        password or user,
        user if looks_random(user) else "",
        *filter(looks_random, parts["path"].split("/")),
        *map(_secret_in, parts["query"].split("&")),
    ]
    for secret in written:
        yield from (secret, unquote(secret), unquote_plus(secret))


def _header_secrets(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if name.lower() == "cookie":
            yield from (pair.partition("=")[2].strip() for pair in value.split(";"))
        elif name.lower().endswith("authorization") or value.lower().startswith("bearer "):
            yield value.split(" ", 1)[-1].strip()
        elif may_hold_secret(name) or (
            len(value) >= _SHORTEST_UNNAMED_SECRET and not name.lower().startswith(_PLAIN_HEADERS)
        ):
            yield value


def _secret_in(pair: str) -> str:
    """The value of a query's `name=value`, or a lone value, if it is a secret."""
    name, equals, value = pair.partition("=")
    if looks_random(name):
        return pair
    return value if equals and (may_hold_secret(unquote(name)) or looks_random(value)) else ""


def _parts(url: str) -> dict[str, str]:
    parts = _URL.fullmatch(url.strip())
    assert parts
    return parts.groupdict("")
