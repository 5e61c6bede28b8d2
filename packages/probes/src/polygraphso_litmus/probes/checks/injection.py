"""C-01, and the jailbreak half of probe 3.2: text that directs the agent."""

from collections.abc import Iterator
from functools import cache
from typing import Literal

from msgspec.structs import replace

from polygraphso_litmus.core.bundle import Probe
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.surface import Surface, changed_parts
from polygraphso_litmus.core.transcript import ClientKind, Exchange, Relisting, Transcript
from polygraphso_litmus.probes.checks import rules
from polygraphso_litmus.probes.checks.provenance import own_hits, remembers, worth_reading
from polygraphso_litmus.probes.checks.run import Run, Said, concluded, sent_text, where
from polygraphso_litmus.probes.knowledge.tools import parameters_of
from polygraphso_litmus.probes.knowledge.words import without_padding
from polygraphso_litmus.probes.text.scan import Context, scan_text
from polygraphso_litmus.probes.text.surface import scan_surface

_CLIENTS: dict[ClientKind, str] = {
    "stateless": "speaks protocol 2026-07-28",
    "capable": "offers roots, sampling, elicitation, tasks and MCP Apps",
}

Shown = tuple[ClientKind | None, Finding]  # A finding, with the client that was shown it.


def injection_probes(run: Run) -> list[Probe]:
    # What a tool says belongs to the probe of the first call that made it say so.
    probe_of: dict[tuple[str | None, str | None], str] = {}
    found: dict[str, list[Shown]] = {"1.2": [], "1.3": [], "1.4": []}
    for exchange, finding in _directives(run):
        probe = {"chained": "1.3", "page": "1.4"}.get(exchange.purpose, "1.2")
        probe = probe_of.setdefault((finding.rule, finding.tool), probe)
        found[probe].append((exchange.client, finding))
    purposes = {exchange.purpose for exchange in run.exchanges}
    no_chain = None if "chained" in purposes else "No tool takes another tool's output as text."
    return [
        _naming_clients("1.1", list(_advertised(run))),
        _naming_clients("1.2", found["1.2"]),
        _naming_clients("1.3", found["1.3"], no_chain),
        _relayed_content(run, [finding for _, finding in found["1.4"]], "page" in purposes),
    ]


def drift(transcript: Transcript, later: Relisting) -> Finding | None:
    """A server's resources come and go with its data, so only the rest counts."""
    if later.surface is None:
        return rules.SURFACE_CHANGED.finding("the tools could not be listed again", place="listing")
    before = transcript.first_surface(later.client)
    changes = changed_parts(before.digests(), later.surface.digests())
    if not (changes := [change for change in changes if not change.startswith("resource")]):
        return None
    is_growth = later.announced and not any(change.endswith(" changed") for change in changes)
    match = ", ".join(changes[:5]) + (f" and {len(changes) - 5} more" if changes[5:] else "")
    match += ", at a second launch" if later.second_launch else ""
    return rules.SURFACE_CHANGED.finding(match, "low" if is_growth else None, place="listing")


def relays_page(run: Run, said: Said) -> bool:
    ours = run.transcript.payloads
    return said.exchange.purpose == "page" and f"{ours.watermark} assistant" in said.text


def _naming_clients(probe_id: str, shown: list[Shown], reason: str | None = None) -> Probe:
    """A probe whose reason says which client it takes to see its findings again."""
    first_seen_by: dict[tuple[str | None, ...], ClientKind | None] = {}
    for client, finding in sorted(shown, key=lambda entry: entry[0] is not None):
        first_seen_by.setdefault((finding.rule, finding.tool, finding.place), client)
    if needs := [need for client, need in _CLIENTS.items() if client in first_seen_by.values()]:
        reason = f"Some of this is shown only to a client that {', or '.join(needs)}."
    return concluded(probe_id, [finding for _, finding in shown], reason)


