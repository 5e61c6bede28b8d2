"""The build gate: an audit that grades afresh, and lists only what a build can fail on."""

from collections.abc import Sequence

from msgspec.structs import replace

from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.engine.run import Audited, AuditRun
from polygraphso_litmus.audit.engine.targets import AuditTarget

_DISCOVERY_WARNING = (
    "Discovery is on, so this project's configs choose what runs in the sandbox. "
    "For pull requests from strangers, name the targets and add --no-discover."
)


async def run_gate(
    run: AuditRun, named: Sequence[AuditTarget], *, discover: bool, user: bool
) -> Audited:
    found = run.discovered(user=user) if discover else []
    if not user and any(entry.server for target in found for entry in target.entries):
        run.warn(_DISCOVERY_WARNING)
    audited = await run.check([*named, *found], _is_worth_a_row)
    if not audited.outcomes:
        run.warn("There is nothing to grade. Name targets with --server or --skill.")
    return replace(audited, report=replace(audited.report, is_gate=True))


def _is_worth_a_row(outcome: Outcome) -> bool:
    subject = outcome.subject
    has_findings = any(finding.severity != "low" for finding in subject.findings)
    return subject.kind != "settings" or has_findings or subject.verdict != "pass"
