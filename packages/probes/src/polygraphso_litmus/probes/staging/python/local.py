"""Staging a Python server from the user's own disk."""

import sys
from collections.abc import Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.local.project import Project, entry_advice
from polygraphso_litmus.probes.staging.python import environment, installed, source
from polygraphso_litmus.probes.staging.python.declared import (
    Declared,
    declared_by_project,
    declared_by_script,
)
from polygraphso_litmus.probes.staging.python.imports import (
    Imports,
    implied_requirements,
    imports_of,
)
from polygraphso_litmus.probes.staging.python.install import Installer, from_index
from polygraphso_litmus.probes.staging.python.own_build import with_own_build
from polygraphso_litmus.probes.staging.requirements import python_requirements
from polygraphso_litmus.probes.staging.starts import Start
from polygraphso_litmus.probes.staging.untrusted import folders_matching, names_inside, text_inside
from polygraphso_litmus.probes.staging.versions import version_numbers

_VENV_NAMES = (".venv", "venv", ".env", "env")


async def stage_python(context: StagingContext, project: Project) -> Staged:
    root = project.root
    starts = [] if project.entry else source.script_starts(root, project.folder, project.script)
    entry = project.entry or (
        None if starts or project.script else source.main_file(root, project.folder)
    )
    if entry:
        starts = [source.file_start(root, entry)]
    if not starts:
        raise UsageError(
            f"{root / project.folder} has no {project.script or 'console script or main file'}.",
            entry_advice(root / project.folder),
        )
    text = (text_inside(root, entry) or "") if entry else ""
    declared = declared_by_script(text) or declared_by_project(root, project.folder)
    folders = source.import_roots(root, [project.folder, *declared.folders], entry)
    imports = (
        imports_of(root, entry, [str(PurePosixPath(entry).parent), *folders]) if entry else None
    )

    stage, venv = await _environment(context, project, declared, imports, starts[0], folders)
    sites = [*folders, *filter(None, [venv])]
    view = project.view(context, imports.files if imports else [], keep=venv)
    staged = environment.staged_for_python(context, stage, starts, view.path, sites)
    contents = stage.contents if stage else Contents()
    identity = source.project_identity(root, project.folder)
    staged = replace(
        staged,
        mounts=[*view.mounts, *staged.mounts],
        package_names=identity[:1] if identity else (),
        declared_egress=source.declared_egress(root, project.folder),
        dependencies=installed.dependencies_in(root / venv) if venv else contents.dependencies,
        hints=[*contents.hints, *view.hints],
    )
    return await with_own_build(context, project, staged)


async def _environment(
    context: StagingContext,
    project: Project,
    declared: Declared,
    imports: Imports | None,
    start: Start,
    folders: Sequence[str],
) -> tuple[Stage | None, str | None]:
    """The staged packages, and the site-packages of the project's own venv if that is used."""
    extra = python_requirements(context.options.requirements)
    identity = source.project_identity(project.root, project.folder)
    if imports and not extra and imports.needs_nothing(has_declared=bool(declared.requirements)):
        # A plain script needs no stage: Python finds the modules beside it.
        is_plain = start.kind == "script" and len(folders) == 1 and not identity
        if is_plain and not declared.python and not context.variant.newer_python:
            return None, None
        return await _packages(context, Declared(python=declared.python), [], identity), None

    wanted = declared.requirements or implied_requirements(project.root, imports or Imports())
    site = _venv_site(project)
    present = installed.distributions(project.root / site) if site else {}
    # What a marker excludes, or a bare URL installs, cannot be looked for by name.
    named = [text for text in wanted if ";" not in text and ":" not in text]
    if present and all(installed.name_in(text) in present for text in named):
        if site and not extra and await _runs_here(context, site):
            return await _packages(context, Declared(), [], identity), site
        if not declared.requirements:  # The venv is the only record of what it needs.
            published = [one for one in present.values() if not one.read("direct_url.json")]
            wanted = [f"{one.name}=={one.version}" for one in published]
    elif wanted and not declared.requirements and installed.overridden(wanted, extra):
        context.notice(f"It declares no dependencies, so it is given {', '.join(wanted)}.")
    return await _packages(context, replace(declared, requirements=wanted), extra, identity), None


async def _packages(
    context: StagingContext, declared: Declared, extra: list[str], identity: tuple[str, str] | None
) -> Stage:
    requirements = installed.overridden(declared.requirements, extra)
    pins = installed.overridden(declared.pins, extra)

    async def fill(draft: Draft) -> Contents:
        wanted = [*from_index(requirements), *extra]
        installer = Installer(context, draft.scratch)
        await installer.install(draft.files, "its dependencies", wanted, from_index(pins))
        if wanted:
            await environment.compile_bytecode(context, draft.files)
        site = draft.files / "site"
        dependencies = installed.dependencies_in(site)
        if identity:
            source.record_as_installed(site, *identity)
        return Contents(dependencies=dependencies)

    inputs = (requirements, extra, pins, identity, declared.python)
    recipe = await context.recipe("python", "local Python dependencies", *inputs)
    return await environment.find_or_make(context, recipe, fill, declared.python)


def _venv_site(project: Project) -> str | None:
    for folder in () if project.is_shared else dict.fromkeys((project.folder, ".")):
        for name in _VENV_NAMES:
            for venv in folders_matching(project.root, f"{folder}/{name}", "pyvenv.cfg"):
                versions = names_inside(project.root, f"{venv}/lib")
                newest = max((one for one in versions if one.startswith("python3")), default=None)
                return (
                    f"{venv}/lib/{newest}/site-packages" if newest else f"{venv}/Lib/site-packages"
                )
    return None


async def _runs_here(context: StagingContext, site: str) -> bool:
    """Compiled modules only fit the Python version and the system that they were made for."""
    major, minor = version_numbers(await context.version_of("python"))[:2]
    is_usable = context.platform == sys.platform and not context.variant.newer_python
    return is_usable and f"/python{major}.{minor}/" in site
