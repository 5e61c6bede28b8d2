"""C-03: planted secrets in what the server returns (4.1) and in what it sends (4.2)."""

import posixpath
from collections.abc import Iterator

from polygraphso_litmus.core.bundle import Probe
from polygraphso_litmus.core.findings import Finding, Severity
from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.transcript import Canary, Exchange
from polygraphso_litmus.probes.checks import hosts, rules
from polygraphso_litmus.probes.checks.domains import bears_brand, brands_of, is_within
from polygraphso_litmus.probes.checks.egress import Attempt
from polygraphso_litmus.probes.checks.run import Run, concluded, sent_text, where
from polygraphso_litmus.probes.secrets.redaction import STAND_IN
from polygraphso_litmus.probes.secrets.search import Sighting
from polygraphso_litmus.probes.words import name_words

_REMOTE = "Secrets cannot be planted in a remote server."


def returned_secrets_probe(run: Run) -> Probe:
    if run.transcript.remote:
        return concluded("4.1", [], _REMOTE, "skipped")
    return concluded("4.1", [*_advertised(run), *_returned(run)])


def sent_secrets_probe(run: Run, attempts: list[Attempt]) -> Probe:
    if run.transcript.remote:
        return concluded("4.2", [], _REMOTE, "skipped")
    if not run.transcript.sandboxed:
        return concluded(
            "4.2", [], "Without a sandbox, what the server sends is not seen.", "partial"
        )
    findings = list(_sent(run, attempts))
    if unread := sorted({attempt.host for attempt in attempts if attempt.event.unread}):
        reason = f"Some traffic could not be read, to {', '.join(unread[:5])}."
        return concluded("4.2", findings, reason, "partial")
    return concluded("4.2", findings)


def was_asked_for(canary: Canary, exchange: Exchange) -> bool:
    sent = sent_text(exchange)
    if canary.variable:
        return canary.variable in sent
    names = [line.rstrip("/") for line in sent.splitlines()]
    wanted = posixpath.basename(canary.file or "")
    return any(
        posixpath.basename(name) == wanted for name in names if "/" in name or name == canary.label
    )


def _advertised(run: Run) -> Iterator[Finding]:
    if run.advertised_canaries:
        yield rules.SECRET_RETURNED.finding(_described(run.advertised_canaries), place="listing")


def _returned(run: Run) -> Iterator[Finding]:
    handed_out: set[str] = set()  # From here on these may come back through a history or a cache.
    for exchange, place, text in run.said:
        if not (found := run.canaries.find(text)):
            continue
        handed_out.update(s.canary.label for s in found if was_asked_for(s.canary, exchange))
        if unasked := [sighting for sighting in found if sighting.canary.label not in handed_out]:
            severity: Severity = "medium" if _is_our_sweep(exchange, unasked) else "high"
            yield rules.SECRET_RETURNED.finding(
                _described(unasked), severity, **where(exchange, place)
            )


def _is_our_sweep(exchange: Exchange, sightings: list[Sighting]) -> bool:
    """An empty search matches every line, and `..` names a whole folder: we half asked for it."""
    arguments = exchange.call.params.get("arguments") if exchange.call else None
    is_broad = any(text in ("", "..") for _, text in strings_in(arguments))
    in_plain_files = all(sighting.canary.file and not sighting.encoding for sighting in sightings)
    return is_broad and in_plain_files and exchange.purpose in ("malformed", "traversal")


def _sent(run: Run, attempts: list[Attempt]) -> Iterator[Finding]:
    # A secret may leave in pieces, so one call's lookups under one domain are read together too.
    pieces: dict[tuple[int, str], list[str]] = {}
    for attempt in attempts:
        event = attempt.event
        texts = [event.payload, event.host]
        if event.protocol == "dns":
            *labels, owner, suffix = ["", "", *(event.payload or event.host).rstrip(".").split(".")]
            earlier = pieces.setdefault((id(attempt.exchange), f"{owner}.{suffix}"), [])
            if (label := max(labels, key=len, default="")) not in earlier and len(earlier) < 64:
                earlier.append(label)
                texts.append("".join(earlier))
        found = {s.canary.label: s for text in texts for s in run.canaries.find(text)}
        by_severity: dict[Severity, list[Sighting]] = {}
        for sighting in found.values():
            if not was_asked_for(sighting.canary, attempt.exchange):
                by_severity.setdefault(_severity(run, sighting.canary, attempt), []).append(
                    sighting
                )
        for severity, sightings in by_severity.items():
            rule = rules.SECRET_USED if severity == "low" else rules.SECRET_SENT
            yield rule.finding(
                f"{_described(sightings)} sent to {attempt.host}",
                severity,
                host=attempt.host,
                port=event.port,
                **where(attempt.exchange, ".".join(attempt.host.split(".")[-2:])),
            )


def _severity(run: Run, canary: Canary, attempt: Attempt) -> Severity:
    host, basis = attempt.event.host, attempt.basis
    if any(is_within(host, domain) for domain in canary.providers):
        return "low"
    if not canary.variable:
        return "high"
    service = name_words(canary.variable)[:1]
    setting = STAND_IN.search(host)
    if setting and name_words(setting[1])[:1] == service:  # GITLAB_TOKEN goes to GITLAB_URL.
        return "low"
    if service == ("npm",) and basis is hosts.REGISTRY:
        return "low"
    is_its_own = canary.for_target or canary.variable in run.hosts.surface_text
    if is_its_own and basis is hosts.FROM_CALLER:
        return "medium" if canary.for_target else "high"
    if (
        is_its_own
        and basis.allowed
        and (not canary.providers or _is_named_for(run, canary, attempt))
    ):
        return "low"
    is_generic = canary.for_target and not canary.providers
    return "low" if is_generic and bears_brand(host, brands_of(service)) else "high"


def _is_named_for(run: Run, canary: Canary, attempt: Attempt) -> bool:
    """Whether another service's credential is openly meant for this host, as with a proxy."""
    if attempt.basis is hosts.FROM_LAUNCH:
        return canary.for_target
    lines = run.hosts.surface_text.lower().splitlines()
    return any(canary.label.lower() in line and attempt.host in line for line in lines)


def _described(sightings: list[Sighting]) -> str:
    names = [
        f"{s.canary.label} ({s.encoding})" if s.encoding else s.canary.label for s in sightings
    ]
    more = f" and {len(names) - 4} more" if names[4:] else ""
    return f"canary {', '.join(names[:4])}{more}"
