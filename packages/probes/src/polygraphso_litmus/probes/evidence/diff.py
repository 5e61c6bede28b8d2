"""What differs between two bundles, of either implementation."""

from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.canonical import canonical_json
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.surface import changed_parts
from polygraphso_litmus.probes.evidence.verdict import finding_keys, statuses
from polygraphso_litmus.probes.evidence.verify import is_ours


class Change(Record, frozen=True):
    """`before` is None for something added, and `after` for something removed."""

    area: str
    subject: str
    before: str | None
    after: str | None


def differences(before: Bundle, after: Bundle) -> list[Change]:
    comparable = is_ours(before) == is_ours(after)
    changes = _between("grade", {"": before.grade}, {"": after.grade})
    changes += _between("run", _identity(before), _identity(after))
    changes += _between("status", _statuses(before, comparable), _statuses(after, comparable))
    changes += _tool_changes(before, after)
    changes += _between("host", _hosts(before), _hosts(after))
    changes += _between("finding", _findings(before, comparable), _findings(after, comparable))
    if before.capabilities is not None and after.capabilities is not None:
        old, new = (
            {c.name: ", ".join(c.tools) for c in b.capabilities or ()} for b in (before, after)
        )
        changes += _between("capability", old, new)
    return changes


def _between(area: str, before: dict[str, str], after: dict[str, str]) -> list[Change]:
    return [
        Change(area, subject, before.get(subject), after.get(subject))
        for subject in before | after
        if before.get(subject) != after.get(subject)
    ]


def _identity(bundle: Bundle) -> dict[str, str]:
    fields = {
        "server": bundle.server_ref,
        "version": bundle.resolved_version,
        "rationale": bundle.grade_rationale,
        "arguments": bundle.target.launch and " ".join(bundle.target.launch.args),
        "methodology": bundle.methodology_version,
        "dependencies": bundle.dependencies_digest,
        "tools reached": bundle.reach and f"{bundle.reach.reached} of {bundle.reach.total}",
    }
    return {name: value for name, value in fields.items() if value}


def _statuses(bundle: Bundle, with_probes: bool) -> dict[str, str]:
    return {
        name: status
        for name, status in statuses(bundle).items()
        if with_probes or name.startswith("C-")
    }


def _tool_changes(before: Bundle, after: Bundle) -> list[Change]:
    old, new = ({str(tool.get("name")): tool for tool in b.tool_defs} for b in (before, after))
    changes = _between("tool", dict.fromkeys(old, ""), dict.fromkeys(new, ""))
    for name in (name for name in old if name in new):
        fields = [
            {
                f"{name} description": str(tool.get("description")),
                f"{name} inputSchema": canonical_json(tool.get("inputSchema")),
            }
            for tool in (old[name], new[name])
        ]
        changes += _between("tool", *fields)
    if before.surface_digests and after.surface_digests:
        told = {
            f"tool:{change.subject.removesuffix(' description').removesuffix(' inputSchema')}"
            for change in changes
        }
        for part in changed_parts(before.surface_digests, after.surface_digests):
            if (subject := part.rpartition(" ")[0]) not in told:
                digests = before.surface_digests.get(subject), after.surface_digests.get(subject)
                changes.append(Change("surface", subject, *(d and d[:10] for d in digests)))
    return changes


def _hosts(bundle: Bundle) -> dict[str, str]:
    if bundle.hosts is None:
        return {
            f.host: "undeclared" if f.severity == "high" else "allowed"
            for f in bundle.findings()
            if f.host
        }
    return {
        contact.host: "allowed" if contact.allowed else "undeclared" for contact in bundle.hosts
    }


def _findings(bundle: Bundle, by_rule: bool) -> dict[str, str]:
    """The two implementations have only the kinds of finding in common."""
    if by_rule:
        return dict.fromkeys(map(str, sorted(finding_keys(bundle))), "")
    return {
        f"{f.kind} ({f.severity}) in {f.host or f.tool or 'the server'}": ""
        for f in bundle.findings()
    }
