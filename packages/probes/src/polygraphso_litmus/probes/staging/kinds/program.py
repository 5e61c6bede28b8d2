"""Staging a native program. It sees its own file and the system's libraries, and no neighbour."""

import shutil
from pathlib import Path

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Recipe
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.entry_files import ENTRY_SUFFIXES
from polygraphso_litmus.probes.staging.interface import Command, Hint, Staged
from polygraphso_litmus.probes.staging.native import foreign_reason, is_native
from polygraphso_litmus.probes.staging.requirements import refuse_entry, refuse_requirements
from polygraphso_litmus.probes.staging.starts import APP

_ALONE = Hint("files", "It sees no file beside it. If it needs some, grade it as an extension.")


def recognises(path: Path, options: RunOptions) -> bool:
    return path.suffix not in ENTRY_SUFFIXES and is_native(path)


def check(target: str, options: RunOptions) -> None:
    refuse_entry(target, options)
    refuse_requirements(target, options)


async def stage(context: StagingContext, target: str) -> Staged:
    """It is copied, because a downloaded program is seldom marked as executable."""
    from polygraphso_litmus.probes.staging.archives import file_digest

    path = Path(target)
    if reason := foreign_reason(path, context.platform):
        raise StagingError(f"{target} is {reason}.", "Grade its build for Linux on this CPU.")
    digest = await in_thread(file_digest, path)

    async def fill(draft: Draft) -> Contents:
        await in_thread(shutil.copyfile, path, draft.files / path.name)
        (draft.files / path.name).chmod(0o755)
        return Contents()

    recipe = Recipe(
        subject="local program", version=digest, runtime="native", inputs=path.name, source=""
    )
    mount, there = context.mount((await context.find_or_make(recipe, fill)).files, APP)
    return Staged(
        resolved_version=digest,
        commands=[Command([f"{there}/{path.name}"], path.name)],
        mounts=[mount],
        hints=[_ALONE],
    )
