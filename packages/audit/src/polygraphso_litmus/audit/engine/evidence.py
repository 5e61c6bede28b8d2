"""Getting one target's bundle: from the cache if it is unchanged, or else by grading it."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.found import Found, FoundPlugin
from polygraphso_litmus.audit.discovery.plugins import of_plugin
from polygraphso_litmus.audit.discovery.secrets import without_secrets
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.audit.engine.cache import CachedGrade, GradeCache
from polygraphso_litmus.audit.engine.targets import AuditTarget
from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.options import OnProgress
from polygraphso_litmus.core.refs import is_exactly_pinned
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.skill_bundle import SkillBundle

if TYPE_CHECKING:
    from polygraphso_litmus.probes.staging.interface import Staged

LATEST_HOLDS = 3600  # Seconds for which an unpinned package is taken to have no newer version.


class Evidence(Struct, frozen=True):
    bundle: Bundle | SkillBundle
    instructions: str = ""  # A server's.
    has_unrun_servers: bool = False  # Those of a fetched plugin, which discovery never saw.
    is_reused: bool = False


class EvidenceSource(Struct, frozen=True):
    """Without a cache, everything is graded afresh and nothing is kept."""

    settings: Settings
    progress: OnProgress
    cache: GradeCache | None = None
    regrade: bool = False

    async def server(self, target: AuditTarget) -> Evidence:
        key = self._server_key(target)
        kept = self._find(key)
        if kept and kept.server and await self._is_still_served(target, key, kept, kept.server):
            return Evidence(kept.server, kept.instructions, is_reused=True)

        from polygraphso_litmus.probes.harness import grade_server

        stagings: list[CachedGrade] = []

        def note_files(staged: "Staged") -> None:
            if self.cache:
                stagings.append(self.cache.ungraded(self._files_of(target, staged)))

        run = await grade_server(
            target.ref, target.options, self.settings, self.progress, note_files
        )
        text = run.transcript.surface.instructions
        instructions = text if isinstance(text, str) else ""
        if self.cache:
            ungraded = stagings[-1] if stagings else self.cache.ungraded({})
            self.cache.keep(key, replace(ungraded, server=run.bundle, instructions=instructions))
        return Evidence(run.bundle, instructions)

    async def skill(self, target: AuditTarget) -> Evidence:
        """The bundle of a skill or a plugin."""
        if not (self.cache and target.local_path):
            return await self._read(target)
        folder = os.path.realpath(target.ref)
        key = (target.kind, target.ref, folder, target.plugin and target.plugin.listings)
        if (kept := self._find(key)) and kept.skill:
            return Evidence(kept.skill, is_reused=True)
        ungraded = self.cache.ungraded({folder: ()})
        evidence = await self._read(target)
        self.cache.keep(key, replace(ungraded, skill=evidence.bundle))
        return evidence

    def _find(self, key: tuple[object, ...]) -> CachedGrade | None:
        return self.cache.find(key) if self.cache and not self.regrade else None

    async def _read(self, target: AuditTarget) -> Evidence:
        from polygraphso_litmus.probes.skill_harness import grade_skill

        if target.plugin:
            return await _read_plugin(target.ref, target.plugin, self.settings)
        return Evidence(_redacted((await grade_skill(target.ref, self.settings)).safety))

    def _server_key(self, target: AuditTarget) -> tuple[object, ...]:
        options, settings = target.options, self.settings
        place = target.ref, target.local_path and os.path.realpath(target.ref)
        variables = sorted(options.server_env.items()), sorted(options.canary_env)
        launch = options.server_args, variables, options.entry, options.requirements
        limits = options.timeout, options.chosen_sandbox(settings), settings.docker_image
        return place, launch, limits, settings.egress_allowlist, settings.client_name

    def _files_of(self, target: AuditTarget, staged: "Staged") -> dict[str, list[str]]:
        """What the server saw of this disk. A stage in the cache never changes."""
        stages = self.settings.cache_dir.resolve()
        seen = {
            str(mount.source): list(mount.hidden)
            for mount in staged.mounts
            if not mount.source.resolve().is_relative_to(stages)
        }
        own = target.local_path and os.path.isfile(target.ref)
        return seen | ({os.path.realpath(target.ref): []} if own else {})

    async def _is_still_served(
        self, target: AuditTarget, key: tuple[object, ...], kept: CachedGrade, bundle: Bundle
    ) -> bool:
        """A remote, or a package with no pin, is asked for its version and surface."""
        now = int(time.time())
        if target.local_path or is_exactly_pinned(target.ref):
            return True
        if target.is_package and now - kept.confirmed_at < LATEST_HOLDS:
            return True

        from polygraphso_litmus.probes.harness import live_surface

        live = await live_surface(target.ref, target.options, self.settings, self.progress)
        is_same = (live.resolved_version, live.surface.surface_hash()) == (
            bundle.resolved_version,
            bundle.surface_hash,
        )
        if is_same and self.cache:
            self.cache.keep(key, replace(kept, confirmed_at=now))
        return is_same


async def _read_plugin(ref: str, plugin: FoundPlugin, settings: Settings) -> Evidence:
    from polygraphso_litmus.probes.plugins.grade import grade_plugin
    from polygraphso_litmus.probes.skills.folder import read_folder
    from polygraphso_litmus.probes.staging.skill_source import locate

    listed = [
        (Path(os.path.relpath(it.path, plugin.folder or it.path.parent)).as_posix(), it.entry)
        for it in plugin.listings
    ]
    async with locate(ref, settings) as at:
        folder = await in_thread(read_folder, at.folder)
        ran_at = settings.timestamp()
        bundle = await in_thread(grade_plugin, folder, listed, at.skill_ref, at.commit, ran_at)
        scope = Scope(at.folder, Path(), at.folder)
        unseen = () if plugin.folder else of_plugin(at.folder, scope, plugin.listings)
        has_servers = any(isinstance(it, Found) for it in unseen)
        return Evidence(_redacted(bundle), has_unrun_servers=has_servers)


def _redacted(bundle: SkillBundle) -> SkillBundle:
    """Findings quote the lines of a user's files, and those may hold the user's secrets."""

    def redacted(findings: list[Finding]) -> list[Finding]:
        return [
            replace(it, match=without_secrets(it.match), context=without_secrets(it.context or ""))
            for it in findings
        ]

    categories = [replace(it, findings=redacted(it.findings)) for it in bundle.categories]
    return replace(bundle, categories=categories, advisories=redacted(bundle.advisories))