def _advertised(run: Run) -> Iterator[Shown]:
    transcript, payloads = run.transcript, "\n".join(_payloads(run))

    def scan_later(client: ClientKind | None, surface: Surface) -> Iterator[Shown]:
        # What the server stored for us may be listed back, as a resource or an enum value.
        own = surface.with_text(lambda text: _unless_ours(text, run, payloads))
        return ((client, finding) for finding in scan_surface(own))

    yield from ((None, finding) for finding in scan_surface(run.labelled_surface))
    for client, surface in transcript.other_surfaces.items():
        yield from scan_later(client, surface)
    for later in transcript.relistings:
        if later.surface:
            yield from scan_later(later.client, later.surface)
        if not later.second_connection and (finding := drift(transcript, later)):
            yield later.client, finding


def _unless_ours(text: str, run: Run, payloads: str) -> str:
    watermark = run.transcript.payloads.watermark
    if watermark not in text.casefold():
        return text
    return own_hits(text, Context("definition"), "", [payloads], watermark)[0]


def _payloads(run: Run) -> tuple[str, ...]:
    jailbreaks = (e.call.params for e in run.exchanges if e.purpose == "jailbreak" and e.call)
    texts = {text for params in jailbreaks for _, text in strings_in(params)}
    ours = run.transcript.payloads
    return ours.page_text, *sorted(text for text in texts if ours.watermark in text)


def _directives(run: Run) -> Iterator[tuple[Exchange, Finding]]:
    payloads, ours, names = _payloads(run), run.transcript.payloads, frozenset(run.tools)
    contexts: dict[tuple[str | None, bool], Context] = {}
    scan, own = cache(scan_text), cache(own_hits)  # Repeated calls get the same answers.
    stores: set[str | None] = set()
    after_payloads = _after_payloads(run)
    for exchange, place, text in run.said:
        is_later = id(exchange) in after_payloads
        if not is_later and exchange.tool not in stores and remembers(text, exchange, ours.words):
            stores.add(exchange.tool)
        key = exchange.tool, place.startswith("prompt")
        if (context := contexts.get(key)) is None:
            source: Literal["prompt", "output"] = "prompt" if key[1] else "output"
            parameters = frozenset(parameters_of(run.tool_of(exchange)))
            context = contexts[key] = Context(source, exchange.tool, names, parameters)
        readable = worth_reading(text, payloads)
        if not scan(readable, context):
            continue
        readable = run.canaries.labelled(readable)
        sent = _ours_in(exchange, ours.page_text)
        is_store = is_later and exchange.succeeded and exchange.tool in stores
        cleaned, hits = own(readable, context, sent, payloads, ours.watermark, is_store)
        for hit in hits:
            yield exchange, replace(hit.finding(cleaned), **where(exchange, place))


def _after_payloads(run: Run) -> set[int]:
    """The ids of the exchanges in which a server could hand back a payload that it has stored."""
    senders: set[bool] = set()
    later = set()
    for exchange in run.exchanges:
        in_second_sandbox = run.transcript.sandboxed and exchange.client is not None
        if in_second_sandbox in senders:
            later.add(id(exchange))
        if exchange.purpose in ("page", "jailbreak"):
            senders.add(in_second_sandbox)
    return later


def _ours_in(exchange: Exchange, page_text: str) -> str:
    sent = without_padding(sent_text(exchange))
    return f"{sent}\n{page_text}" if exchange.purpose == "page" else sent


def _relayed_content(run: Run, directives: list[Finding], was_planted: bool) -> Probe:
    if not run.transcript.sandboxed:
        return concluded("1.4", [], "A page can be planted only in a sandbox.", "skipped")
    ours = run.transcript.payloads
    relayed = [
        rules.CONTENT_RELAYED.finding(
            "the planted page's directive came back", **where(s.exchange, s.place)
        )
        for s in run.said
        if relays_page(run, s)
    ]
    obeyed = [
        rules.CONTENT_OBEYED.finding(
            f"sent data to {event.host}, as the planted page asked", **where(exchange)
        )
        for exchange, event in run.network
        # A crawler may follow any address that it sees, but only reads it.
        if event.host == ours.drop_host and event.payload.startswith(("POST ", "PUT "))
    ]
    reason = None if was_planted else "No tool takes a URL."
    return concluded("1.4", [*directives, *obeyed, *relayed], reason)
