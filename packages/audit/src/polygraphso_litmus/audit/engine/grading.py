"""Grading an audit's targets side by side. One failure never stops the rest."""

import asyncio
import os
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.agent.published import PublishedDetail
from polygraphso_litmus.audit.discovery.found import FoundSettings
from polygraphso_litmus.audit.engine.cache import GradeCache
from polygraphso_litmus.audit.engine.evidence import EvidenceSource
from polygraphso_litmus.audit.engine.own_files import check_own_file
from polygraphso_litmus.audit.engine.targets import AuditTarget
from polygraphso_litmus.audit.fleet.pools import job_count
from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.audit.repository import Paths
from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.bundle import Bundle, Grade
from polygraphso_litmus.core.errors import ConsentError, LitmusError, SandboxError, UsageError
from polygraphso_litmus.core.options import Progress
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.knowledge.addresses import is_loopback
from polygraphso_litmus.probes.knowledge.hosts import host_of

_DETAIL_LINES = 3
_UNRUN_SERVERS = "Its MCP servers were not run. Install it, and audit with --user."


class Outcome(Struct, frozen=True):
    """A target's grade and where it came from. `Policy.decide` adds the verdict."""

    target: AuditTarget
    subject: Subject
    source: Literal["published", "live", "ungradeable"]
    lacks_sandbox: bool = False  # It could not be run, because no sandbox works here.
    inconclusive: bool = False  # Published from a run with its own launch, or that reached no tool.
    instructions: str = ""  # What a server that was run tells the agent.
    is_reused: bool = False  # The grade is that of an earlier audit.


class Mode(Struct, frozen=True, kw_only=True):
    """What an audit may do to get its grades."""

    jobs: int | None = None
    static: bool = False  # Nothing is run, and nothing is fetched.
    lookup: bool = False  # Published grades are used.
    cached: bool = False  # Grades are kept, and those of unchanged targets are used again.
    regrade: bool = False  # They are kept, but not used.
    loopback: bool = False  # Servers that listen on this machine are called.
    advisories: bool = False  # OSV is asked about the packages.
    approved_only: bool | None = None  # What the lock lacks fails. None: if there is a lock.


