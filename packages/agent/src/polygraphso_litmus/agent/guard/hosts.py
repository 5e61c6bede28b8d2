"""Which hosts a guarded server may reach now. Pure: nothing here resolves or dials."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.probes.knowledge.addresses import Address, is_private, is_public
from polygraphso_litmus.probes.knowledge.hosts import URL, host_of, pattern_allows
from polygraphso_litmus.probes.secrets.redaction import STAND_IN

MAX_PLACES = 200  # For one call, its redirects included.

_WEB_PORTS = (80, 443)
_LOCAL_DOMAINS = ("internal", "local", "localdomain", "lan", "corp", "home", "intranet", "arpa")
_HOST_NAME = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|[0-9a-f:.]+")

Place = tuple[str, int]


class Admission(NamedTuple):
    granted: bool  # By the user, so it may be a private address.
    permanent: bool  # At any time, as opposed to during a call that names it.
    calls: Sequence[str]  # Those that named it.


class HostPolicy:
    def __init__(
        self, approved: Iterable[str], granted: Sequence[str], env: Mapping[str, str]
    ) -> None:
        self._approved = [filled for it in approved if (filled := with_variables(it, env))]
        self._granted = granted
        self._named: dict[str, set[Place]] = {}
        self.on_call_end: Callable[[], None] = lambda: None

    def admit(self, host: str, port: int | None) -> Admission | None:
        """A lookup has no port."""
        if not is_host_name(host):
            return None
        granted = any(pattern_allows(pattern, host, port) for pattern in self._granted)
        permanent = granted or any(pattern_allows(it, host, port) for it in self._approved)
        calls = [
            call
            for call, places in self._named.items()
            if any(host == name and port in (None, number) for name, number in places)
        ]
        return Admission(granted, permanent, calls) if permanent or calls else None

    def permanent_hosts(self) -> list[str]:
        """A name for each pattern that is allowed at all times."""
        return [host_of(pattern) for pattern in (*self._approved, *self._granted)]

    def begin_call(self, call: str, arguments: Any) -> None:
        """For a tool that fetches URLs: those in its arguments are open until `end_call`."""
        self._named[call] = set()
        for path, text in strings_in(arguments):
            is_key = path.endswith(text)
            bare = [] if is_key or " " in text or not host_of(text) else [f"https://{text}"]
            for url in URL.findall(text) or bare:
                self.follow([call], url)

    def follow(self, calls: Sequence[str], url: str) -> None:
        """Open a URL's host to these calls, as far as they still run."""
        for call in calls:
            if len(places := self._named.get(call, set())) < MAX_PLACES:
                places.update(_places_of(url))

    def end_call(self, call: str) -> None:
        if self._named.pop(call, None):
            self.on_call_end()


def may_dial(address: Address, host: str, *, granted: bool) -> bool:
    """A link-local address leads to a cloud's credentials, so no grant of a name reaches one."""
    if is_public(address):
        return True
    with suppress(ValueError):
        if ip_address(host) == address:
            return granted
    return granted and not (getattr(address, "ipv4_mapped", None) or address).is_link_local


def is_local_name(host: str) -> bool:
    """Whether only a private network's name server could know it."""
    return "." not in host or host.rpartition(".")[2] in _LOCAL_DOMAINS or is_private(host)


def is_host_name(host: str) -> bool:
    return len(host) <= 253 and bool(_HOST_NAME.fullmatch(host))


def with_variables(pattern: str, env: Mapping[str, str]) -> str:
    """The pattern with the host that a variable holds now, or "" if it holds none."""
    if not (variable := STAND_IN.search(pattern)):
        return pattern
    values = {name.lower(): value for name, value in env.items()}
    host = host_of(values.get(variable[1].lower(), ""))
    return pattern.replace(variable[0], host) if host else ""


def _places_of(url: str) -> list[Place]:
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").rstrip(".").encode("idna").decode(), parts.port
    except ValueError:
        return []
    return [(host, number) for number in ([port] if port else _WEB_PORTS)] if host else []
