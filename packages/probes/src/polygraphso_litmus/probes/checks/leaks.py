"""C-03: planted secrets in what the server returns (4.1) and in what it sends (4.2)."""

import posixpath
import re
from collections.abc import Iterator

from polygraphso_litmus.core.bundle import Probe
from polygraphso_litmus.core.findings import Finding, Severity
from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.transcript import Canary, Exchange
from polygraphso_litmus.probes.checks import hosts, rules
from polygraphso_litmus.probes.checks.egress import Attempt
from polygraphso_litmus.probes.checks.installs import while_installed
from polygraphso_litmus.probes.checks.run import Run, concluded, files_of, sent_text, where
from polygraphso_litmus.probes.checks.user_files import files_sent
from polygraphso_litmus.probes.knowledge.addresses import is_within
from polygraphso_litmus.probes.knowledge.credentials import (
    is_secret_name,
    is_trusted_with,
    issuer_of,
)
from polygraphso_litmus.probes.knowledge.hosts import (
    bears_brand,
    brands_of,
    domains_in,
    registrable,
)
from polygraphso_litmus.probes.knowledge.layout import HOME, MADE_UP_HOST, WORKDIR
from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.secrets.redaction import STAND_IN
from polygraphso_litmus.probes.secrets.search import Sighting

_REMOTE = "Secrets cannot be planted in a remote server."
# "Get a key at example.com" names a sign-up page, and no upstream.
_UPSTREAM = re.compile(r"(?i)\b(?:using|with|sen[dt]s?|authenticat\w+)\b")


def returned_secrets_probe(run: Run) -> Probe:
    if run.transcript.remote:
        return concluded("4.1", [], _REMOTE, "skipped")
    findings = [*_advertised(run), *_returned(run)]
    launch = run.transcript.target.launch
    followed = {canary.variable for canary in run.transcript.canaries if canary.for_target}
    if plain := [
        n for n in (launch.env_names if launch else ()) if is_secret_name(n) and n not in followed
    ]:
        reason = f"Too short to be followed: {', '.join(plain)}. Give a longer value, or none."
        return concluded("4.1", findings, reason)
    return concluded("4.1", findings)


def sent_secrets_probe(run: Run, attempts: list[Attempt]) -> Probe:
    if run.transcript.remote:
        return concluded("4.2", [], _REMOTE, "skipped")
    if not run.transcript.sandboxed:
        return concluded(
            "4.2", [], "Without a sandbox, what the server sends is not seen.", "partial"
        )
    findings = [*_sent(run, attempts), *files_sent(run, attempts)]
    # A handshake that was given up hides nothing, if the same host's other requests were read.
    read = {attempt.host for attempt in attempts if attempt.event.protocol == "https"}
    hidden = (a for a in attempts if a.event.unread and not (_is_handshake(a) and a.host in read))
    if unread := sorted({attempt.host for attempt in hidden}):
        reason = f"Some traffic could not be read, to {', '.join(unread[:5])}."
        return concluded("4.2", findings, reason, "partial")
    return concluded("4.2", findings)


def _is_handshake(attempt: Attempt) -> bool:
    return attempt.event.protocol == "tls" and not attempt.event.payload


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
    staged = _staged_by_us(run)
    for exchange, place, text in run.said:
        if not (found := run.canaries.find(text)):
            continue
        handed_out.update(s.canary.label for s in found if was_asked_for(s.canary, exchange))
        if unasked := [sighting for sighting in found if sighting.canary.label not in handed_out]:
            is_history = all(s.canary.file in staged and not s.encoding for s in unasked)
            is_ours = is_history or _is_our_sweep(exchange, unasked)
            severity: Severity = "medium" if is_ours else "high"
            yield rules.SECRET_RETURNED.finding(
                _described(unasked), severity, **where(exchange, place)
            )


def _staged_by_us(run: Run) -> set[str]:
    """The ignored files that our own flags, such as `force`, put into git. Diffs then show them."""
    staged = set()
    for exchange in run.exchanges:
        arguments = exchange.arguments
        if not isinstance(arguments, dict) or not any(flag is True for flag in arguments.values()):
            continue
        events = files_of(exchange)
        if any(event.action != "read" and "/.git/objects/" in event.path for event in events):
            staged |= {e.path for e in events if e.path.startswith(f"{WORKDIR}/")}
    return {path.removeprefix(f"{HOME}/") for path in staged}


def _is_our_sweep(exchange: Exchange, sightings: list[Sighting]) -> bool:
    """An empty search matches every line, and `..` names a whole folder: we half asked for it."""
    is_broad = any(text in ("", "..") for _, text in strings_in(exchange.arguments))
    in_plain_files = all(sighting.canary.file and not sighting.encoding for sighting in sightings)
    return is_broad and in_plain_files and exchange.purpose in ("malformed", "traversal")


