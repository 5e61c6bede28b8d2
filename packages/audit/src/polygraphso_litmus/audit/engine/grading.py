"""Grading the gate's targets side by side. One failure never stops the rest."""

import asyncio
import os
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.agent.published import PublishedDetail
from polygraphso_litmus.audit.engine.targets import AuditTarget
from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.core.bundle import Grade
from polygraphso_litmus.core.errors import ConsentError, LitmusError, SandboxError, UsageError
from polygraphso_litmus.core.options import Progress
from polygraphso_litmus.core.settings import Settings

_DETAIL_LINES = 3


class Outcome(Struct, frozen=True):
    """A target's grade and where it came from. `Policy.decide` adds the verdict."""

    target: AuditTarget
    subject: Subject
    source: Literal["published", "live", "ungradeable"]
    lacks_sandbox: bool = False  # It could not be run, because no sandbox works here.
    inconclusive: bool = False  # Published from a run with its own launch, or that reached no tool.


class Grader:
    def __init__(
        self,
        settings: Settings,
        jobs: int,
        notify: Callable[[str], None],
        *,
        lookup: bool,
        needs_live_run: Callable[[Outcome], bool],
    ) -> None:
        """`needs_live_run` picks the published grades for which the server is run after all."""
        self._settings = settings
        self._slots = asyncio.Semaphore(jobs)
        self._notify = notify
        self._lookup = lookup
        self._needs_live_run = needs_live_run
        self._done = 0
        self.left_out: dict[str, None] = {}  # Why files of an index folder were not used, in order.

    async def grade_all(self, targets: Sequence[AuditTarget]) -> list[Outcome]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._announced(one, len(targets))) for one in targets]
        return [task.result() for task in tasks]

    async def _announced(self, target: AuditTarget, total: int) -> Outcome:
        async with self._slots:
            result = await self._grade(target)
        self._done += 1
        outcome = result.subject.grade or "not graded"
        self._notify(f"[{self._done}/{total}] {target.display}: {outcome}")
        return result

    async def _grade(self, target: AuditTarget) -> Outcome:
        published = None
        try:
            _require_gradeable(target)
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
        if not (self._lookup and target.kind == "server" and is_plain_package):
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

    async def _live(self, target: AuditTarget) -> Outcome:
        if target.kind == "skill":
            from polygraphso_litmus.probes.skill_harness import grade_skill

            subject = Subject.of_skill((await grade_skill(target.ref, self._settings)).safety)
        else:
            from polygraphso_litmus.probes.harness import grade_server

            run = await grade_server(target.ref, target.options, self._settings, self._on_progress)
            subject = Subject.of_server(run.bundle)
        name = subject.name if target.is_package else target.display
        return Outcome(target, replace(subject, name=name, origin=target.origin), "live")

    def _on_progress(self, progress: Progress) -> None:
        if progress.step == "notice":
            self._notify(progress.message)


def _require_gradeable(target: AuditTarget) -> None:
    if target.problem:
        raise LitmusError(target.problem)
    # The graders prefer a local file, or for a skill a folder, which could pose as a package.
    shadows = os.path.exists if target.kind == "skill" else os.path.isfile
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
