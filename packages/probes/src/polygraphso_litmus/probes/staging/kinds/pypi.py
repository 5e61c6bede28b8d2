"""Staging a package from a Python package index."""

import re

from msgspec.structs import replace

from polygraphso_litmus.core.errors import StagingError, UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import parse_server_ref, pypi_name
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.python import environment, installed, uv
from polygraphso_litmus.probes.staging.python.install import Installer
from polygraphso_litmus.probes.staging.requirements import (
    is_index_requirement,
    python_requirements,
    refuse_archive,
)
from polygraphso_litmus.probes.staging.starts import PYTHON_PACKAGES, Start
from polygraphso_litmus.probes.staging.untrusted import file_inside


def check(target: str, options: RunOptions) -> None:
    ref = parse_server_ref(target)
    if ref.owner:
        raise UsageError("A PyPI package has no owner in its name.", f"Write pypi/{ref.name}.")
    refuse_archive(ref)
    pin = "" if ref.version in (None, "latest") else f"=={ref.version}"
    if not is_index_requirement(pypi_name(ref.name) + pin):
        raise UsageError(
            f"{ref} does not name a Python package and version.", f"Write it like {ref.key}@1.2.0."
        )
    python_requirements(options.requirements)


async def stage(context: StagingContext, target: str) -> Staged:
    ref = parse_server_ref(target)
    name = pypi_name(ref.name)
    extra = python_requirements(context.options.requirements)
    pin = None if ref.version == "latest" else ref.version
    recipe = await context.recipe("python", f"pypi/{name}", extra)

    async def attempt() -> Stage:
        version = pin or await uv.latest_version(context, installed.combined(name, extra))
        return await environment.find_or_make(
            context,
            replace(recipe, version=version),
            lambda draft: _install(context, draft, name, version, extra),
        )

    stage = await context.or_newest_cached([recipe], pin, attempt)
    starts = _starts(stage, name, context.options.entry)
    staged = environment.staged_for_python(context, stage, starts)
    site = stage.files / "site"
    package = installed.distributions(site).get(name)
    folders = package.folders() if package else []
    own_code = [Mount(site / folder, f"{PYTHON_PACKAGES}/site/{folder}") for folder in folders]
    return context.describe(replace(staged, own_code=own_code), stage, ref)


async def _install(
    context: StagingContext, draft: Draft, name: str, version: str, extra: list[str]
) -> Contents:
    requirements, as_of = [f"{name}=={version}", *extra], None
    if context.variant.as_released:
        release = await uv.newest_release(context, draft.scratch, requirements[0])
        as_of = context.resolve_as_of(release.uploaded, f"{name} {version}")
    await Installer(context, draft.scratch).install(draft.files, f"{name} {version}", requirements)
    await environment.compile_bytecode(context, draft.files)
    site = draft.files / "site"
    package = installed.distributions(site).get(name)
    if package is None:
        raise StagingError(f"{name} {version} has no readable metadata.", "Tell its author.")
    return Contents(
        version=package.version,
        starts=package.starts(),
        egress=list(package.entry_points(installed.EGRESS_GROUP)),
        dependencies=installed.dependencies_in(site),
        resolved_as_of=as_of,
    )


def _starts(stage: Stage, name: str, entry: str | None) -> list[Start]:
    what = f"{name} {stage.contents.version}"
    if entry is None:
        if stage.contents.starts:
            return list(stage.contents.starts)
        raise StagingError(
            f"{what} has no console script to start.",
            "If it is an MCP server, name its file, as in --entry package/server.py.",
        )
    file = file_inside(stage.files / "site", entry)
    if file is None:
        package = installed.distributions(stage.files / "site").get(name)
        if package and (script := package.scripts().get(entry)):
            return [script]
        raise UsageError(
            f"{what} has no file or console script {entry}.",
            "Give --entry as it is installed, such as --entry package/server.py.",
        )
    # As a module, its relative imports work.
    module = re.fullmatch(r"(\w+(?:/\w+)*)\.py", file)
    return [Start("module", module[1].replace("/", ".")) if module else Start("script", file)]
