"""A stage of installed packages, and the command lines that start a server with it.

boot/sitecustomize.py   puts the rest on Python's path
site/                   the packages
"""

import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Fill, Recipe, Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.installations import find_interpreter, mounts_for
from polygraphso_litmus.probes.staging.interface import Command, Hint, Staged
from polygraphso_litmus.probes.staging.python.builds import (
    BUILDS,
    SCRIPTS,
    has_unkept_builds,
    kept_builds,
)
from polygraphso_litmus.probes.staging.starts import PYTHON_PACKAGES, Start
from polygraphso_litmus.probes.staging.untrusted import remove
from polygraphso_litmus.probes.staging.versions import version_numbers

NEWER_PYTHON = (
    "Install such a Python, as `uv python install` does, and litmus will find it. "
    "With Docker, name an image that has one in LITMUS_DOCKER_BASE_IMAGE."
)
_STALE = "Its builds were cached by an older litmus, and not watched. Run `cache prune`."


class PythonTooOldError(StagingError):
    wanted = ""  # Such as ">=3.13".


async def find_or_make(
    context: StagingContext, recipe: Recipe, fill: Fill, python: str | None = None
) -> Stage:
    """`context.find_or_make`, with a newer Python if `python` or a package asks for one."""

    async def fill_with_fitting_python(draft: Draft) -> Contents:
        if context.variant.newer_python or (python and await is_too_old(context, python)):
            await _use_newer_python(context, python or "")
        try:
            contents = await fill(draft)
        except PythonTooOldError as error:
            if not await _use_newer_python(context, error.wanted):
                raise
            for folder in (draft.files, draft.scratch):
                remove(folder)
                folder.mkdir()
            contents = await fill(draft)
        (draft.scratch / BUILDS).mkdir(exist_ok=True)
        (draft.scratch / BUILDS).rename(draft.files / BUILDS)
        if python and not context.interpreter and await is_too_old(context, python):
            too_old = Hint("runtime", f"It asks for Python {python}. {NEWER_PYTHON}")
            return replace(contents, hints=[too_old, *contents.hints])
        return replace(contents, interpreter=context.interpreter)

    return await context.find_or_make(recipe, fill_with_fitting_python)


async def is_too_old(context: StagingContext, wanted: str) -> bool:
    return version_numbers(await context.version_of("python")) < _lowest_version(wanted)


def add_boot(folder: Path) -> None:
    (folder / "site").mkdir(parents=True, exist_ok=True)
    (folder / "boot").mkdir()
    shutil.copyfile(SCRIPTS / "sitecustomize.py", folder / "boot" / "sitecustomize.py")


def variables(context: StagingContext, folder: str, sites: Sequence[str] = ()) -> dict[str, str]:
    """`folder` and the further `sites` are paths as the target sees them."""
    separator = os.pathsep if context.backend.kind == "host" else ":"
    given = context.options.server_env.get("PYTHONPATH")
    return {
        "PYTHONPATH": separator.join(filter(None, (f"{folder}/boot", given))),
        "PYTHON_SITE_FOLDERS": "\n".join([f"{folder}/site", *sites]),
    }


async def compile_bytecode(context: StagingContext, folder: Path) -> None:
    """The stage is read-only to the server, which would compile every import at every start."""
    context.report("Compiling bytecode")
    mount, there = context.mount(folder, PYTHON_PACKAGES, writable=True)
    # -I and -S keep staged code out of this interpreter. Hashes survive copying; times do not.
    argv = [context.python, "-I", "-S", "-W", "ignore", "-m", "compileall", "-qq", "-f", "-j", "0"]
    argv += ["--invalidation-mode", "unchecked-hash", "-x", r"[/\\]tests[/\\]", "-e", there, there]
    # The exit code is ignored: packages ship templates and files for other Python versions.
    await context.run("Compiling bytecode", argv, [mount])


def staged_for_python(
    context: StagingContext,
    stage: Stage | None,
    starts: Sequence[Start],
    root: str | None = None,
    sites: Sequence[str] = (),
) -> Staged:
    """Paths in `starts` and `sites` are relative to `root`, by default the staged packages."""
    mounts, env, interpreter, builds = [], {}, None, []
    if stage:
        mount, there = context.mount(stage.files, PYTHON_PACKAGES)
        root, interpreter = root or f"{there}/site", stage.contents.interpreter
        mounts = [mount, *mounts_for(interpreter)]
        env = variables(context, there, [f"{root}/{site}" for site in sites])
        builds = kept_builds(
            stage.files, there, interpreter or "python3", partial(variables, context)
        )
    commands = []
    for start in starts:
        if start.kind == "program":
            commands.append(Command([f"{root}/{start.what}"], start.what, env))
        else:
            shown = f"-m {start.what}" if start.kind == "module" else start.what
            argv = [interpreter or "python3", *_arguments(start, root)]
            commands.append(Command(argv, f"python3 {shown}", env))
    python = interpreter and Path(interpreter).name
    return Staged(
        commands=commands,
        mounts=mounts,
        python=python,
        install_scripts=builds,
        unwatched=[_STALE] if stage and has_unkept_builds(stage.files) else [],
    )


def _arguments(start: Start, root: str | None) -> list[str]:
    if start.kind == "script":
        return [f"{root}/{start.what}"]
    # Unlike a script, -c and -m would import from the working directory.
    if start.kind == "module":
        return ["-P", "-m", start.what]
    module, _, name = start.what.rpartition(":")
    program = f"import sys; sys.argv[0] = {module.partition('.')[0]!r}; "
    if start.kind == "function":
        program += f"from {module} import {name.partition('.')[0]}; sys.exit({name}())"
    else:
        program += f"import importlib; importlib.import_module({module!r}).{name}.run()"
    return ["-P", "-c", program]


async def _use_newer_python(context: StagingContext, wanted: str) -> bool:
    if context.backend.kind == "docker":  # A container cannot use the host's programs.
        return False
    ours = version_numbers(await context.version_of("python"))
    lowest_minor = max([ours[1] + 1, *_lowest_version(wanted)[1:2]])
    if found := find_interpreter(context.settings.environ, lowest_minor):
        context.report(f"It needs a newer Python, so {found} is used")
        context.interpreter = str(found)
    return found is not None


def _lowest_version(wanted: str) -> list[int]:
    bounds = [
        bound for bound in map(str.strip, wanted.split(",")) if not bound.startswith(("<", "!"))
    ]
    return max((version_numbers(bound.lstrip(">=~^ ")) for bound in bounds), default=[])
