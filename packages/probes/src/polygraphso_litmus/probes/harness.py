"""The one flow: stage, launch, exercise, write a transcript, then check it."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cache

from msgspec import Struct

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.options import OnProgress, Progress, RunOptions, ignore_progress
from polygraphso_litmus.core.rubric import is_failing
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.core.transcript import Transcript
from polygraphso_litmus.probes.exercise.clients import exercise_server
from polygraphso_litmus.probes.exercise.payloads import JAILBREAKS, PAYLOADS
from polygraphso_litmus.probes.exercise.server import Server, open_server
from polygraphso_litmus.probes.exercise.transcribe import transcribe, with_exchanges
from polygraphso_litmus.probes.launch.staged import OnStaged
from polygraphso_litmus.probes.secrets.redaction import Redactor
from polygraphso_litmus.probes.secrets.search import CanarySearch


class Graded(Struct, frozen=True):
    bundle: Bundle
    transcript: Transcript


class LiveSurface(Struct, frozen=True):
    server_ref: str
    resolved_version: str | None
    surface: Surface


async def grade_server(
    target: str,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress = ignore_progress,
    on_staged: OnStaged | None = None,
) -> Graded:
    """Raises LitmusError if there is no grade. Cancelling it tears the sandbox down."""
    ran_at = settings.timestamp()
    async with AsyncExitStack() as running:
        server = await running.enter_async_context(
            open_server(
                target, options, settings, progress, on_staged, _load_checks, with_spare=True
            )
        )
        progress(Progress("list", f"tools listed: {len(server.surface.tools)}"))
        transcript = await _record(server, settings, ran_at, progress)
        progress(Progress("judge", "checking the transcript"))
        # In a thread, so that other runs in this loop do not take the pause for their server's,
        # and so that the sandboxes can be taken down meanwhile.
        judging = asyncio.create_task(in_thread(_load_checks(), transcript))
        try:
            await running.aclose()
            bundle = await judging
        finally:
            judging.cancel()
    has_tools = any(surface.tools for surface in transcript.first_surfaces)
    if not has_tools and not is_failing(bundle.grade):
        raise TargetError(
            "The server lists no tools, so there is nothing to grade.",
            "If its tools depend on settings, give them with --server-env or --server-arg.",
        )
    return Graded(bundle, transcript)


async def live_surface(
    target: str, options: RunOptions, settings: Settings, progress: OnProgress = ignore_progress
) -> LiveSurface:
    """What the server advertises now, exactly as a bundle would record it. No tool is called."""
    async with open_server(target, options, settings, progress) as server:
        redactor = Redactor.for_surface(options.server_env, server.private())
        label = CanarySearch(server.planting.canaries).labelled
        surface = redactor.surface(server.surface).with_text(label)
        return LiveSurface(server.staged.server_ref, server.staged.resolved_version, surface)


async def _record(
    server: Server, settings: Settings, ran_at: str, progress: OnProgress
) -> Transcript:
    """Only the checks know which hosts are undeclared, so they say what experiments follow."""
    from polygraphso_litmus.probes.checks.read_ahead import ReadAhead
    from polygraphso_litmus.probes.checks.run import Run
    from polygraphso_litmus.probes.checks.upstreams import open_questions

    deadline = asyncio.get_running_loop().time() + server.connection.options.timeout
    read_ahead = ReadAhead([PAYLOADS.page_text, *sorted(JAILBREAKS)])
    exercises = await exercise_server(server, deadline, progress, read_ahead)
    transcript = await transcribe(server, exercises, settings, ran_at)
    if not (questions := open_questions(Run(transcript))):
        return transcript
    from polygraphso_litmus.probes.exercise.experiments import run_experiments

    trials = await run_experiments(
        server, questions, exercises[0].known_tools(), deadline, progress
    )
    return with_exchanges(transcript, server, trials)


@cache
def _load_checks() -> Callable[[Transcript], Bundle]:
    """Slow the first time, so it is first called while the server boots."""
    from polygraphso_litmus.probes.evidence.assemble import bundle_from
    from polygraphso_litmus.probes.text.scan import warm_up

    warm_up()
    return bundle_from
