"""What one run of `approve` covers: a target, the lock's own entries, or all that is found."""

import os
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from polygraphso_litmus.agent.approval import Approval
from polygraphso_litmus.agent.identity import split_pin
from polygraphso_litmus.agent.lock import approval_named, located
from polygraphso_litmus.audit.approvals.approving import (
    Approver,
    Proposal,
    default_name,
    is_skill_or_plugin,
)
from polygraphso_litmus.audit.approvals.matching import (
    Launched,
    as_launched,
    name_in,
    other_code,
    target_of,
)
from polygraphso_litmus.audit.discovery.found import Found, FoundPlugin, Item
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.options import LaunchOptions
from polygraphso_litmus.core.refs import is_package, is_remote


class Candidate(NamedTuple):
    title: str
    propose: Callable[[], Coroutine[Any, Any, Proposal]]


def named(
    approver: Approver,
    target: str,
    name: str | None,
    launch: LaunchOptions,
    survey: Callable[[], list[Item]],
) -> Iterator[Candidate]:
    """`target` may also be a name in the lock, or the name of an entry in a config."""
    is_plain = not name and launch.launch_key() == LaunchOptions().launch_key()
    if is_plain and not is_skill_or_plugin(target):
        if target in approver.lock.servers and approver.has_grants:
            return iter([Candidate(target, partial(_granting, approver, target))])
        items = [] if is_package(target) or is_remote(target) else survey()
        if any(isinstance(it, Found) and it.name == target for it in items):
            return discovered(approver, items, only=target)
        if target in approver.lock.servers:
            return iter([Candidate(target, partial(_granting, approver, target))])
    if not os.path.exists(target) and (approval := approver.lock.servers.get(target)):
        name = name or target
        target = target_of(approval, approver.path)
    return iter([_by_target(approver, target, name, launch)])


def _by_target(
    approver: Approver, target: str, name: str | None, launch: LaunchOptions
) -> Candidate:
    if is_skill_or_plugin(target) or "#" in target:
        return Candidate(target, partial(approver.skill, target))
    server = approver.configured(target, launch)
    name = name or approver.free_name(default_name(target), server)
    return Candidate(name, partial(approver.server, name, server))


def locked(approver: Approver, only: str | None, items: list[Item]) -> Iterator[Candidate]:
    """The lock's entries at their newest. A config supplies the values that the lock lacks."""
    lock, path = approver.lock, approver.path
    pins = [it for it in (*lock.skills, *lock.plugins) if only in (None, it)]
    if only and not pins:
        approval_named(lock, only, path)
    configured: dict[str | None, list[Found]] = {}
    for item in items:
        if isinstance(item, Found) and item.server:
            configured.setdefault(_name_of(approver, item), []).append(item)
    for name in (it for it in lock.servers if only in (None, it)):
        entries = configured.get(name, [])
        server = as_launched(entries[-1], path) if entries else approver.newest(name)
        if is_package(target := str(server.target)):
            server = replace(server, target=split_pin(target)[0])
        server = replace(server, variables=lock.servers[name].launch.env_names)
        yield Candidate(name, partial(_updating, approver, name, server, entries))
    for name in pins:
        is_path = name.startswith((".", "~", "/"))
        yield Candidate(name, partial(approver.skill, located(name, path) if is_path else name))


def discovered(
    approver: Approver, items: list[Item], only: str | None = None
) -> Iterator[Candidate]:
    """All that is found. It is lazy, so that a server that two clients share is approved once."""
    servers = [it for it in items if isinstance(it, Found) and it.server and not it.disabled]
    for item in items:
        if only and not (isinstance(item, Found) and item.name == only):
            continue
        if isinstance(item, FoundPlugin) and (place := item.folder or item.source):
            yield Candidate(item.name, partial(approver.skill, str(place)))
        elif not isinstance(item, Found) or item.disabled:
            continue
        elif item.problem:
            yield Candidate(item.name or str(item.path), partial(_refusing, item.problem))
        elif item.kind == "skill":
            yield Candidate(item.path.name, partial(approver.skill, str(item.path)))
        elif item.server and not _name_of(approver, item):
            in_use = {_name_of(approver, it) for it in servers}
            name = approver.free_name(item.name or "server", item.server, in_use)
            yield Candidate(name, partial(approver.entry, name, item))


def _name_of(approver: Approver, found: Found) -> str | None:
    return name_in(approver.lock, approver.path, as_launched(found, approver.path), found.name)


async def _updating(
    approver: Approver, name: str, server: Launched, entries: list[Found]
) -> Proposal:
    proposal = await approver.server(name, server)
    newest = proposal.entry
    assert isinstance(newest, Approval)
    outdated = [it for it in entries if it.server and other_code(it.server, newest, approver.path)]
    return replace(proposal, outdated=outdated)


async def _granting(approver: Approver, name: str) -> Proposal:
    return approver.with_grants(name)


async def _refusing(problem: str) -> Proposal:
    raise TargetError(problem)