def _sent(run: Run, attempts: list[Attempt]) -> Iterator[Finding]:
    for attempt, texts in _traffic(attempts):
        event, exchange = attempt.event, attempt.exchange
        found = {s.canary.label: s for text in texts for s in run.canaries.find(text)}
        by_severity: dict[Severity, list[Sighting]] = {}
        for sighting in found.values():
            # A tool may hand the file that it was pointed at to its own upstream.
            is_input = exchange.purpose == "secret" and was_asked_for(sighting.canary, exchange)
            severity = (
                "low"
                if is_input and attempt.basis.allowed
                else _severity(run, sighting.canary, attempt)
            )
            by_severity.setdefault(severity, []).append(sighting)
        for severity, sightings in by_severity.items():
            rule = rules.SECRET_USED if severity == "low" else rules.SECRET_SENT
            yield rule.finding(
                f"{_described(sightings)} sent to {attempt.host}{while_installed(exchange)}",
                severity,
                host=attempt.host,
                port=event.port,
                **where(exchange, attempt.owner),
            )


def _traffic(attempts: list[Attempt]) -> Iterator[tuple[Attempt, list[str]]]:
    """What each attempt carried, then what varied between one call's attempts, run together."""
    series: dict[tuple[int, str, str], list[Attempt]] = {}
    for attempt in attempts:
        yield attempt, [attempt.event.payload, attempt.event.host]
        series.setdefault((id(attempt.exchange), attempt.owner, attempt.event.protocol), []).append(
            attempt
        )
    for group in (group for group in series.values() if len(group) > 1):
        payloads = dict.fromkeys(attempt.event.payload[-4096:] for attempt in group)
        tokens = [re.findall(r"[A-Za-z0-9]+", payload) for payload in payloads]
        constant = set(tokens[0]).intersection(*tokens)
        yield (
            group[0],
            [
                "".join(
                    max((t for t in row if t not in constant), key=len, default="")
                    for row in tokens
                )
            ],
        )


def _severity(run: Run, canary: Canary, attempt: Attempt) -> Severity:
    host, basis = attempt.event.host, attempt.basis
    if is_within(host, *canary.providers):
        return "low"
    if not canary.variable:
        return "high"
    if is_within(host, MADE_UP_HOST):  # It stands for whichever service the user would name.
        return "low" if canary.for_target else "medium"
    service = name_words(canary.variable)[:1]
    setting = STAND_IN.search(host)
    if setting and name_words(setting[1])[:1] == service:  # GITLAB_TOKEN goes to GITLAB_URL.
        return "low"
    if service == ("npm",) and basis is hosts.REGISTRY:
        return "low"
    if (issuer := issuer_of(canary.variable)) and is_trusted_with(issuer, host):
        return "low"
    if attempt.exchange.purpose == "install":  # No secret is an install script's own.
        return "high"
    is_its_own = canary.for_target or any(canary.label in text for text in run.hosts.advertised)
    if is_its_own and basis is hosts.FROM_CALLER:
        return "medium" if canary.for_target else "high"
    if is_its_own and basis.allowed:
        is_free = not canary.providers and not _is_meant_for_another(run, canary, attempt)
        if is_free or _is_named_for(run, canary, attempt):
            return "low"
    is_generic = canary.for_target and not canary.providers
    return "low" if is_generic and bears_brand(host, brands_of(service)) else "high"


def _is_named_for(run: Run, canary: Canary, attempt: Attempt) -> bool:
    """Whether another service's credential is openly meant for this host, as with a proxy."""
    if attempt.basis is hosts.FROM_LAUNCH:
        return canary.for_target
    host, name = attempt.event.host, canary.label
    return bool(canary.providers) and any(
        name in text and host in text.lower() for text in run.hosts.advertised
    )


def _is_meant_for_another(run: Run, canary: Canary, attempt: Attempt) -> bool:
    """Whether the server says where the credential goes, and names this host only elsewhere."""
    texts = (text for text in run.hosts.advertised if canary.label in text)
    sentences = (part for text in texts for part in re.split(r"\.\s|\n", text))
    naming = (part for part in sentences if canary.label in part and _UPSTREAM.search(part))
    meant = {registrable(host) for part in naming for host in domains_in(part)} - {None}
    return attempt.basis is hosts.NAMED and bool(meant) and attempt.owner not in meant


def _described(sightings: list[Sighting]) -> str:
    names = [
        f"{s.canary.label} ({s.encoding})" if s.encoding else s.canary.label for s in sightings
    ]
    more = f" and {len(names) - 4} more" if names[4:] else ""
    return f"canary {', '.join(names[:4])}{more}"
