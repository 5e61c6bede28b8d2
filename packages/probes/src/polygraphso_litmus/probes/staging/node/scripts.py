"""Running a package's own install and build scripts, in the sandbox and with no network."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.probes.sandbox.interface import Mount, StepResult
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.fields import string_table
from polygraphso_litmus.probes.staging.install_scripts import InstallScript
from polygraphso_litmus.probes.staging.interface import Hint
from polygraphso_litmus.probes.staging.node.manifest import INSTALL_SCRIPTS, LONGEST_NAME
from polygraphso_litmus.probes.staging.starts import APP
from polygraphso_litmus.probes.staging.untrusted import copy_tree, file_inside, json_inside

MOST_SCRIPTED_PACKAGES = 50
# node-gyp would download the headers that are installed beside Node.
_WITH_LOCAL_HEADERS = (
    'export npm_config_nodedir="$(node -p "path.resolve(process.execPath, \'../..\')")"; exec "$@"'
)
_ERROR_LINE = re.compile(r"(?i)error(?: \[\w+\])?: |: not found")
_AFTER_A_FAILURE = (
    "Install scripts have no network, and native code needs make and a C++ compiler. "
    "If it needs a download, install it on a throw-away machine and grade its entry file there."
)
_ENV = {
    "CI": "1",
    "HUSKY": "0",
    "JOBS": "max",
    "SKIP_YARN_COREPACK_CHECK": "1",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}
_NO_SELF_UPDATE = {"npm_config_manage_package_manager_versions": "false"}  # Only for pnpm.
# Keeps npm itself out of the watched HOME, so that all that happens there is the script's doing.
_OUTSIDE_HOME = {
    "npm_config_cache": "/dev/shm/npm",
    "npm_config_userconfig": "/dev/shm/npmrc",
    "npm_config_update_notifier": "false",
}


async def run_offline(
    context: StagingContext,
    doing: str,
    files: Path,
    package: str,
    argv: Sequence[str],
    tools: Sequence[Mount] = (),
) -> StepResult:
    context.require_sandbox(f"{doing} runs package code")
    context.report(f"{doing}, with no network")
    return await context.run(
        doing,
        ["sh", "-c", _WITH_LOCAL_HEADERS, "sh", *argv],
        [Mount(files, APP, writable=True), *tools],
        cwd=f"{APP}/{package}",
        env=_ENV | _NO_SELF_UPDATE if tools else _ENV,
    )


async def run_install_scripts(
    context: StagingContext, files: Path, packages: Sequence[str]
) -> list[Hint]:
    """A failure is only a hint: many scripts download something optional."""
    failures = {}
    # Packages are listed before those nested in them, which they may need.
    for package in reversed(packages[:MOST_SCRIPTED_PACKAGES]):
        name = package.rpartition("node_modules/")[2]
        for argv in _install_commands(files, package):
            doing = f"Running the install script of {name}"
            result = await run_offline(context, doing, files, package, argv)
            if result.exit_code:
                failures[name] = _first_error(result.log)
                break
    hints = [
        Hint("build", f"The install script of {name} failed: {error}")
        for name, error in list(failures.items())[:3]
    ]
    return [*hints, Hint("build", _AFTER_A_FAILURE)] if hints else []


async def with_scripts_run(context: StagingContext, plain: Stage) -> Stage:
    """For the variant `built`, a copy of the stage in which the install scripts have run."""
    if not (context.variant.built and plain.contents.unbuilt):
        return plain

    async def fill(draft: Draft) -> Contents:
        await copy_tree(plain.files, draft.files)
        hints = await run_install_scripts(context, draft.files, plain.contents.unbuilt)
        return replace(plain.contents, unbuilt=(), hints=[*plain.contents.hints, *hints])

    return await context.find_or_make(replace(plain.label.recipe, built=True), fill)


def scripts_to_watch(
    files: Path, there: str, packages: Sequence[str], *, with_prepare: bool = False
) -> list[InstallScript]:
    """`packages` are folders in `files`, which a sandbox shows at `there`.

    npm runs `prepare` only for a package that it takes from a repository.
    """
    scripts = []
    for package in reversed(packages):
        declared = json_inside(files, f"{package}/package.json")
        commands = _install_commands(files, package)
        if with_prepare and "prepare" in string_table(declared, "scripts"):
            commands.append(_running("prepare"))
        _, is_dependency, name = package.rpartition("node_modules/")
        name = name if is_dependency else string_table(declared).get("name", "")[:LONGEST_NAME]
        folder = posixpath.normpath(f"{there}/{package}")
        root = there if there == APP else f"{there}/node_modules"
        commands = [["sh", "-c", _WITH_LOCAL_HEADERS, "sh", *argv] for argv in commands]
        if commands:
            scripts.append(
                InstallScript(name or "the project", folder, root, commands, _OUTSIDE_HOME)
            )
    return scripts


def _running(event: str) -> list[str]:
    return ["npm", "run", "--silent", "--ignore-scripts", event]


def _first_error(log: str) -> str:
    """The last lines of a compiler's or node-gyp's log do not name the cause."""
    lines = log.strip().splitlines() or ["It printed nothing"]
    errors = (line for line in lines if _ERROR_LINE.search(line))
    return f'"{" ".join(next(errors, lines[-1]).split())[:200]}".'


def _install_commands(files: Path, package: str) -> list[list[str]]:
    scripts = string_table(json_inside(files, f"{package}/package.json"), "scripts")
    commands = []
    for event in INSTALL_SCRIPTS:
        if event in scripts:
            commands.append(_running(event))
        elif event == "install" and not commands and file_inside(files, f"{package}/binding.gyp"):
            commands.append(["npm", "exec", "--call", "node-gyp rebuild"])
    return commands