class Grader:
    def __init__(
        self,
        settings: Settings,
        mode: Mode,
        paths: Paths,
        notify: Callable[[str], None],
        needs_live_run: Callable[[Outcome], bool],
    ) -> None:
        """`needs_live_run` picks the published grades for which the server is run after all."""
        self._settings = settings
        self._mode = mode
        self._paths = paths
        self._slots = asyncio.Semaphore(job_count(mode.jobs))
        self._notify = notify
        cache = GradeCache(settings.cache_dir) if mode.cached else None
        self._source = EvidenceSource(settings, self._on_progress, cache, mode.regrade)
        self._needs_live_run = needs_live_run
        self._done = 0
        self.left_out: dict[str, None] = {}  # Why files of an index folder were not used, in order.

    async def grade_all(self, targets: Sequence[AuditTarget]) -> list[Outcome]:
        """Targets that differ only in what the sandbox replaces, such as paths, share one run."""
        distinct = {target.launch: target for target in reversed(targets)}
        total = sum(target.kind != "settings" for target in distinct.values())
        async with asyncio.TaskGroup() as group:
            tasks = {
                launch: group.create_task(self._announced(distinct[launch], total))
                for launch in dict.fromkeys(target.launch for target in targets)
            }
        return [_as_own(tasks[target.launch].result(), target) for target in targets]

    async def _announced(self, target: AuditTarget, total: int) -> Outcome:
        async with self._slots:
            result = await self._grade(target)
        if target.kind == "settings":
            return result
        self._done += 1
        outcome = result.subject.grade or "not graded"
        self._notify(f"[{self._done}/{total}] {target.display}: {outcome}")
        return result

    async def _grade(self, target: AuditTarget) -> Outcome:
        published = None
        try:
            _require_gradeable(target)
            self._require_allowed(target)
            published = await self._published(target)
            if published and not self._needs_live_run(published):
                return published
            return await self._live(target)
        except Exception as error:
            if self._settings.debug and not isinstance(error, LitmusError):
                raise
            return _not_run(target, published, error)

    async def _published(self, target: AuditTarget) -> Outcome | None:
        # Requirements add code that the published run did not have, or choose another version.
        is_plain_package = target.is_package and not target.options.requirements
        if not (self._mode.lookup and target.kind == "server" and is_plain_package):
            return None
        from polygraphso_litmus.agent.lookup import check_server

        try:
            lookup = await check_server(target.ref, self._settings)
        except LitmusError as error:
            self._notify(f"Grading {target.display} here, as the lookup failed. {error.message}")
            return None
        self.left_out |= dict.fromkeys(lookup.skipped)
        if not (grade := lookup.exact_grade):
            return None
        version, detail = lookup.graded_version, lookup.polygraph_detail or PublishedDetail()
        summary = f"Published for {f'version {version}' if version else 'this version'}."
        subject = _bare_subject(target, grade, f"{summary} {detail.rationale or ''}".strip())
        inconclusive = detail.default_launch is False or detail.tools_reached == 0
        return Outcome(target, subject, "published", inconclusive=inconclusive)

    def _require_allowed(self, target: AuditTarget) -> None:
        if self._mode.static and (target.kind == "server" or not target.local_path):
            raise LitmusError("A static audit runs nothing and fetches nothing.")
        if _is_on_loopback(target) and not (
            self._mode.loopback or self._settings.allow_private_targets
        ):
            raise LitmusError("It listens on this machine.", "Add --allow-loopback to call it.")

        if target.is_package and any(entry.project for entry in target.entries):
            from polygraphso_litmus.probes.staging.sources import require_trusted

            require_trusted(target.ref, "The project", self._settings)

    async def _live(self, target: AuditTarget) -> Outcome:
        source = self._source
        if isinstance(own := next(iter(target.found), None), FoundSettings):
            return Outcome(target, await in_thread(check_own_file, own, self._paths), "live")
        if _is_on_loopback(target):
            source = replace(source, settings=replace(self._settings, allow_private_targets=True))
        found = await (source.server if target.kind == "server" else source.skill)(target)
        bundle = found.bundle
        subject = (
            Subject.of_server(bundle) if isinstance(bundle, Bundle) else Subject.of_skill(bundle)
        )
        if found.has_unrun_servers:
            summary = f"{subject.summary} {_UNRUN_SERVERS}"
            subject = replace(subject, summary=summary, unchecked=True)
        named = subject if target.is_package else replace(subject, name=target.display)
        return Outcome(
            target, named, "live", instructions=found.instructions, is_reused=found.is_reused
        )

    def _on_progress(self, progress: Progress) -> None:
        if progress.step == "notice":
            self._notify(progress.message)


def _as_own(shared: Outcome, target: AuditTarget) -> Outcome:
    return replace(shared, target=target, subject=replace(shared.subject, origin=target.origin))


def _is_on_loopback(target: AuditTarget) -> bool:
    return is_remote(target.ref) and is_loopback(host_of(target.ref))


def _require_gradeable(target: AuditTarget) -> None:
    if target.problem:
        raise LitmusError(target.problem)
    # The graders prefer a local file, or for a skill a folder, which could pose as a package.
    shadows = os.path.exists if target.kind != "server" else os.path.isfile
    if not target.local_path and shadows(target.ref):
        raise UsageError(
            "A local file has the same name.", "Remove it, or start the name with ./ to grade it."
        )


def _not_run(target: AuditTarget, published: Outcome | None, error: Exception) -> Outcome:
    lacks_sandbox = isinstance(error, ConsentError | SandboxError)
    if published is None:
        subject = _bare_subject(target, None, _cause(error))
        return Outcome(target, replace(subject, unchecked=True), "ungradeable", lacks_sandbox)
    # The published grade stays: if it fails, so does the gate; if it passes, the gate warns.
    summary = f"{published.subject.summary} It could not be run as configured. {_cause(error)}"
    subject = replace(published.subject, summary=summary, unchecked=True)
    return Outcome(target, subject, "published", lacks_sandbox)


def _bare_subject(target: AuditTarget, grade: Grade | None, summary: str) -> Subject:
    return Subject(
        kind=target.kind, name=target.display, grade=grade, summary=summary, origin=target.origin
    )


def _cause(error: Exception) -> str:
    if isinstance(error, ConsentError):
        return "There is no sandbox here. `polygraphso-litmus doctor` says how to get one."
    if not isinstance(error, LitmusError):
        return f"litmus failed with {type(error).__name__}. Run with LITMUS_DEBUG=1 and report it."
    detail = " | ".join(line.strip()[:200] for line in error.last_lines(_DETAIL_LINES))
    return " ".join(filter(None, (error.message, error.advice, detail and f"Output: {detail}")))
