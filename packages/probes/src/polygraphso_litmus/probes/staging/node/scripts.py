"""Running a package's own install and build scripts, in the sandbox and with no network."""

import asyncio
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.probes.sandbox.interface import Mount, StepResult
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Stage
from polygraphso_litmus.probes.staging.launch import APP
from polygraphso_litmus.probes.staging.untrusted import file_inside, json_inside, string_table
from polygraphso_litmus.probes.staging.workshop import Workshop

_MOST_SCRIPTED_PACKAGES = 50
# node-gyp would download the headers that are installed beside Node.
_WITH_LOCAL_HEADERS = (
    'export npm_config_nodedir="$(node -p "path.resolve(process.execPath, \'../..\')")"; exec "$@"'
)
_ENV = {
    "CI": "1",
    "HUSKY": "0",
    "JOBS": "max",
    "SKIP_YARN_COREPACK_CHECK": "1",
    "npm_config_manage_package_manager_versions": "false",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}


async def run_offline(
    workshop: Workshop,
    doing: str,
    files: Path,
    package: str,
    argv: Sequence[str],
    tools: Sequence[Mount] = (),
) -> StepResult:
    workshop.require_sandbox(f"{doing} runs package code")
    workshop.say(f"{doing}, with no network")
    return await workshop.run(
        doing,
        ["sh", "-c", _WITH_LOCAL_HEADERS, "sh", *argv],
        [Mount(files, APP, writable=True), *tools],
        cwd=f"{APP}/{package}",
        env=_ENV,
    )


async def run_install_scripts(
    workshop: Workshop, files: Path, packages: Sequence[str]
) -> list[str]:
    """Returns a hint for each one that failed: many only download something optional."""
    hints = []
    # Packages are listed before those nested in them, which they may need.
    for package in reversed(packages[:_MOST_SCRIPTED_PACKAGES]):
        name = package.rpartition("node_modules/")[2]
        for argv in _install_commands(files, package):
            doing = f"Running the install script of {name}"
            result = await run_offline(workshop, doing, files, package, argv)
            if result.exit_code:
                ending = " ".join(result.log.split())[-300:]
                hints.append(f"The install script of {name} failed without network: {ending}")
                break
    return hints


async def with_scripts_run(workshop: Workshop, plain: Stage) -> Stage:
    """A copy of the stage in which the install scripts have run."""
    if not plain.contents.unbuilt:
        return plain

    async def fill(draft: Draft) -> Contents:
        await asyncio.to_thread(
            shutil.copytree, plain.files, draft.files, symlinks=True, dirs_exist_ok=True
        )
        hints = await run_install_scripts(workshop, draft.files, plain.contents.unbuilt)
        return replace(plain.contents, unbuilt=(), hints=[*plain.contents.hints, *hints])

    return await workshop.find_or_make(replace(plain.label.recipe, built=True), fill)


def _install_commands(files: Path, package: str) -> list[list[str]]:
    scripts = string_table(json_inside(files, f"{package}/package.json"), "scripts")
    commands = []
    for event in ("preinstall", "install", "postinstall"):
        if event in scripts:
            commands.append(["npm", "run", "--silent", "--ignore-scripts", event])
        elif event == "install" and not commands and file_inside(files, f"{package}/binding.gyp"):
            commands.append(["npm", "exec", "--call", "node-gyp rebuild"])
    return commands
