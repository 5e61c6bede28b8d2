"""Staging a package from the npm registry."""

from msgspec.structs import replace

from polygraphso_litmus.core.errors import StagingError, UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import ServerRef, parse_server_ref
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.fields import string_table
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.node import manifest, npm
from polygraphso_litmus.probes.staging.node.commands import staged_from
from polygraphso_litmus.probes.staging.node.scripts import with_scripts_run
from polygraphso_litmus.probes.staging.requirements import npm_requirements, refuse_archive
from polygraphso_litmus.probes.staging.starts import APP, Start
from polygraphso_litmus.probes.staging.untrusted import json_inside


def check(target: str, options: RunOptions) -> None:
    ref = parse_server_ref(target)
    if ref.owner and not ref.owner.startswith("@"):
        raise UsageError(
            f"{ref.package} is not an npm package name.",
            f"Write npm/@{ref.package} for a scoped package, "
            f"or github/{ref.package} for a repository.",
        )
    refuse_archive(ref)
    npm_requirements(options.requirements)


async def stage(context: StagingContext, target: str) -> Staged:
    ref = parse_server_ref(target)
    extra = npm_requirements(context.options.requirements)
    own_range = extra.pop(ref.package, "*")
    recipe = await context.recipe("node", ref.key, sorted(extra.items()))
    wanted = ref.version or ("latest" if own_range == "*" else own_range)
    pin = wanted if npm.EXACT_VERSION.fullmatch(wanted) else None

    async def attempt() -> Stage:
        version = pin or await npm.resolve(context, ref.package, wanted)
        return await context.find_or_make(
            replace(recipe, version=version),
            lambda draft: _install(context, draft, ref.package, version, extra),
        )

    stage = await context.or_newest_cached(
        [recipe], None if wanted == "latest" else wanted, attempt
    )
    stage = await with_scripts_run(context, stage)
    starts = _starts(stage, ref, context.options.entry)
    folder = f"node_modules/{ref.package}"
    staged = await staged_from(context, stage, starts)
    own_code = [Mount(stage.files / folder, f"{APP}/{folder}")]
    return context.describe(replace(staged, own_code=own_code), stage, ref)


async def _install(
    context: StagingContext, draft: Draft, package: str, version: str, extra: dict[str, str]
) -> Contents:
    what, as_of = f"{package}@{version}", None
    if context.variant.as_released:
        as_of = context.resolve_as_of(await npm.release_time(context, package, version), what)
    npm.write_manifest(draft.files, {"dependencies": {package: version}}, extra)
    await npm.install(context, draft, what)
    declared = json_inside(draft.files, f"node_modules/{package}/package.json")
    installed = string_table(declared).get("version", "")
    if installed.lstrip("v=").partition("+")[0] != version.partition("+")[0]:
        raise StagingError(
            f"{package}@{version} holds a package.json that is unreadable or for another version.",
            "Tell its author, or pin another version.",
        )
    dependencies, unbuilt = manifest.installed_in(draft.files)
    return Contents(
        version=version,
        egress=manifest.declared_egress(declared),
        dependencies=dependencies,
        unbuilt=unbuilt,
        resolved_as_of=as_of,
        hints=manifest.engine_hints(declared, await context.version_of("node")),
    )


def _starts(stage: Stage, ref: ServerRef, entry: str | None) -> list[Start]:
    starts = manifest.starts_of(stage.files, f"node_modules/{ref.package}", entry)
    if entry is not None and not starts:
        raise UsageError(
            f"{ref.package}@{stage.contents.version} has no file or bin {entry}.",
            "Give --entry relative to the package's root.",
        )
    if not starts:
        raise StagingError(
            f"{ref.package}@{stage.contents.version} has no bin or main file to start.",
            "If it is an MCP server, name its file with --entry PATH.",
        )
    return starts
