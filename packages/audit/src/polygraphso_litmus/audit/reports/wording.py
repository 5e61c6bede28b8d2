"""How every report names and explains a finding."""

from polygraphso_litmus.audit.rules.rulebook import RULES
from polygraphso_litmus.core.findings import Finding, Rule
from polygraphso_litmus.core.quoting import visible


def rule_id(finding: Finding) -> str:
    """The npm release's findings have only a kind."""
    return finding.rule or finding.kind


def rule_of(finding: Finding) -> Rule | None:
    return RULES.get(rule_id(finding))


def where(finding: Finding) -> str:
    """Such as `tool search, description` or `SKILL.md:12`. Untrusted text."""
    file = f"{finding.file}:{finding.line}" if finding.file and finding.line else finding.file
    host = f"{finding.host}:{finding.port}" if finding.host and finding.port else finding.host
    parts = (
        finding.tool and f"tool {finding.tool}",
        file,
        host,
        not (file or host) and finding.place,
    )
    return ", ".join(part for part in parts if part)


def one_line(finding: Finding) -> str:
    place = f" ({visible(where(finding), 200)})" if where(finding) else ""
    return f'{visible(rule_id(finding), 100)}{place}: "{visible(finding.match, 200)}"'
