"""The words for an audit that the terminal, the page and the MCP server share."""

from collections import Counter

from polygraphso_litmus.audit.engine.record import Audit, AuditAction, AuditFinding
from polygraphso_litmus.audit.rules.declared import SETUP_RULES
from polygraphso_litmus.core.wording import counted

_NOUNS = {"server": "server", "skill": "skill", "plugin": "plugin", "settings": "settings file"}


def headline(audit: Audit) -> str:
    kinds = Counter[str](target.kind for target in audit.targets)
    found = ", ".join(counted(kinds[kind], noun) for kind, noun in _NOUNS.items() if kinds[kind])
    if not found:
        return "Nothing is set up here."
    unchecked = sum(not target.checked for target in audit.targets)
    parts = [
        f"The audit {'passed' if audit.passed else 'failed'}, with "
        f"{counted(len(audit.actions), 'thing') if audit.actions else 'nothing'} to do.",
        f"Found: {found}.",
    ]
    if unchecked:
        parts.append(f"{unchecked} not checked{', which --strict would fail' * audit.passed}.")
    return " ".join(parts)


def steps_of(action: AuditAction) -> list[AuditFinding]:
    """One finding for each change that it asks for. One that names a host says the most."""
    steps: dict[object, AuditFinding] = {}
    for finding in action.findings:
        change = (finding.file, finding.line, finding.fix)
        if change not in steps or (finding.host and not steps[change].host):
            steps[change] = finding
    return list(steps.values())


def problem_of(finding: AuditFinding) -> str:
    """A set-up rule's message is a sentence. Any other is evidence, and needs its rule's name."""
    if finding.rule in SETUP_RULES:
        return finding.message
    tool = f" in {finding.tool}" if finding.tool else ""
    return f'{finding.rule}{tool}: "{finding.message}"'
