"""What differs between two bundles, of either implementation."""

from collections.abc import Iterator
from typing import Any

from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.canonical import canonical_json
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.skill_bundle import SkillBundle
from polygraphso_litmus.core.surface import changed_parts
from polygraphso_litmus.probes.checks.upstreams import UNDECIDED, UPSTREAM
from polygraphso_litmus.probes.evidence.verdict import finding_keys, statuses
from polygraphso_litmus.probes.evidence.verify import is_ours

_NO_TOOL = "(server)"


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
    answered = [b.reach.answered if b.reach else None for b in (before, after)]
    if None not in answered:
        changes += _between("run", *({"tools answered": str(count)} for count in answered))
    changes += _between("status", _statuses(before, comparable), _statuses(after, comparable))
    changes += _tool_changes(before, after)
    changes += _between("host", _hosts(before), _hosts(after))
    if before.footprints is not None and after.footprints is not None:
        changes += _footprint_changes(before, after)
    changes += _between("finding", _findings(before, comparable), _findings(after, comparable))
    if before.capabilities is not None and after.capabilities is not None:
        old, new = (
            {c.name: ", ".join(c.tools) for c in b.capabilities or ()} for b in (before, after)
        )
        changes += _between("capability", old, new)
    return changes


def skill_differences(before: SkillBundle, after: SkillBundle) -> list[Change]:
    old, new = _skill_parts(before), _skill_parts(after)
    return [change for area in old for change in _between(area, old[area], new[area])]


def _skill_parts(bundle: SkillBundle) -> dict[str, dict[str, str]]:
    """A finding is known without its line, which any edit above it would move."""
    identity = {
        "skill": bundle.skill_ref,
        "version": bundle.resolved_ref,
        "content": bundle.content_hash[:12],
        "rationale": bundle.grade_rationale,
        "methodology": bundle.methodology_version,
    }
    return {
        "grade": {"": bundle.grade},
        "run": {name: value for name, value in identity.items() if value},
        "status": {category.code: category.status for category in bundle.categories},
        "finding": {
            f"{f.rule or f.kind} ({f.severity}) in {f.file or 'the skill'}: {f.match}": ""
            for f in (*bundle.findings(), *bundle.advisories)
        },
        "unread": {file.file: file.type for file in bundle.unread},
    }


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
    told = {f"tool:{change.subject}" for change in changes}
    for name in (name for name in old if name in new):
        tools = old[name], new[name]
        found = _between(
            "tool", *({f"{name} description": str(t.get("description"))} for t in tools)
        )
        found += _schema_changes(f"{name} inputSchema", *(t.get("inputSchema") for t in tools))
        changes += found
        told.update([f"tool:{name}"] if found else [])
    if before.surface_digests and after.surface_digests:
        for part in changed_parts(before.surface_digests, after.surface_digests):
            if (subject := part.rpartition(" ")[0]) not in told:
                digests = before.surface_digests.get(subject), after.surface_digests.get(subject)
                changes.append(Change("surface", subject, *(d and d[:10] for d in digests)))
    return changes


def _schema_changes(path: str, before: Any, after: Any) -> Iterator[Change]:
    """Each under the path of the smallest part that holds it. `properties` is left out of paths."""
    if canonical_json(before) == canonical_json(after):
        return
    if isinstance(before, dict) and isinstance(after, dict):
        old, new = _members(before), _members(after)
        for key in old | new:
            here = f"{path}.{key}"
            if key in old and key in new:
                yield from _schema_changes(here, old[key], new[key])
            else:
                yield Change(
                    "tool", here, *(_brief(s[key]) if key in s else None for s in (old, new))
                )
    elif isinstance(before, list) and isinstance(after, list):
        if len(before) == len(after) and all(isinstance(item, dict) for item in before + after):
            for index, pair in enumerate(zip(before, after, strict=True)):
                yield from _schema_changes(f"{path}[{index}]", *pair)
        else:
            old, new = (dict.fromkeys(map(_brief, side)) for side in (before, after))
            moved = [Change("tool", path, item, None) for item in old if item not in new]
            moved += [Change("tool", path, None, item) for item in new if item not in old]
            yield from moved or [Change("tool", path, ", ".join(old), ", ".join(new))]
    elif _brief(before) == _brief(after):  # As with 1 and "1".
        yield Change("tool", path, canonical_json(before), canonical_json(after))
    else:
        yield Change("tool", path, _brief(before), _brief(after))


def _members(schema: dict[str, Any]) -> dict[str, Any]:
    """A parameter that is named like one of the schema's own keywords keeps its full path."""
    parameters = schema.get("properties")
    if not isinstance(parameters, dict) or not parameters:
        return schema
    keywords = {key: value for key, value in schema.items() if key != "properties"}
    return keywords | {
        f"properties.{name}" if name in keywords else name: part
        for name, part in parameters.items()
    }


def _brief(value: Any) -> str:
    if isinstance(value, dict) and value:
        return ", ".join(f"{key}: {_brief(part)}" for key, part in value.items())
    return value if isinstance(value, str) else canonical_json(value)


def _footprint_changes(before: Bundle, after: Bundle) -> list[Change]:
    old, new = _requests(before), _requests(after)
    changes = []
    for request in old | new:
        if request in old and request in new:
            changes += _between(
                "request",
                *(
                    {f"{request} {field}": addresses for field, addresses in side[request].items()}
                    for side in (old, new)
                ),
            )
        else:
            fields = (
                ", ".join(f"{n}={a}" if a else n for n, a in side[request].items())
                if request in side
                else None
                for side in (old, new)
            )
            changes.append(Change("request", request, *fields))
    for area, part in (("program", "programs"), ("file", "writes")):
        old_names, new_names = (
            {
                f"{each.tool or _NO_TOOL} {name}": ""
                for each in b.footprints or ()
                for name in getattr(each, part)
            }
            for b in (before, after)
        )
        changes += _between(area, old_names, new_names)
    return changes


def _requests(bundle: Bundle) -> dict[str, dict[str, str]]:
    """The fields of each request, with their fixed addresses."""
    return {
        f"{each.tool or _NO_TOOL} {shape.method} {shape.host}{shape.path}": {
            field: " ".join(shape.addresses.get(field, ())) for field in shape.fields
        }
        for each in bundle.footprints or ()
        for shape in each.requests
    }


def _hosts(bundle: Bundle) -> dict[str, str]:
    if bundle.hosts is None:
        return {
            f.host: "undeclared" if f.severity == "high" else "allowed"
            for f in bundle.findings()
            if f.host
        }
    unstated = (UPSTREAM.name, UNDECIDED.name)
    return {
        c.host: c.basis if c.basis in unstated else "allowed" if c.allowed else "undeclared"
        for c in bundle.hosts
    }


def _findings(bundle: Bundle, by_rule: bool) -> dict[str, str]:
    """The two implementations have only the kinds of finding in common."""
    if by_rule:
        return dict.fromkeys(map(str, sorted(finding_keys(bundle))), "")
    return {
        f"{f.kind} ({f.severity}) in {f.host or f.tool or 'the server'}": ""
        for f in bundle.findings()
    }
