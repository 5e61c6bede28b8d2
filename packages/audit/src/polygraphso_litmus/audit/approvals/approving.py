"""Grading servers, skills and plugins for the lock. The caller accepts or drops each proposal."""

import os
import re
from collections.abc import Container, Mapping, Sequence
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.agent.approval import Approval, Grants, approval_from, findings_to_waive
from polygraphso_litmus.agent.guard.code import code_digest, dependency_pins
from polygraphso_litmus.agent.guard.folders import names_a_path
from polygraphso_litmus.agent.identity import public_ref, split_pin
from polygraphso_litmus.agent.lock import Pin, located, portable, read_lock_or_empty, write_lock
from polygraphso_litmus.audit.approvals.changes import approval_changes, pin_changes
from polygraphso_litmus.audit.approvals.entries import ConfigEntry
from polygraphso_litmus.audit.approvals.matching import (
    Launched,
    as_launched,
    is_local,
    is_same_target,
)
from polygraphso_litmus.audit.discovery.found import ConfiguredServer, Found, UnusableError
from polygraphso_litmus.audit.discovery.values import Scope, Values
from polygraphso_litmus.audit.engine.waivers import waivers_file, waiving
from polygraphso_litmus.audit.rules.rulebook import RULES
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import LaunchOptions, OnProgress, RunOptions
from polygraphso_litmus.core.refs import is_package, is_remote
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.evidence.diff import Change
from polygraphso_litmus.probes.knowledge.clients import PLUGIN_MANIFESTS
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.sandbox.image_root import image_among
from polygraphso_litmus.probes.staging.interface import Staged

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")


class Proposal(Struct, frozen=True):
    section: str  # Of the lock: "servers", "skills" or "plugins".
    name: str
    entry: Approval | Pin
    changes: Sequence[Change] | None  # From what the lock has under that name, if anything.
    confined: bool = True  # Whether the guard can run it in a sandbox.
    path_variables: Mapping[str, str] = {}  # Unlike an argument, such a one grants nothing.
    outdated: Sequence[Found] = ()  # The entries that pin the version which it replaces.


