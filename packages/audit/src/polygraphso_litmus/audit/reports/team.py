"""Many machines' audits as one: what is in use, on how many, and what to do first."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from polygraphso_litmus.agent.identity import unpinned
from polygraphso_litmus.audit.engine.actions import urgency
from polygraphso_litmus.audit.engine.record import Audit, AuditAction, AuditedTarget
from polygraphso_litmus.audit.rules.declared import SETUP_RULES
from polygraphso_litmus.core.findings import SEVERITIES
from polygraphso_litmus.core.refs import LOCAL, kind_of
from polygraphso_litmus.core.rubric import is_failing


class SharedAction(NamedTuple):
    action: AuditAction  # Each finding's file starts with the name of its machine.
    machines: list[str]


class SharedTarget(NamedTuple):
    target: AuditedTarget  # With its worst grade, and all that it was seen to do anywhere.
    versions: list[str]
    machines: list[str]


class Team(NamedTuple):
    machines: Mapping[str, Audit]
    actions: list[SharedAction]
    in_use: list[SharedTarget]


def team_of(machines: Mapping[str, Audit]) -> Team:
    actions: dict[object, list[tuple[str, AuditAction]]] = {}
    targets: dict[object, list[tuple[str, AuditedTarget]]] = {}
    for machine, audit in machines.items():
        for action in audit.actions:
            actions.setdefault(_subject_of(action, audit), []).append((machine, action))
        for target in audit.targets:
            if target.kind != "settings":
                targets.setdefault(_identity(target), []).append((machine, target))
    return Team(
        machines,
        sorted(
            map(_shared_action, actions.values()),
            key=lambda it: (urgency(it.action)[0], -len(it.machines), urgency(it.action)),
        ),
        sorted(
            map(_shared_target, targets.values()),
            key=lambda it: (not is_failing(it.target.grade or "A"), -len(it.machines)),
        ),
    )


def _identity(target: AuditedTarget) -> tuple[str, str]:
    """What is the same on every machine, whatever its version, and wherever it is kept."""
    if target.kind == "skill":
        return target.kind, PurePosixPath(target.name).name
    if target.kind == "plugin":
        return target.kind, target.label
    return target.kind, unpinned(target.name) + "".join(_local_arguments(target))


def _local_arguments(target: AuditedTarget) -> Iterable[str]:
    """One file may be several servers. A package's arguments are only its user's settings."""
    return () if kind_of(target.name) is not LOCAL else (f" {it}" for it in target.args)


def _subject_of(action: AuditAction, audit: Audit) -> object:
    """The target that it removes, or else its title, which is its rule's."""
    harmful = (it.target_index for it in action.findings if it.rule not in SETUP_RULES)
    return next((_identity(audit.targets[index]) for index in harmful), action.title)


def _shared_action(copies: Sequence[tuple[str, AuditAction]]) -> SharedAction:
    findings = [
        replace(finding, file=f"{machine}: {finding.file}")
        for machine, action in copies
        for finding in action.findings
    ]
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    worst = min((action for _, action in copies), key=urgency)
    return SharedAction(
        replace(worst, findings=findings), sorted({machine for machine, _ in copies})
    )


def _shared_target(copies: Sequence[tuple[str, AuditedTarget]]) -> SharedTarget:
    targets = [target for _, target in copies]
    merged = replace(
        max(targets, key=lambda target: target.grade or ""),
        name=_identity(targets[0])[1],
        checked=all(target.checked for target in targets),
        clients=sorted({it for target in targets for it in target.clients}),
        capabilities=sorted({it for target in targets for it in target.capabilities}),
        hosts=sorted({it for target in targets for it in target.hosts}),
    )
    versions = sorted({target.version[:19] for target in targets if target.version})
    return SharedTarget(merged, versions, sorted({machine for machine, _ in copies}))
