"""What one run of the gate covers: the targets that were named, then those that were found."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.found import Found
from polygraphso_litmus.audit.discovery.search import skills_inside
from polygraphso_litmus.audit.reports.subject import Origin
from polygraphso_litmus.audit.repository import shown_path
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import REGISTRIES, is_remote, kind_of
from polygraphso_litmus.probes.wire.credentials import public_url


class AuditTarget(Struct, frozen=True, kw_only=True):
    """A server or skill that the gate covers."""

    kind: Literal["server", "skill"]
    ref: str  # What the grader is given. A named URL may hold a secret here.
    display: str
    options: RunOptions = RunOptions()
    origin: Origin | None = None
    problem: str | None = None  # Why it cannot be graded.

    @property
    def is_package(self) -> bool:
        return kind_of(self.ref).name in REGISTRIES

    @property
    def has_own_launch(self) -> bool:
        """Whether it is started otherwise than by default, which can give it other tools."""
        return any((self.options.server_args, self.options.server_env, self.options.entry))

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
    """The named skill, or all those inside a folder that is not itself a skill."""
    target = _with_origin(AuditTarget(kind="skill", ref=text, display=text))
    inside = skills_inside(target.origin.path, project) if target.origin else []
    return [
        found_target(found, RunOptions(), project) for found in inside if isinstance(found, Found)
    ] or [target]


def found_target(found: Found, options: RunOptions, project: Path) -> AuditTarget:
    file, origin = shown_path(found.path, project), Origin(found.path, found.line, found.name)
    if found.kind == "skill":
        ref = _as_ref(found.path)
        return AuditTarget(
            kind="skill", ref=ref, display=file, origin=origin, problem=found.problem
        )
    if not (server := found.server):
        display = file if found.name is None else f"{found.name} ({file})"
        return AuditTarget(
            kind="server", ref=file, display=display, origin=origin, problem=found.problem
        )
    return AuditTarget(
        kind="server",
        ref=_as_ref(server.target) if isinstance(server.target, Path) else server.target,
        display=server.shown_target(project),
        origin=origin,
        options=options.with_launch(server),
    )


def in_order(targets: Iterable[AuditTarget]) -> list[AuditTarget]:
    """Servers, then skills. A repeat is dropped, but the same server launched otherwise is not."""
    unique: dict[Sequence[object], AuditTarget] = {}
    for target in sorted(targets, key=lambda target: target.kind):
        first = unique.setdefault(_identity(target), target)
        if target.origin and target.origin.line and not (first.origin and first.origin.line):
            unique[_identity(target)] = replace(first, origin=target.origin)
    return list(unique.values())


def _with_origin(target: AuditTarget) -> AuditTarget:
    path = target.local_path
    return replace(target, origin=Origin(path)) if path and os.path.exists(path) else target


def _identity(target: AuditTarget) -> Sequence[object]:
    if target.problem:
        return target.display, target.problem
    path = target.local_path
    place = os.path.realpath(path) if path and os.path.exists(path) else target.ref
    return target.kind, place, target.options.launch_key()


def _as_ref(path: Path) -> str:
    """A path that cannot be taken for a ref, and is short where it can be."""
    here = Path.cwd().resolve()
    return f"./{path.relative_to(here).as_posix()}" if path.is_relative_to(here) else str(path)
