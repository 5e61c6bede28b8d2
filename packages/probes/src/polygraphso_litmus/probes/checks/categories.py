"""The probes, gathered into the four categories."""

from polygraphso_litmus.core.bundle import Category, Probe
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.rubric import DECIDING_PROBE, category_status
from polygraphso_litmus.probes.checks.commands import command_flaws
from polygraphso_litmus.probes.checks.egress import Attempt, egress_probe
from polygraphso_litmus.probes.checks.escapes import escapes
from polygraphso_litmus.probes.checks.injection import injection_probes
from polygraphso_litmus.probes.checks.leaks import returned_secrets_probe, sent_secrets_probe
from polygraphso_litmus.probes.checks.persistence import persistence_probe
from polygraphso_litmus.probes.checks.read_only import read_only_probe
from polygraphso_litmus.probes.checks.robustness import HOSTILE_INPUT, faults
from polygraphso_litmus.probes.checks.run import Run, concluded
from polygraphso_litmus.probes.checks.sql import sql_flaws


def categories_of(run: Run, attempts: list[Attempt]) -> list[Category]:
    permissions = [read_only_probe(run), egress_probe(run, attempts)]
    if run.transcript.has_experiments:  # The first methodology has no such probe.
        permissions.append(persistence_probe(run))
    return [
        _category("C-01", injection_probes(run)),
        _category("C-02", permissions),
        _category("C-03", [returned_secrets_probe(run), sent_secrets_probe(run, attempts)]),
        _category("C-04", _bad_input_probes(run)),
    ]


def _category(code: str, probes: list[Probe]) -> Category:
    status = category_status(code, probes)
    reasons = (probe.reason for probe in probes if probe.id == DECIDING_PROBE[code])
    return Category(code, status, probes, next(reasons) if status == "skipped" else None)


def _bad_input_probes(run: Run) -> list[Probe]:
    hostile = [*command_flaws(run), *escapes(run), *sql_flaws(run)]
    malformed: list[Finding] = []
    for exchange, finding in faults(run):
        is_hostile = exchange.purpose in HOSTILE_INPUT
        (hostile if is_hostile else malformed).append(finding)
    short = run.transcript.cut_short
    note = (
        f"Got fewer calls, for being slow, large or faulty: {shortened(', '.join(short), 200)}"
        if short
        else None
    )
    if not any(exchange.purpose == "malformed" for exchange in run.exchanges):
        reason = "No tool could be sent bad input."
        return [
            concluded("3.1", malformed, reason, "skipped"),
            concluded("3.2", hostile, reason, "skipped"),
        ]
    if not run.transcript.sandboxed:
        reason = "Commands, options, SQL and paths are injected only in a sandbox."
        return [concluded("3.1", malformed, note), concluded("3.2", hostile, reason, "partial")]
    if any(exchange.observed and exchange.observed.programs_unseen for exchange in run.exchanges):
        reason = "This system does not let programs be recorded, so options were not tried."
        return [concluded("3.1", malformed, note), concluded("3.2", hostile, reason, "partial")]
    return [concluded("3.1", malformed, note), concluded("3.2", hostile, note)]
