"""The command lines that start a Node server."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from msgspec.structs import replace

from polygraphso_litmus.probes.staging.cache import Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.entry_files import TYPESCRIPT_SUFFIXES
from polygraphso_litmus.probes.staging.interface import Command, Staged
from polygraphso_litmus.probes.staging.node.npm import tool_stage
from polygraphso_litmus.probes.staging.node.scripts import scripts_to_watch
from polygraphso_litmus.probes.staging.starts import APP, Start
from polygraphso_litmus.probes.staging.untrusted import file_inside

_TSX_VERSION = "4"


async def staged_for_node(
    context: StagingContext,
    root: Path,
    there: str,
    starts: Sequence[Start],
    flags: Sequence[str] = (),
) -> Staged:
    """Commands for `starts` in `root`, which the target sees at `there`, and the tools' mounts."""
    mounts, commands = [], []
    for start in starts:
        path = f"{there}/{start.what}"
        if start.kind == "program":
            commands.append(Command([path], start.what))
        elif not start.what.endswith(TYPESCRIPT_SUFFIXES):
            commands.append(Command(["node", *flags, path], f"node {start.what}"))
        else:
            tsx = await tool_stage(context, "tsx", _TSX_VERSION)
            mount, tsx_folder = context.mount(tsx.files, "/srv/tsx")
            mounts = [mount]
            loader = file_url(f"{tsx_folder}/node_modules/tsx/dist/loader.mjs")
            # tsx looks for its settings in the working directory, which is not the project.
            config = _nearest_tsconfig(root, start.what)
            env = {"TSX_TSCONFIG_PATH": f"{there}/{config}"} if config else {}
            argv = ["node", *flags, "--import", loader, path]
            commands.append(Command(argv, f"tsx {start.what}", env))
    return Staged(commands=commands, mounts=mounts, node_version=await context.version_of("node"))


async def staged_from(context: StagingContext, stage: Stage, starts: Sequence[Start]) -> Staged:
    mount, there = context.mount(stage.files, APP)
    staged = await staged_for_node(context, stage.files, there, starts)
    scripts = scripts_to_watch(stage.files, there, stage.contents.unbuilt)
    return replace(staged, mounts=[mount, *staged.mounts], install_scripts=scripts)


def file_url(path: str) -> str:
    return f"file://{quote(path)}" if path.startswith("/") else Path(path).as_uri()


def _nearest_tsconfig(root: Path, file: str) -> str | None:
    found = (file_inside(root, f"{folder}/tsconfig.json") for folder in PurePosixPath(file).parents)
    return next(filter(None, found), None)
