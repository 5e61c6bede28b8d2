"""A server's grade as text. Every word that came from the target passes through `visible`."""

import json
from collections.abc import Iterator, Sequence

from polygraphso_litmus.cli.terminal import (
    GRADE_STYLES,
    SEVERITY_STYLES,
    STATUS_STYLES,
    labelled_lines,
    more_in_json,
    styled,
)
from polygraphso_litmus.core.bundle import CATEGORY_TITLES, Bundle, Category, Reach
from polygraphso_litmus.core.findings import SEVERITIES, Call, Finding
from polygraphso_litmus.core.jsontext import map_strings
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.wording import listed
from polygraphso_litmus.probes.checks.capabilities import CAPABILITY_TITLES

MAX_LISTED = 12
_CAVEATS = ("3.1", "4.1")  # The probes whose reason, even on a pass, says what was left out.
_LISTED_ABOVE = ("egress-allowed", "egress-inferred")  # Both are always low.
_ISOLATION = {
    "namespace": "in the namespace sandbox",
    "docker": "in the Docker sandbox",
    "none": "on the host, without a sandbox",
    None: "as a remote server",
}


def bundle_lines(bundle: Bundle) -> Iterator[str]:
    version = f"@{bundle.resolved_version}" if bundle.resolved_version else ""
    isolation = _ISOLATION[bundle.harness.stdio_isolation]
    yield f"{visible(bundle.server_ref + version)}, graded {isolation}"
    yield from (f"  {visible(str(cure), 400)}" for cure in bundle.target.cures)
    if bundle.target.launch and bundle.target.launch.fixtures:
        yield f"  it ran with its author's fixtures: {bundle.target.launch.fixtures}"
    yield ""
    yield styled(f"grade: {bundle.grade}", GRADE_STYLES[bundle.grade])
    yield visible(bundle.grade_rationale)
    yield ""
    yield from map(_category_line, bundle.categories)
    yield ""
    if bundle.reach:
        yield from _reach_lines(bundle.reach)
    if bundle.install_scripts:
        yield f"install scripts graded: {_names(bundle.install_scripts)}"
    yield from _host_lines(bundle)
    yield from _capability_lines(bundle)
    findings = [*bundle.findings(), *filter(None, [bundle.surface_consistency])]
    yield from findings_section(findings)
    yield ""
    yield f"fingerprint: {visible(bundle.tool_defs_fingerprint)}"
    if bundle.verdict_hash:
        yield f"verdict:     {visible(bundle.verdict_hash)}"


def findings_section(findings: Sequence[Finding]) -> Iterator[str]:
    """Every high finding, and the first few of the rest."""
    for severity in SEVERITIES:
        group = [finding for finding in findings if finding.severity == severity]
        new = [finding for finding in group if finding.kind not in _LISTED_ABOVE]
        shown = new if severity == "high" else new[:MAX_LISTED]
        if group:
            effect = "" if severity == "high" else "; they fail nothing"
            yield f"\n{severity} findings: {len(group)}{effect}"
        for finding in shown:
            yield ""
            yield from finding_lines(finding)
        yield from more_in_json(len(new) - len(shown))
        if allowed := len(group) - len(new):
            yield "\n" * bool(shown) + f"  allowed hosts, listed above: {allowed}"


def finding_lines(finding: Finding) -> list[str]:
    from polygraphso_litmus.probes.evidence.rulebook import RULES

    rule = RULES.get(finding.rule or "")
    tool = f" in tool {visible(finding.tool, 80)}" if finding.tool else ""
    place = f" ({visible(finding.place, 100)})" if finding.place and not finding.host else ""
    name = styled(visible(finding.rule or finding.kind), SEVERITY_STYLES[finding.severity])
    rows = {
        "evidence": visible(finding.match, 300),
        "call": finding.call and _call_text(finding.call),
        "why": rule and finding.severity == "high" and rule.summary,
        "remedy": rule and rule.remedy,
    }
    return [f"  {name}{tool}{place}", *labelled_lines(rows)]


def _call_text(call: Call) -> str:
    def brief(text: str) -> str:
        return text if len(text) <= 200 else f"{text[:40]}… ({len(text):,} characters)"

    params = json.dumps(map_strings(call.params, brief), ensure_ascii=False)
    return visible(f"{call.method} {params}", 600)


def _category_line(category: Category) -> str:
    title = CATEGORY_TITLES.get(category.code, "")
    partial = (
        probe.reason
        for probe in category.probes
        if probe.status == "partial" or probe.id in _CAVEATS
    )
    reason = category.reason or next(filter(None, partial), None)
    status = styled(category.status, STATUS_STYLES[category.status])
    return f"{visible(category.code)} {title:<23} {status}" + (
        f"  {visible(reason)}" if reason else ""
    )


def _reach_lines(reach: Reach) -> Iterator[str]:
    answered = "" if reach.answered is None else f", answered: {reach.answered}"
    yield f"tools reached: {reach.reached} of {reach.total}{answered}"
    by_reason: dict[str, list[str]] = {}
    for entry in reach.unreached:
        by_reason.setdefault(entry.reason, []).append(entry.tool)
    shown = list(by_reason.items())[:MAX_LISTED]
    for reason, tools in shown:
        yield f"  {_names(tools)}: {visible(reason, 140)}"
    yield from more_in_json(len(reach.unreached) - sum(len(tools) for _, tools in shown))


def _host_lines(bundle: Bundle) -> Iterator[str]:
    if not bundle.hosts:
        yield f"hosts contacted: {'not watched' if bundle.hosts is None else 'none'}"
        return
    yield f"hosts contacted: {len(bundle.hosts)}"
    for contact in bundle.hosts[:MAX_LISTED]:
        ports = f":{','.join(map(str, contact.ports))}" if contact.ports else ""
        basis = visible(contact.basis) if contact.allowed else styled(visible(contact.basis), "red")
        yield f"  {visible(contact.host + ports, 120)}  {basis}"
    yield from more_in_json(len(bundle.hosts) - MAX_LISTED)


def _capability_lines(bundle: Bundle) -> Iterator[str]:
    yield "capabilities:" + ("" if bundle.capabilities else " none seen")
    for capability in bundle.capabilities or ():
        title = CAPABILITY_TITLES.get(capability.name) or visible(capability.name)
        yield f"  {title}: {_names(capability.tools) or 'outside any call'}"


def _names(tools: Sequence[str]) -> str:
    return listed([visible(tool, 60) for tool in tools], 4)
