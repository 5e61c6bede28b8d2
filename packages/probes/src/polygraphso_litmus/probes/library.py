"""Grading for programs. Without `settings`, each call reads the environment."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from polygraphso_litmus.core.blocking import blocking_twin, run_blocking
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.files import read_json, require_writable, write_record
from polygraphso_litmus.core.options import DEFAULT_OPTIONS, OnProgress, RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.skill_bundle import SkillBundle


async def run_litmus_async(
    target: str | os.PathLike[str],
    *,
    server_args: Sequence[str] = (),
    server_env: Mapping[str, str] | None = None,
    entry: str | None = None,
    requirements: Sequence[str] = (),
    config: str | os.PathLike[str] | None = None,
    headers: Mapping[str, str] | None = None,
    sandbox: str | None = None,
    unsafe_host_exec: bool = False,
    allow_state_changing: bool = False,
    timeout: float = DEFAULT_OPTIONS.timeout,
    start_timeout: float = DEFAULT_OPTIONS.start_timeout,
    install_timeout: float = DEFAULT_OPTIONS.install_timeout,
    transcript: str | os.PathLike[str] | None = None,
    progress: OnProgress | None = None,
    settings: Settings | None = None,
) -> Bundle:
    """Grade an MCP server: a ref, a path or a URL.

    Raises LitmusError if there is no grade. The server runs on the host only with
    `unsafe_host_exec`. Cancelling the call tears its sandbox down. `transcript` is a file in
    which to save all that the run saw, for `replay`.
    """
    from polygraphso_litmus.probes.harness import grade_server
    from polygraphso_litmus.probes.staging.config_file import with_config

    options = RunOptions(
        server_args=server_args,
        server_env=server_env or {},
        entry=entry,
        requirements=requirements,
        headers=headers or {},
        sandbox=sandbox,
        unsafe_host_exec=unsafe_host_exec,
        allow_state_changing=allow_state_changing,
        timeout=timeout,
        start_timeout=start_timeout,
        install_timeout=install_timeout,
    )
    options = with_config(options, config)
    settings = settings or Settings.from_env()
    if transcript:
        require_writable(Path(transcript))
    graded = await grade_server(os.fspath(target), options, settings, progress or ignore_progress)
    if transcript:
        write_record(Path(transcript), graded.transcript)
    return graded.bundle


run_litmus = blocking_twin(run_litmus_async)


def run_skill_litmus(
    target: str | os.PathLike[str], *, settings: Settings | None = None
) -> SkillBundle:
    """Grade a skill without running it: a folder, a SKILL.md, or a GitHub ref or URL."""
    from polygraphso_litmus.probes.skill_harness import grade_skill

    return run_blocking(grade_skill(os.fspath(target), settings or Settings.from_env())).safety


def replay(transcript: str | os.PathLike[str] | Mapping[str, Any]) -> Bundle:
    """Grade a saved transcript again, offline. It is a file's path or decoded JSON."""
    from polygraphso_litmus.core.transcript import parse_transcript
    from polygraphso_litmus.probes.evidence.assemble import bundle_from

    if isinstance(transcript, Mapping):
        return bundle_from(parse_transcript(dict(transcript), "The value"))
    return bundle_from(parse_transcript(read_json(Path(transcript)), os.fspath(transcript)))
