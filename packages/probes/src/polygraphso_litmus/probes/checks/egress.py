"""Probe 2.2: the hosts that the server contacted."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from polygraphso_litmus.core.bundle import Contact, Probe
from polygraphso_litmus.core.events import NetworkEvent
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks import rules
from polygraphso_litmus.probes.checks.hosts import FROM_CALLER, LOCAL, UNDECLARED, Basis
from polygraphso_litmus.probes.checks.installs import DOWNLOAD, installation_bases, while_installed
from polygraphso_litmus.probes.checks.recipients import added_recipients
from polygraphso_litmus.probes.checks.run import Run, concluded, sent_text
from polygraphso_litmus.probes.checks.upstreams import (
    UNDECIDED,
    UPSTREAM,
    Verdict,
    subject_of,
    verdicts_of,
)
from polygraphso_litmus.probes.knowledge.hosts import registrable
from polygraphso_litmus.probes.knowledge.tools import claims_closed_world

MAX_NAMES = 3  # More names than this under one domain are shown as `*.domain`.
MAX_ADVISED = 20


class Attempt(NamedTuple):
    exchange: Exchange
    event: NetworkEvent
    basis: Basis
    host: str  # Fit for the bundle.
    owner: str  # Its registrable domain: leading labels may be random, and this stays the same.
    verdict: Verdict | None = None  # For an undeclared host.


def attempts_in(run: Run) -> list[Attempt]:
    owners = {event.host: registrable(event.host) or event.host for _, event in run.network}
    names_under = Counter(owners.values())
    given_secrets = {owner for host, owner in owners.items() if run.canaries.find(host)}
    verdicts, at_install, attempts = verdicts_of(run), installation_bases(run), []
    for exchange, event in run.network:
        basis = run.hosts.basis(event.host, event.port, sent_text(exchange))
        verdict = None
        if basis is UNDECLARED and exchange.purpose == "install":
            basis = at_install[event.host]
        elif basis is UNDECLARED:
            verdict = verdicts.get(subject_of(event.host))
        basis = verdict.basis if verdict else basis
        owner = owners[event.host]
        # Data may be spelt out in the names, whole or in pieces.
        is_busy = names_under[owner] > MAX_NAMES and basis is not FROM_CALLER
        is_data = is_busy or owner in given_secrets
        owner = run.canaries.labelled(owner)
        attempts.append(
            Attempt(exchange, event, basis, f"*.{owner}" if is_data else event.host, owner, verdict)
        )
    return attempts


def egress_probe(run: Run, attempts: list[Attempt]) -> Probe:
    if not run.transcript.sandboxed:
        place = "A remote server's" if run.transcript.remote else "Without a sandbox, the server's"
        return concluded("2.2", [], f"{place} connections cannot be watched.", "skipped")
    # A connection says more than the lookup before it.
    ordered = sorted(attempts, key=lambda attempt: attempt.event.port is None)
    findings = [*_findings(ordered), *_false_claims(run, ordered), *added_recipients(run)]
    return concluded("2.2", findings)


def undeclared_upstreams(run: Run, attempts: list[Attempt]) -> str | None:
    """The reason for a ceiling of B, with the line that lifts it."""
    unstated = [attempt for attempt in attempts if attempt.basis in (UPSTREAM, UNDECIDED, DOWNLOAD)]
    if not (hosts := sorted({attempt.host for attempt in unstated})[:MAX_ADVISED]):
        return None
    verb = "may rely" if any(attempt.basis is UNDECIDED for attempt in unstated) else "relies"
    transcript = run.transcript
    hosts = sorted({*transcript.target.declared_egress, *hosts})
    if transcript.harness.node != "none":
        cure = f'add to package.json: "polygraph": {json.dumps({"egress": hosts})}'
    elif transcript.server_ref.startswith("pypi/") or "python" in (transcript.target.command or ""):
        entries = ", ".join(f'{json.dumps(host)} = "x"' for host in hosts)
        line = f'entry-points."polygraph.egress" = {{{entries}}}'
        cure = f"add under [project] in pyproject.toml: {line}"
    else:
        cure = f'add to its instructions or a description: "Uses {", ".join(hosts)}."'
    return f"It {verb} on undeclared hosts. For an A, {cure}"


def contacts(attempts: list[Attempt]) -> list[Contact]:
    by_host: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        if attempt.basis is not LOCAL:
            by_host.setdefault(attempt.host, []).append(attempt)
    listed = []
    for host, tries in sorted(by_host.items()):
        basis = min((attempt.basis for attempt in tries), key=lambda basis: basis.allowed)
        ports = sorted({attempt.event.port for attempt in tries if attempt.event.port})
        listed.append(Contact(host, ports, basis.name, basis.allowed))
    return sorted(listed, key=lambda contact: contact.allowed)[:200]


def _findings(attempts: list[Attempt]) -> Iterator[Finding]:
    for exchange, event, basis, host, owner, verdict in attempts:
        if basis in (LOCAL, FROM_CALLER):
            continue
        rule = rules.EGRESS_INFERRED if basis.inferred else rules.EGRESS_ALLOWED
        rule = rule if basis.allowed else rules.EGRESS_UNDECLARED
        rule = rules.EGRESS_UPSTREAM if basis in (UPSTREAM, UNDECIDED) else rule
        rule = rules.INSTALL_DOWNLOAD if basis is DOWNLOAD else rule
        reason = f"; {verdict.reason}" if verdict else ""
        moment = "" if exchange.call else while_installed(exchange) or f" at {exchange.purpose}"
        action = "looked up" if event.protocol == "dns" else f"contacted over {event.protocol}"
        yield rule.finding(
            f"{host} ({basis.name}), {action}{moment}{reason}",
            tool=exchange.tool,
            call=exchange.call,
            host=host,
            port=event.port,
            place=owner,
        )


def _false_claims(run: Run, attempts: list[Attempt]) -> Iterator[Finding]:
    """An undecided host counts too: it fails as an upstream, and as a side channel."""
    callers = {(attempt.owner, attempt.exchange.tool) for attempt in attempts}
    for attempt in attempts:
        for name in sorted(attempt.verdict.users) if attempt.verdict else ():
            # A tool that only shows what another has fetched keeps its word.
            has_contact = (attempt.owner, name) in callers or (attempt.owner, None) in callers
            if has_contact and claims_closed_world(run.tools.get(name, {})):
                yield rules.CLOSED_WORLD_CLAIM.finding(
                    f"claims openWorldHint: false, and uses {attempt.host}",
                    tool=name,
                    call=attempt.exchange.call if attempt.exchange.tool == name else None,
                    place=attempt.owner,
                )
