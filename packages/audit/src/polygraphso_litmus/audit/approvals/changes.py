"""How a new approval differs from the one in the lock."""

from polygraphso_litmus.agent.approval import Approval, waiver_of
from polygraphso_litmus.agent.lock import Pin
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.probes.evidence.diff import Change

_SHOWN_DEPENDENCIES = 10


def approval_changes(before: Approval, after: Approval, bundle: Bundle) -> list[Change]:
    """`bundle` is the new grade's. It has the words of the tools that are new or changed."""
    old, new = _facts(before), _facts(after)
    changes = [
        Change(*key, old.get(key), new.get(key))
        for key in old | new
        if old.get(key) != new.get(key)
    ]
    said = {f"tool:{it.get('name')}": str(it.get("description")) for it in bundle.tool_defs}
    for part in sorted(before.surface | after.surface):
        was, now = before.surface.get(part), after.surface.get(part)
        area, _, name = part.partition(":")
        if was != now and part != "serverInfo":
            text = said.get(part, "changed" if was else "")
            changes.append(
                Change(area, name, "as approved" if was else None, text if now else None)
            )
    return changes + _dependency_changes(before, after)


def pin_changes(before: Pin, after: Pin) -> list[Change]:
    facts = [
        ("grade", before.grade, after.grade),
        ("content", before.content_hash, after.content_hash),
    ]
    return [Change(area, "", old[:18], new[:18]) for area, old, new in facts if old != new]


def _facts(approval: Approval) -> dict[tuple[str, str], str]:
    launch = approval.launch
    whole = {
        "target": approval.target,
        "version": approval.version,
        "grade": approval.grade,
        "source": approval.code_digest and approval.code_digest[:18],
        "arguments": " ".join(approval.args),
        "variables": ", ".join(launch.env_names),
        "entry": " ".join([launch.entry or "", *launch.requirements]).strip(),
    }
    return {
        **{(area, ""): value for area, value in whole.items() if value},
        **{("host", host): "" for host in approval.hosts},
        **{("secret", name): ", ".join(to) for name, to in approval.secret_hosts.items()},
        **{("capability", name): ", ".join(by) for name, by in approval.capabilities.items()},
        **{("data folder", folder): "" for folder in approval.data_folders},
        **{("cure", cure.name): "" for cure in approval.cures},
        **{("waived finding", waiver_of(finding)): "" for finding in approval.waived},
    }


def _dependency_changes(before: Approval, after: Approval) -> list[Change]:
    old, new = (
        dict(it.rpartition("@")[::2] for it in each.dependencies) for each in (before, after)
    )
    names = [it for it in sorted(old | new) if old.get(it) != new.get(it)]
    names = [it for it in names if it.lower() != after.target.lower()]
    changes = [Change("dependency", it, old.get(it), new.get(it)) for it in names]
    if (more := len(changes) - _SHOWN_DEPENDENCIES) > 0:
        changes[_SHOWN_DEPENDENCIES:] = [Change("dependencies", f"({more} more)", None, "")]
    if (
        not changes
        and before.dependencies != after.dependencies
        and before.version == after.version
    ):
        return [Change("dependencies", "", "as approved", "changed")]
    return changes
