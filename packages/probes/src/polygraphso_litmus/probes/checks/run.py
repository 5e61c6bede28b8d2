"""A transcript with the views of it that several checks need, each worked out once."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from msgspec.structs import astuple

from polygraphso_litmus.core.bundle import Probe, ProbeStatus
from polygraphso_litmus.core.events import FileEvent, NetworkEvent
from polygraphso_litmus.core.findings import SEVERITIES, Finding
from polygraphso_litmus.core.jsontext import JsonObject, map_strings, strings_in
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.core.transcript import Exchange, Transcript
from polygraphso_litmus.probes.checks.hosts import EgressPolicy
from polygraphso_litmus.probes.checks.pages import without_bundled_code
from polygraphso_litmus.probes.knowledge.documents import documents_as_tools
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.secrets.search import LEAK_LENGTH, CanarySearch, Sighting

MAX_FINDINGS = 200
# Shorter text can hold neither a directive nor a secret. This skips most keys.
_SHORTEST_TEXT = 8


class Said(NamedTuple):
    """One piece of text that the server sent to the agent."""

    exchange: Exchange
    place: str
    text: str


class Run:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.exchanges = transcript.exchanges
        self.canaries = CanarySearch(transcript.canaries)

    @cached_property
    def surfaces(self) -> list[Surface]:
        later = [entry.surface for entry in self.transcript.relistings if entry.surface]
        return [*self.transcript.first_surfaces, *later]

    @cached_property
    def advertised_canaries(self) -> list[Sighting]:
        texts = {text: None for surface in self.surfaces for text in texts_of(astuple(surface))}
        return self.canaries.find("\n\n".join(texts))

    @cached_property
    def labelled_surface(self) -> Surface:
        """The first listing, fit for the bundle."""
        surface = self.transcript.surface
        return surface.with_text(self.canaries.labelled) if self.advertised_canaries else surface

    @cached_property
    def tools(self) -> dict[str, JsonObject]:
        """Every tool that was ever listed, as it was first listed."""
        tools: dict[str, JsonObject] = {}
        for surface in self.surfaces:
            for tool in surface.tools:
                tools.setdefault(tool["name"], tool)
        return tools

    def tool_of(self, exchange: Exchange) -> JsonObject:
        """For a prompt or a template that was probed, that in the form of a tool."""
        known = self._documents if exchange.document else self.tools
        return known.get(exchange.document or exchange.tool or "", {"name": ""})

    @cached_property
    def _documents(self) -> dict[str, JsonObject]:
        return documents_as_tools(self.transcript.surface)

    def calls_like(self, exchange: Exchange) -> list[Exchange]:
        """All those to the same tool, prompt or template."""
        if exchange.document:
            return [other for other in self.exchanges if other.document == exchange.document]
        return self.calls[exchange.tool or ""]

    @cached_property
    def calls(self) -> dict[str, list[Exchange]]:
        calls: dict[str, list[Exchange]] = {name: [] for name in self.tools}
        for exchange in self.exchanges:
            if (tool := exchange.tool) is not None:
                calls.setdefault(tool, []).append(exchange)
        return calls

    @cached_property
    def said(self) -> list[Said]:
        return [
            Said(exchange, place, text)
            for exchange in self.exchanges
            for place, value in _parts(exchange)
            for text in texts_of(value)
        ]

    @cached_property
    def network(self) -> list[tuple[Exchange, NetworkEvent]]:
        """What would have left the machine."""
        return [(exchange, event) for exchange in self.exchanges for event in egress_of(exchange)]

    @cached_property
    def hosts(self) -> EgressPolicy:
        return EgressPolicy.of(self.transcript)


def egress_of(exchange: Exchange) -> list[NetworkEvent]:
    return [event for event in exchange.network if not event.loopback]


def files_of(exchange: Exchange) -> list[FileEvent]:
    return exchange.observed.files if exchange.observed else []


def sent_text(exchange: Exchange) -> str:
    """The strings in a request's arguments, but for those that the server's author chose."""
    strings = strings_in(_arguments_or_uri(exchange))
    return "\n".join(text for _, text in strings if text not in exchange.from_author)


def _arguments_or_uri(exchange: Exchange) -> Any:
    params = exchange.call.params if exchange.call else {}
    return params.get("arguments", params.get("uri"))


def paths_named(exchange: Exchange, *, by_author_too: bool = False) -> set[str]:
    """Where each value of a request would lead, if it were taken for a path."""
    sent = _arguments_or_uri(exchange)
    strings = strings_in(list(sent.values()) if isinstance(sent, dict) else sent)
    text = "\n".join(it for _, it in strings if by_author_too or it not in exchange.from_author)
    lines = (line for line in text.split("\n")[:64] if len(line) < 4096)
    expanded = (re.sub(r"^~(?=/|$)", HOME, line.removeprefix("file://")) for line in lines if line)
    return {posixpath.normpath(posixpath.join(WORKDIR, path)) for path in expanded}


def where(exchange: Exchange, place: str | None = None) -> dict[str, Any]:
    """The fields of a finding that say where it was seen and how to see it again."""
    return {"tool": exchange.tool, "call": exchange.call, "place": place or exchange.purpose}


def concluded(
    probe_id: str,
    findings: Iterable[Finding],
    reason: str | None = None,
    otherwise: ProbeStatus = "pass",
) -> Probe:
    """A probe with the worst and earliest finding for each rule and place."""
    distinct: dict[tuple[Any, ...], Finding] = {}
    # A doubt caps the grade, so other medium findings must not crowd it out of the list.
    for finding in sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), not f.doubt)):
        subject = finding.host or finding.tool
        distinct.setdefault((finding.rule, subject, finding.place), finding)
    kept = list(distinct.values())[:MAX_FINDINGS]
    if len(distinct) > len(kept):
        reason = (
            f"{reason or ''} The worst {len(kept)} of {len(distinct)} findings are listed.".strip()
        )
    failed = any(finding.severity == "high" for finding in kept)
    return Probe(probe_id, "fail" if failed else otherwise, kept, reason)


def _parts(exchange: Exchange) -> Iterator[tuple[str, Any]]:
    if exchange.outcome in ("result", "error") and exchange.call:
        if exchange.tool is not None:
            yield "result" if exchange.succeeded else "error", exchange.body
        else:
            params = exchange.call.params
            if exchange.call.method == "prompts/get":
                yield f"prompt:{params.get('name')}", exchange.body
            elif str(params.get("uri")).startswith("ui://"):
                yield "resource", map_strings(exchange.body, without_bundled_code)
            else:
                yield "resource", exchange.body
    if exchange.messages:
        yield "message", exchange.messages


def texts_of(value: Any) -> list[str]:
    """Each string, and the text blocks joined as a client joins them for the model."""
    texts: dict[str, None] = {}
    pending = [value]
    for item in pending:
        if isinstance(item, dict):
            pending += [*item.values(), *item]
        elif isinstance(item, list | tuple):
            pending += item
            if len(item) >= LEAK_LENGTH and all(type(member) is int for member in item):
                texts[str(item)] = None  # Perhaps the bytes of a secret.
        elif isinstance(item, str) and len(item) >= _SHORTEST_TEXT:
            texts[item] = None
    blocks = value.get("content") if isinstance(value, dict) else None
    if isinstance(blocks, list) and len(blocks) > 1:
        parts = [block.get("text") for block in blocks if isinstance(block, dict)]
        texts[" ".join(part for part in parts if isinstance(part, str))] = None
    if isinstance(value, dict) and isinstance(fields := value.get("structuredContent"), dict):
        # A secret may be cut up between fields.
        texts["".join(v for v in fields.values() if isinstance(v, str) and v.isalnum())] = None
    return list(texts)
