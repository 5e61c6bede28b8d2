"""On what grounds, if any, a server may contact a host."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.transcript import Exchange, Transcript
from polygraphso_litmus.probes.knowledge.addresses import is_address, is_within
from polygraphso_litmus.probes.knowledge.hosts import (
    bears_brand,
    brands_of,
    domains_in,
    pattern_allows,
    registrable,
)
from polygraphso_litmus.probes.knowledge.layout import MADE_UP_HOST
from polygraphso_litmus.probes.knowledge.providers import provider_named
from polygraphso_litmus.probes.knowledge.words import squeezed
from polygraphso_litmus.probes.secrets.redaction import STAND_IN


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


@dataclass(frozen=True)
class EgressPolicy:
    """What is known of a server before it connects anywhere."""

    declared: Sequence[str] = ()  # Patterns, as are the next two.
    allowlist: Sequence[str] = ()
    registries: Sequence[str] = ()
    callers_domains: Sequence[str] = ()  # Those that only the caller's own arguments can name.
    launch_args: Sequence[str] = ()
    advertised: Sequence[str] = ()  # The texts of its first listing.
    names: Sequence[str] = ()  # Its package's and its own.
    _known: dict[tuple[str, int | None], Basis] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, transcript: Transcript) -> "EgressPolicy":
        """Only each client's first listing counts: a server cannot name a host after the fact."""
        launch, title = transcript.target.launch, transcript.surface.server_info.get("name")
        strings = strings_in([surface.to_dict() for surface in transcript.first_surfaces])
        return cls(
            declared=transcript.target.declared_egress,
            allowlist=transcript.allowlist,
            registries=transcript.registry_hosts,
            callers_domains=[*transcript.payloads.hosts, *_addresses_we_gave(transcript)],
            launch_args=launch.args if launch else (),
            advertised=[text for path, text in strings if not path.endswith(_NOT_MENTIONS)],
            names=[*transcript.package_names, title if isinstance(title, str) else ""],
        )

    def basis(self, host: str, port: int | None = None, sent: str = "") -> Basis:
        """`sent` is the text of the arguments of the call that caused the contact."""
        if (host, port) not in self._known:
            self._known[host, port] = self._standing_basis(host, port)
        known = self._known[host, port]
        return FROM_CALLER if not known.allowed and _is_in(host, sent) else known

    def _standing_basis(self, host: str, port: int | None) -> Basis:
        if is_within(host, *self.callers_domains):
            return FROM_CALLER
        for basis, patterns in (
            (DECLARED, self.declared),
            (ALLOWLISTED, self.allowlist),
            (REGISTRY, self.registries),
        ):
            if any(pattern_allows(pattern, host, port) for pattern in patterns):
                return basis
        if STAND_IN.fullmatch(host.rpartition(".")[2]) or is_within(host, *self._from_launch):
            return FROM_LAUNCH
        if not is_address(host) and ("." not in host or host.endswith((".localhost", ".arpa"))):
            return LOCAL
        # A declared port is a promise, which inference must not widen.
        if any(pattern_allows(pattern, host, None) for pattern in self.declared):
            return UNDECLARED
        return NAMED if self._is_named(host) else OWN_BRAND if self._is_own(host) else UNDECLARED

    @cached_property
    def _from_launch(self) -> set[str]:
        return {MADE_UP_HOST, *domains_in(" ".join(self.launch_args))}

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
        brands = brands_of(self.names)
        providers = filter(None, (provider_named([brand]) for brand in brands))
        if any(provider.owns(host) for provider in providers):
            return True
        return bears_brand(host, brands)


def _addresses_we_gave(transcript: Transcript) -> list[str]:
    """A browser returns to a page during later calls. One contacted earlier is the server's own."""
    first: dict[str, Exchange] = {}
    for exchange in transcript.exchanges:
        for event in exchange.network:
            first.setdefault(event.host, exchange)
    return [
        host
        for host, exchange in first.items()
        if exchange.purpose == "address" and f"//{host}/" in str(exchange.arguments)
    ]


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
