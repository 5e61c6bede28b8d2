"""From an extension's folder to its command. It runs as shipped, where it ships all it needs."""

import os
import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.staging.archives import unpack_zip
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Recipe
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.entry_files import PYTHON_SUFFIXES, entry_suffix
from polygraphso_litmus.probes.staging.extensions.manifest import DIRNAME, Manifest, read_manifest
from polygraphso_litmus.probes.staging.interface import Command, Hint, Staged
from polygraphso_litmus.probes.staging.local.project import Project
from polygraphso_litmus.probes.staging.native import foreign_reason
from polygraphso_litmus.probes.staging.node.local import stage_node
from polygraphso_litmus.probes.staging.node.manifest import (
    declared_egress,
    installed_in,
    name_parts,
)
from polygraphso_litmus.probes.staging.python import installed, source
from polygraphso_litmus.probes.staging.python.local import stage_python
from polygraphso_litmus.probes.staging.starts import APP
from polygraphso_litmus.probes.staging.untrusted import (
    file_inside,
    inside,
    json_inside,
    names_inside,
    walk,
)
from polygraphso_litmus.probes.staging.versions import version_numbers

_PYTHON = re.compile(r"python[\d.]*|py|uv")
_UV_OPTION_WITH_VALUE = re.compile(r"--(?:directory|project|with[a-z-]*|python|extra|group)|-p")
_DOWNLOADERS = ("npx", "uvx", "bunx", "pipx", "pnpx", "docker")
_COMPILED = re.compile(r".+\.(?:cpython-|cp3)[\w-]+\.(?:so|pyd)")


def archive_recipe(subject: str, digest: str) -> Recipe:
    return Recipe(subject=subject, version=digest, runtime="extension", inputs="", source="")


async def unpack(archive: Path, draft: Draft, what: str) -> Contents:
    await in_thread(unpack_zip, archive, draft.files, what)
    read_manifest(draft.files, "linux", what)  # Raises, so that only extensions are cached.
    return Contents()


async def stage_extension(
    context: StagingContext, project: Project, what: str, *, packed: bool
) -> Staged:
    """A `packed` one is shown whole: it has none of the user's secrets, and may hide code there."""
    folder = project.root / project.folder
    platform = context.platform
    manifest = read_manifest(folder, platform, what)
    whole, root = context.mount(project.root, APP)
    there = posixpath.normpath(f"{root}/{project.folder}")
    program, *args = _located(manifest, folder, there)
    runtime = _runtime(program, folder, there, what, platform)
    shown = shlex.join(word.replace(f"{there}/", "") for word in (runtime or program, *args))
    env = {name: value.replace(DIRNAME, there) for name, value in manifest.preset.env.items()}
    entry = file_inside(project.root, f"{project.folder}/{manifest.entry}")
    suffix = entry_suffix(project.root / entry) if entry else None
    staged = Staged(commands=[Command([runtime or program, *args], shown)], mounts=[whole])

    if runtime == "python3":
        sites = _sites(env.get("PYTHONPATH", ""), folder, there)
        shipped = [one for site in sites for one in installed.dependencies_in(folder / site)]
        if shipped and await _fits(context, folder, sites) and not context.options.requirements:
            staged = replace(staged, dependencies=sorted(shipped))
            staged = staged if packed else _with_secrets_hidden(context, project, staged, sites)
        else:
            python = replace(project, entry=entry if suffix in PYTHON_SUFFIXES else None)
            staged = await stage_python(context, python)
            command = staged.commands[0]
            is_uv = posixpath.basename(program) == "uv"
            argv = [*command.argv, *_after_uv(args)] if is_uv else [command.argv[0], *args]
            variables = dict(command.env)
            if "PYTHON_SITE_FOLDERS" in variables:  # After the staged packages, which fit.
                variables["PYTHON_SITE_FOLDERS"] += "".join(f"\n{there}/{it}" for it in sites)
            command = Command(argv, command.display if is_uv else shown, variables)
            staged = replace(staged, commands=[command])
    elif runtime == "node" and suffix and not packed:  # Its author may not have installed yet.
        local = await stage_node(context, replace(project, entry=entry))
        staged = replace(local, commands=staged.commands)
    else:
        staged = replace(
            staged if packed else _with_secrets_hidden(context, project, staged),
            dependencies=installed_in(folder, ".")[0],
            node_version=await context.version_of("node") if runtime else None,
        )
    if packed:
        staged = replace(staged, mounts=[whole, *(it for it in staged.mounts if it.at != APP)])
    egress = declared_egress(json_inside(folder, "package.json"))
    return replace(
        staged,
        resolved_version=manifest.version,
        preset=replace(manifest.preset, env=env),
        package_names=name_parts(manifest.name),
        declared_egress=egress or source.declared_egress(folder, "."),
        hints=[*_platform_hints(manifest, platform), *staged.hints],
    )