class Approver:
    def __init__(
        self,
        path: Path,
        options: RunOptions,
        grants: Grants,
        waivers: Path | None,
        settings: Settings,
        progress: OnProgress,
    ) -> None:
        """`grants` are added to each server's own."""
        grants.validate()
        for rule in (it.partition(":")[0] for it in grants.waive):
            if rule not in RULES:
                raise UsageError(f"There is no rule {rule!r} to waive.", "`rules` lists them all.")
        self.path = path
        self.lock = read_lock_or_empty(path)
        self._options = options
        read, write = ([portable(it, path) for it in each] for each in (grants.read, grants.write))
        self._grants = replace(grants, read=read, write=write)
        self.has_grants = bool(grants.flags())
        self._waivers = waivers_file(waivers, path.parent)
        self._settings = settings
        self._progress = progress

    def accept(self, proposal: Proposal) -> None:
        """The file is read again, as a grade takes long enough for it to have been edited."""
        lock = read_lock_or_empty(self.path)
        section = {**getattr(lock, proposal.section), proposal.name: proposal.entry}
        self.lock = replace(lock, **{proposal.section: section})
        write_lock(self.path, self.lock)

    def with_grants(self, name: str) -> Proposal:
        """More for a server that is approved already. It needs no grade."""
        approval = self.lock.servers[name]
        return Proposal("servers", name, replace(approval, grants=self._grants_of(name)), None)

    def differs(self, proposal: Proposal) -> bool:
        return bool(getattr(self.lock, proposal.section).get(proposal.name) != proposal.entry)

    def free_name(
        self, wanted: str, server: ConfiguredServer, in_use: Container[str | None] = ()
    ) -> str:
        """`wanted`, unless another server has it, or another launch of this one."""
        numbered = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
        names = (name for name in numbered if name not in in_use)
        taken = self.lock.servers
        return next(
            it for it in names if it not in taken or is_same_target(server, taken[it], self.path)
        )

    async def entry(self, name: str, found: Found) -> Proposal:
        from polygraphso_litmus.probes.staging.sources import require_trusted

        server = as_launched(found, self.path)
        if found.project:
            require_trusted(str(server.target), "The project", self._settings)
        proposal = await self.server(name, server)
        entry = ConfigEntry(found, self.path)
        values = {it: entry.scope.expand(value) for it, value in entry.variables.items()}
        paths = {it: values[it] for it in server.server_env if values.get(it, "").startswith("/")}
        return replace(proposal, path_variables=paths)

    async def server(self, name: str, server: Launched) -> Proposal:
        from polygraphso_litmus.probes.harness import grade_server

        target, stages = str(server.target), list[Staged]()
        options = self._options.with_launch(server)
        graded = await grade_server(target, options, self._settings, self._progress, stages.append)
        ref = graded.bundle.server_ref
        if isinstance(server.target, Path) and (is_package(ref) or is_remote(ref)):
            raise UsageError(
                f"{target} only stands for {ref}.", "Approve that, with its arguments."
            )
        before = self.lock.servers.get(name)
        is_same = before is not None and is_same_target(server, before, self.path)
        grants = self._grants_of(name) if is_same else self._grants
        shown = portable(target, self.path) if isinstance(server.target, Path) else target
        aliases = {shown, ref}
        approval = approval_from(graded.bundle, waiving(grants, self._waivers, aliases))
        approval = replace(
            approval,
            args=list(server.written_args),
            launch=replace(approval.launch, env_names=sorted(server.variables)),
            grants=grants,
            dependencies=dependency_pins(stages[-1]) if stages else [],
        )
        if isinstance(server.target, Path):
            approval = replace(approval, target=shown)
            # The stage of an archive or a program is in this machine's cache.
            if not (approval.is_pinned_by_digest and os.path.isfile(target)):
                sources = [mount.source for mount in stages[-1].own_mounts]
                names = [portable(source, self.path) for source in sources]
                approval = replace(approval, code=names, code_digest=code_digest(sources))
        changes = approval_changes(before, approval, graded.bundle) if before else None
        confined = bool(stages) and not image_among(stages[-1].mounts)
        return Proposal("servers", name, approval, changes, confined)

    async def skill(self, target: str) -> Proposal:
        """Grade a skill or a plugin. Raises NotApprovedError for a failing grade."""
        from polygraphso_litmus.probes.skill_harness import grade_skill

        bundle = (await grade_skill(target, self._settings)).safety
        name = portable(_folder_of(target), self.path) if os.path.exists(target) else target
        findings_to_waive(bundle, name, waiving(self._grants, self._waivers, {name, target}))
        section = "skills" if bundle.kind == "skill" else "plugins"
        pin, before = Pin(bundle.content_hash, bundle.grade), getattr(self.lock, section).get(name)
        return Proposal(section, name, pin, pin_changes(before, pin) if before else None)

    def newest(self, name: str) -> Launched:
        """An approved server without its version. The lock keeps no variable's value."""
        approval = self.lock.servers[name]
        launch, known = approval.launch, {**self._settings.environ, **self._options.server_env}
        env = {
            it: known.get(it, "") for it in launch.env_names if it in known or is_secret_name(it)
        }
        adapted = self.configured(approval.target, LaunchOptions(server_env=env))
        target = (
            Path(located(approval.target, self.path)) if is_local(approval) else approval.target
        )
        unset = [it for it, value in env.items() if not value]
        in_arguments = _PLACEHOLDER.findall(" ".join(launch.args))
        return Launched(
            target=target,
            server_args=launch.args,
            written_args=approval.args,
            server_env={it: value for it, value in adapted.server_env.items() if it not in unset},
            canary_env=list(dict.fromkeys([*adapted.canary_env, *unset, *in_arguments])),
            entry=launch.entry,
            requirements=launch.requirements,
        )

    def configured(self, target: str, launch: LaunchOptions) -> Launched:
        """Adapt a named target as a config's entry is: to sample files, with no real secret."""
        if is_remote(target) and public_ref(target) != target:
            raise UsageError(
                "That URL seems to hold a secret, which must not go into a lock.",
                "Give the secret with --bearer or --header, or use `guard --bundle`.",
            )
        values = Values(Scope(Path.cwd(), Path.home()))
        try:
            env, args = values.environment(launch.server_env), values.arguments(launch.server_args)
        except UnusableError as error:
            raise UsageError(f"The server cannot be approved. {error}") from None
        given = [self._portable_argument(argument) for argument in launch.server_args]
        is_path = not (is_package(target) or is_remote(target))
        return Launched(
            target=Path(target) if is_path else target,
            server_args=args,
            written_args=[
                path if names_a_path(argument) else blanked
                for argument, path, blanked in zip(
                    launch.server_args, given, values.written(given, args), strict=True
                )
            ],
            server_env=env,
            canary_env=values.canaries,
            variables=list(launch.server_env),
            entry=launch.entry,
            requirements=launch.requirements,
        )

    def _portable_argument(self, argument: str) -> str:
        flag, equals, path = argument.rpartition("=")
        return flag + equals + portable(path, self.path) if names_a_path(path) else argument

    def _grants_of(self, name: str) -> Grants:
        return self.lock.servers[name].grants.joined(self._grants)


def default_name(target: str) -> str:
    if is_remote(target):
        return target.split("/")[2]
    if is_package(target):
        return split_pin(target)[0].rpartition("/")[2]
    return Path(target).resolve().stem


def is_skill_or_plugin(target: str) -> bool:
    marks = ("SKILL.md", *PLUGIN_MANIFESTS)
    return any(os.path.isfile(os.path.join(_folder_of(target), mark)) for mark in marks)


def _folder_of(skill: str) -> str:
    return os.path.dirname(skill) or "." if os.path.basename(skill) == "SKILL.md" else skill
