"""Running a target's install scripts among the planted secrets, and keeping what they did.

They run on a throw-away copy, so nothing that they make from the fake network's replies lasts.
What was seen is cached with the canaries of that run, so that later grades judge the same events.
"""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from polygraphso_litmus.core.options import OnProgress, Progress
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.transcript import Canary, Exchange
from polygraphso_litmus.core.version import METHODOLOGY_VERSION, VERSION
from polygraphso_litmus.probes.exercise.canaries import Planting
from polygraphso_litmus.probes.exercise.fixtures import fixture_files
from polygraphso_litmus.probes.launch import script_runner
from polygraphso_litmus.probes.sandbox.interface import Backend, Session, TargetProcess, World
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Recipe, StageCache, digest
from polygraphso_litmus.probes.staging.install_scripts import InstallScript
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.node.scripts import MOST_SCRIPTED_PACKAGES

INSTALLATION_FORMAT_VERSION = 1
SCRIPT_SECONDS = 60  # Not counting the time that it waits for a CPU.
_FILE = "installation.json"
# Compiling shows nothing and can take minutes. The steps around it still run.
_NO_COMPILER = {"CC": "true", "CXX": "true", "AR": "true", "MAKEFLAGS": "--ignore-errors"}


class Installation(Record, frozen=True):
    """What install scripts were seen to do."""

    format_version: int
    exchanges: list[Exchange] = []
    canaries: list[Canary] = []
    unseen: list[str] = []
    wrote_code: bool = False


NOTHING = Installation(INSTALLATION_FORMAT_VERSION)


async def watch_installation(
    staged: Staged, backend: Backend, settings: Settings, progress: OnProgress
) -> Installation:
    seen = await _scripts_watched(staged, backend, settings, progress)
    stubs = [f"Its native module {name} could not be run here." for name in staged.variant.stubs]
    return replace(seen, unseen=[*seen.unseen, *staged.unwatched, *stubs])


async def _scripts_watched(
    staged: Staged, backend: Backend, settings: Settings, progress: OnProgress
) -> Installation:
    if not staged.install_scripts or backend.kind == "host":
        return NOTHING

    async def fill(draft: Draft) -> Contents:
        seen = await _run_all(staged, backend, progress)
        (draft.files / _FILE).write_text(json.dumps(seen.to_dict()))
        return Contents()

    versions = (VERSION, METHODOLOGY_VERSION, INSTALLATION_FORMAT_VERSION)
    recipe = Recipe(
        subject=f"install scripts of {staged.server_ref}",
        version=staged.resolved_version or "",
        runtime=backend.kind,
        inputs=digest(staged.install_key, staged.node_version, *versions),
        source="",
    )
    kept = await StageCache(settings.cache_dir).find_or_make(recipe, fill, lambda: None)
    return read_installation(kept.files / _FILE)


def read_installation(path: Path) -> Installation:
    return msgspec.convert(json.loads(path.read_bytes()), Installation)


async def _run_all(staged: Staged, backend: Backend, progress: OnProgress) -> Installation:
    planting = Planting()
    planting.plant_everywhere()
    scripts: Sequence[InstallScript] = staged.install_scripts[:MOST_SCRIPTED_PACKAGES]
    exchanges, unseen, wrote_code = [], [], False
    if len(scripts) < len(staged.install_scripts):
        unseen.append(f"The install scripts of only {len(scripts)} packages were run.")
    world = World(files=fixture_files() | planting.files, mounts=staged.mounts)
    async with backend.session(world) as session:
        for script in scripts:
            name = visible(script.package, 100)
            progress(Progress("stage", f"Watching the installation of {name}"))
            code = await _run(session, script, planting)
            observed = await session.observe()
            exchanges.append(Exchange("install", observed=observed, package=script.package))
            if code == script_runner.CHANGED_CODE:
                wrote_code = True
            elif code != script_runner.FINISHED:
                unseen.append(f"The installation of {name} could not be watched to its end.")
    return Installation(
        INSTALLATION_FORMAT_VERSION, exchanges, planting.canaries, unseen, wrote_code
    )


async def _run(session: Session, script: InstallScript, planting: Planting) -> int | None:
    """The runner's exit code, or None if it ran out of time."""
    runner = Path(script_runner.__file__).read_text(encoding="utf-8")
    argv = ["python3", "-I", "-S", "-c", runner, script.folder, script.root]
    env = {**planting.env, **_NO_COMPILER, **script.env}
    # Its own folder is copied only if the whole tree is too large.
    copies = [script.root, script.folder]
    process = await session.launch([*argv, json.dumps(script.commands)], env, copies)
    try:
        return await _wait(process)
    finally:
        await process.stop()


async def _wait(process: TargetProcess) -> int | None:
    clock = asyncio.get_running_loop().time
    started, waited_before = clock(), await process.cpu_wait()
    while clock() - started - (await process.cpu_wait() - waited_before) < SCRIPT_SECONDS:
        with suppress(TimeoutError):
            return await asyncio.wait_for(process.wait(), 1)
    return None