def _located(manifest: Manifest, folder: Path, there: str) -> list[str]:
    """Relative paths to its own files are made absolute, as it starts in another folder."""
    argv = []
    for word in manifest.argv:
        if word.startswith(DIRNAME) or word.replace("\\", "/") == manifest.entry:
            word = word.replace("\\", "/")
        is_path = word == manifest.entry or "/" in word or word.endswith((".js", ".py"))
        if is_path and not os.path.isabs(word) and file_inside(folder, word):
            word = f"{DIRNAME}/{posixpath.normpath(word)}"
        argv.append(word.replace(DIRNAME, there))
    return argv


def _runtime(program: str, folder: Path, there: str, what: str, platform: str) -> str | None:
    """`node` or `python3`; None for a program of its own, or of the system."""
    name = posixpath.basename(program).removesuffix(".exe")
    own = file_inside(folder, program.removeprefix(f"{there}/")) if "/" in program else None
    reason = foreign_reason(folder / own, platform) if own else None
    if own and not reason:
        return None
    if name == "node" or _PYTHON.fullmatch(name):
        return "node" if name == "node" else "python3"
    if reason:
        raise StagingError(f"{what} holds {reason}.", "Grade its build for Linux on this CPU.")
    if name in _DOWNLOADERS:
        raise StagingError(
            f"{what} only runs {name}, which would download the server.",
            "Grade that package itself, as npm/NAME, pypi/NAME or oci/NAME.",
        )
    if program.startswith(f"{there}/"):
        missing = visible(program.removeprefix(f"{there}/"), 200)
        raise StagingError(f"{what} does not hold its program, {missing}.", "Build it first.")
    return None


def _with_secrets_hidden(
    context: StagingContext, project: Project, staged: Staged, sites: Sequence[str] = ()
) -> Staged:
    """Installed packages are shown as they are."""
    paths = (posixpath.normpath(f"{project.folder}/{site}") for site in sites)
    packages = (path for path in paths if installed.distributions(project.root / path))
    view = project.view(context, [], keep=next(packages, "node_modules"))
    return replace(staged, mounts=view.mounts, hints=view.hints)


def _sites(python_path: str, folder: Path, there: str) -> list[str]:
    """The extension's own folders on PYTHONPATH, relative to it."""
    paths = (it.removeprefix(there).strip("/") or "." for it in re.split("[:;]", python_path) if it)
    return [path for path in paths if inside(folder, path) and names_inside(folder, path)]


async def _fits(context: StagingContext, folder: Path, sites: list[str]) -> bool:
    """Compiled modules only fit the Python version and the system that they were made for."""
    version = version_numbers(await context.version_of("python"))
    ours = re.compile(rf"\.cpython-{version[0]}{version[1]}-\w+-linux")
    names = (entry.name for site in sites for entry in walk(folder / site))
    compiled = list(filter(_COMPILED.fullmatch, names))
    return not compiled or any(map(ours.search, compiled))


def _after_uv(args: list[str]) -> list[str]:
    """The server's own arguments in `uv [OPTIONS] run [OPTIONS] PROGRAM ARGS`."""
    words = iter(args[args.index("run") + 1 :] if "run" in args else [])
    for word in words:
        if _UV_OPTION_WITH_VALUE.fullmatch(word):
            next(words, None)
        elif not word.startswith("-") and not _PYTHON.fullmatch(word):
            break
    return list(words)


def _platform_hints(manifest: Manifest, platform: str) -> list[Hint]:
    if not manifest.platforms or platform in manifest.platforms:
        return []
    return [Hint("system", f"It says that it runs only on {', '.join(manifest.platforms)}.")]
