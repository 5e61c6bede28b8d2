"""What one audit covers: the targets that were named, then those that were found."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.found import Found, FoundPlugin, FoundSettings, Item
from polygraphso_litmus.audit.discovery.search import skills_inside
from polygraphso_litmus.audit.reports.subject import Origin, TargetKind
from polygraphso_litmus.audit.repository import shown_path
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import REGISTRIES, is_remote, kind_of
from polygraphso_litmus.probes.wire.credentials import public_url


class AuditTarget(Struct, frozen=True, kw_only=True):
    """A server, skill, plugin or settings file that an audit covers."""

    kind: TargetKind
    ref: str  # What the grader is given. A named URL may hold a secret here.
    display: str
    options: RunOptions = RunOptions()
    origin: Origin | None = None
    problem: str | None = None  # Why it cannot be graded.
    found: tuple[Item, ...] = ()  # Each place that sets it up.

    @property
    def entries(self) -> list[Found]:
        return [one for one in self.found if isinstance(one, Found)]

    @property
    def plugin(self) -> FoundPlugin | None:
        return next((one for one in self.found if isinstance(one, FoundPlugin)), None)

    @property
    def written_args(self) -> tuple[str, ...]:
        """A server's arguments, with the paths that its config gives."""
        servers = (one.server for one in self.entries if one.server)
        return next((tuple(server.written_args) for server in servers), ())

    @property
    def launch(self) -> tuple[object, ...]:
        """Equal for targets that would be graded in just the same way."""
        if self.problem:
            return self.display, self.problem
        path = self.local_path
        place = os.path.realpath(path) if path and os.path.exists(path) else self.ref
        return self.kind, place, self.options.launch_key()

    @property
    def is_package(self) -> bool:
        return kind_of(self.ref).name in REGISTRIES

    @property
    def has_own_launch(self) -> bool:
        """Whether it is started otherwise than by default, which can give it other tools."""
        options = self.options
        return any((options.server_args, options.server_env, options.entry, options.fixtures))

    @property
    def local_path(self) -> Path | None:
        return None if self.is_package or is_remote(self.ref) else Path(self.ref)


def named_server(text: str, options: RunOptions, headers: Mapping[str, str]) -> AuditTarget:
    """A server that the user named. Only such a one gets `headers`, never a discovered one."""
    target = AuditTarget(kind="server", ref=text, display=text, options=options)
    if is_remote(text):
        return replace(target, display=public_url(text), options=replace(options, headers=headers))
    return _with_origin(target)


def named_skills(text: str, project: Path) -> list[AuditTarget]:
    """The named skill, or all the skills and plugins in a folder that is not itself a skill."""
    target = _with_origin(AuditTarget(kind="skill", ref=text, display=text))
    inside = skills_inside(target.origin.path, project) if target.origin else []
    return [found_target(found, RunOptions(), project) for found in inside] or [target]


def found_target(found: Item, options: RunOptions, project: Path) -> AuditTarget:
    if isinstance(found, FoundPlugin):
        return _plugin_target(found, project)
    file = shown_path(found.path, project)
    target = AuditTarget(kind="skill", ref=_as_ref(found.path), display=file, found=(found,))
    if isinstance(found, FoundSettings):
        return replace(target, kind="settings", origin=Origin(found.path))
    target = replace(
        target, origin=Origin(found.path, found.line, found.name), problem=found.problem
    )
    if found.kind == "skill":
        return target
    if not (server := found.server):
        display = file if found.name is None else f"{found.name} ({file})"
        return replace(target, kind="server", ref=file, display=display)
    return replace(
        target,
        kind="server",
        ref=_as_ref(server.target) if isinstance(server.target, Path) else server.target,
        display=server.shown_target(project),
        options=options.with_launch(server),
    )


def in_order(targets: Iterable[AuditTarget]) -> list[AuditTarget]:
    """By kind. Repeats become one target, but the same server set up otherwise is another."""
    unique: dict[Sequence[object], AuditTarget] = {}
    for target in sorted(targets, key=lambda target: get_args(TargetKind).index(target.kind)):
        identity = (*target.launch, target.written_args)
        if (first := unique.setdefault(identity, target)) is not target:
            gains_a_line = _line_of(target) and not _line_of(first)
            found = first.found + tuple(one for one in target.found if one not in first.found)
            origin = target.origin if gains_a_line else first.origin
            unique[identity] = replace(first, origin=origin, found=found)
    return list(unique.values())


def _line_of(target: AuditTarget) -> int | None:
    return target.origin.line if target.origin else None


def _plugin_target(plugin: FoundPlugin, project: Path) -> AuditTarget:
    if plugin.folder:
        ref, display = _as_ref(plugin.folder), shown_path(plugin.folder, project)
        origin = Origin(plugin.folder, None, plugin.name)
    else:
        origin = Origin(plugin.listings[0].path, plugin.listings[0].line, plugin.name)
        ref = display = plugin.source or f"{plugin.name} ({shown_path(origin.path, project)})"
    return AuditTarget(
        kind="plugin",
        ref=ref,
        display=display,
        origin=origin,
        problem=plugin.problem,
        found=(plugin,),
    )


def _with_origin(target: AuditTarget) -> AuditTarget:
    path = target.local_path
    return replace(target, origin=Origin(path)) if path and os.path.exists(path) else target


def _as_ref(path: Path) -> str:
    """A path that cannot be taken for a ref, and is short where it can be."""
    here = Path.cwd().resolve()
    return f"./{path.relative_to(here).as_posix()}" if path.is_relative_to(here) else str(path)
