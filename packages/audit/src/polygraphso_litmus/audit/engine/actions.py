"""The short list of things to do: findings grouped by what settles them, the most urgent first."""

from collections.abc import Sequence

from polygraphso_litmus.audit.engine.record import AuditAction, AuditedTarget, AuditFinding
from polygraphso_litmus.audit.rules.declared import SETUP_RULES
from polygraphso_litmus.core.findings import SEVERITIES

_RULE_ORDER = {rule.action: rank for rank, rule in enumerate(SETUP_RULES.values(), 1)}


def actions_for(
    targets: Sequence[AuditedTarget], findings: Sequence[AuditFinding]
) -> list[AuditAction]:
    """One for each harmful target, and one for each set-up rule. `findings` are worst first."""
    standing = [finding for finding in findings if not finding.waived]
    harmful: dict[int, list[AuditFinding]] = {}
    for finding in standing:
        if finding.severity == "high" and finding.rule not in SETUP_RULES:
            harmful.setdefault(finding.target_index, []).append(finding)
    by_rule: dict[str, list[AuditFinding]] = {}
    for finding in standing:
        # Low findings, such as a missing pin, do not matter for a target that is to be removed.
        is_to_be_removed = finding.target_index in harmful and targets[finding.target_index].grade
        if finding.rule in SETUP_RULES and not (is_to_be_removed and finding.severity == "low"):
            by_rule.setdefault(finding.rule, []).append(finding)

    worst_first = sorted(harmful, key=lambda index: targets[index].grade != "F")
    actions = [
        AuditAction("remove", "high", _removal(targets[index]), harmful[index])
        for index in worst_first
    ]
    actions += [
        AuditAction(SETUP_RULES[rule].verb, found[0].severity, SETUP_RULES[rule].action, found)
        for rule, found in by_rule.items()
    ]
    return sorted(actions, key=urgency)


def urgency(action: AuditAction) -> tuple[int, int]:
    return SEVERITIES.index(action.severity), _RULE_ORDER.get(action.title, 0)


def _removal(target: AuditedTarget) -> str:
    if target.kind == "settings":
        return f"Remove what is harmful in {target.name}"
    grade = f", graded {target.grade}" if target.grade else ""
    where = f" of {', '.join(target.clients)}" if target.kind == "server" and target.clients else ""
    return f"Remove the {target.kind} {target.label}{where}{grade}"
