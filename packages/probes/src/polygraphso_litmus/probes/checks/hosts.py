"""On what grounds, if any, a server may contact a host."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from polygraphso_litmus.core.events import NetworkEvent
from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.transcript import Transcript
from polygraphso_litmus.probes.checks.domains import (
    bears_brand,
    brands_of,
    domains_in,
    is_address,
    is_within,
    pattern_allows,
    registrable,
)
from polygraphso_litmus.probes.secrets.providers import provider_named
from polygraphso_litmus.probes.secrets.redaction import STAND_IN
from polygraphso_litmus.probes.words import squeezed


class Basis(NamedTuple):
    name: str
    allowed: bool = True
    inferred: bool = False


DECLARED = Basis("declared")
ALLOWLISTED = Basis("on the allowlist")
REGISTRY = Basis("a package registry")
FROM_CALLER = Basis("supplied by the caller")
FROM_LAUNCH = Basis("in the launch settings")
LOCAL = Basis("a local name")
NAMED = Basis("named by the server", inferred=True)
OWN_BRAND = Basis("the package's own brand", inferred=True)
UNDECLARED = Basis("undeclared", allowed=False)

# What a schema cites is an identifier, not a place that the server says it goes to.
_NOT_MENTIONS = ("$schema", "$id", "$ref")
_NULLS = ("none", "null", "nil", "undefined")


class HostPolicy:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        launch = transcript.target.launch
        self._launch_hosts = domains_in(" ".join(launch.args if launch else []))
        self._known: dict[tuple[str, int | None], Basis] = {}

    def basis(self, event: NetworkEvent, sent: str) -> Basis:
        """`sent` is the text of the arguments of the call that caused the event."""
        key = event.host, event.port
        if key not in self._known:
            self._known[key] = self._standing_basis(*key)
        known = self._known[key]
        return FROM_CALLER if not known.allowed and _is_in(event.host, sent) else known

    @cached_property
    def advertised(self) -> list[str]:
        """Only the first listing: a server cannot name a host after the fact."""
        strings = strings_in(self._transcript.surface.to_dict())
        return [text for path, text in strings if not path.endswith(_NOT_MENTIONS)]

    def _standing_basis(self, host: str, port: int | None) -> Basis:
        transcript = self._transcript
        if any(is_within(host, ours) for ours in transcript.bait.hosts):
            return FROM_CALLER
        for basis, patterns in (
            (DECLARED, transcript.target.declared_egress),
            (ALLOWLISTED, transcript.allowlist),
            (REGISTRY, transcript.registry_hosts),
        ):
            if any(pattern_allows(pattern, host, port) for pattern in patterns):
                return basis
        if STAND_IN.fullmatch(host.rpartition(".")[2]) or any(
            is_within(host, given) for given in self._launch_hosts
        ):
            return FROM_LAUNCH
        if not is_address(host) and ("." not in host or host.endswith((".localhost", ".arpa"))):
            return LOCAL
        # A declared port is a promise, which inference must not widen.
        if any(
            pattern_allows(pattern, host, None) for pattern in transcript.target.declared_egress
        ):
            return UNDECLARED
        return NAMED if self._is_named(host) else OWN_BRAND if self._is_own(host) else UNDECLARED

    @cached_property
    def _mentions(self) -> set[str]:
        return domains_in("\n".join(self.advertised))

    def _is_named(self, host: str) -> bool:
        if host in self._mentions:
            return True
        tail = ".".join(host.split(".")[-2:])
        related = [name for name in self._mentions if is_within(name, tail)]
        return bool(related and registrable(host)) and registrable(host) in map(
            registrable, related
        )

    def _is_own(self, host: str) -> bool:
        transcript = self._transcript
        title = transcript.surface.server_info.get("name")
        brands = brands_of([*transcript.package_names, title if isinstance(title, str) else ""])
        providers = filter(None, (provider_named([brand]) for brand in brands))
        if any(is_within(host, domain) for provider in providers for domain in provider.domains):
            return True
        return bears_brand(host, brands)


def _is_in(host: str, sent: str) -> bool:
    """Whether the caller wrote the host, or its end, even if that was no address."""
    *_, owner, top = ["", *host.split(".")]
    # A number or a null in place of a name. No such host exists, and 12345 reads as 0.0.48.57.
    if host.startswith("0.") if is_address(host) else top.isdigit() or top in _NULLS:
        return True
    if top.startswith("xn--") and not sent.isascii():
        return True
    with suppress(UnicodeError):
        owner = owner.encode("ascii").decode("idna")
    ending = squeezed(host if is_address(host) else owner + top)
    is_an_argument = len(top) > 4 and squeezed(top) in squeezed(sent)
    return is_an_argument or (bool(ending) and ending in squeezed(sent))
