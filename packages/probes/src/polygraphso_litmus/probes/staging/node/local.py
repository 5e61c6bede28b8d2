"""Staging a JavaScript or TypeScript server from the user's own disk."""

import sys
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from polygraphso_litmus.core.errors import StagingError, UsageError
from polygraphso_litmus.core.jsontext import JsonObject, parse_json
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Stage, digest
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.fields import string_table, table
from polygraphso_litmus.probes.staging.interface import Hint, Staged
from polygraphso_litmus.probes.staging.known_imports import NPM_PACKAGE
from polygraphso_litmus.probes.staging.local.project import Project, entry_advice
from polygraphso_litmus.probes.staging.node import hooks, manifest, npm
from polygraphso_litmus.probes.staging.node.commands import file_url, staged_for_node
from polygraphso_litmus.probes.staging.node.imports import Imports, imports_of, uses_module_syntax
from polygraphso_litmus.probes.staging.node.scripts import scripts_to_watch, with_scripts_run
from polygraphso_litmus.probes.staging.requirements import npm_requirements
from polygraphso_litmus.probes.staging.starts import APP, NODE_MODULES, Start
from polygraphso_litmus.probes.staging.untrusted import file_inside, text_inside

_LOCK_FILES = ("npm-shrinkwrap.json", "package-lock.json", "yarn.lock")
_DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "peerDependencies")
_ABOVE_APP = str(PurePosixPath(APP).parent)


async def stage_node(context: StagingContext, project: Project) -> Staged:
    root = project.root
    declared = _read_manifest(root, project.folder)
    starts = _starts(project)
    imports = imports_of(root, [start.what for start in starts])
    extra = npm_requirements(context.options.requirements)
    wanted = _wanted_packages(declared, imports)
    is_installed = not extra and _is_installed(context, project, wanted, imports)
    stage = None
    if not is_installed and (imports.packages or imports.dynamic or extra):
        stage = await _packages(context, project, declared, wanted, extra)
        stage = await with_scripts_run(context, stage) if stage else None

    files = [*imports.files, *filter(None, [file_inside(root, "package.json")])]
    view = project.view(context, files, keep="node_modules" if is_installed else None)
    on_host = context.backend.kind == "host"
    flags = _host_flags(stage) if stage and on_host else []
    staged = await staged_for_node(context, root, view.path, starts, flags)
    mounts = [*view.mounts, *staged.mounts]
    if stage:
        mounts.append(Mount(stage.files / "node_modules", NODE_MODULES))
    hints = manifest.engine_hints(declared, await context.version_of("node"))
    if not declared and _needs_esm_manifest(root, starts[0].what):
        if on_host:  # Only a sandbox can mount a package.json above it.
            hints.append(Hint("files", 'Put {"type": "module"} in a package.json beside it.'))
        else:
            mounts.append(await _esm_manifest(context))
    contents = stage.contents if stage else Contents()
    scripts = scripts_to_watch(stage.files, _ABOVE_APP, contents.unbuilt) if stage else []
    own = [project.folder] if declared and not project.is_shared else []
    if is_installed:
        dependencies, scripted = manifest.installed_in(root, project.folder, ".")
        contents = Contents(dependencies=dependencies)
        own += manifest.needed_among(root, project.folder, wanted, scripted)
    scripts += scripts_to_watch(root, APP, own)
    env = {"NODE_PATH": str(stage.files / "node_modules")} if stage and on_host else {}
    return replace(
        staged,
        commands=[replace(one, env={**one.env, **env}) for one in staged.commands],
        mounts=mounts,
        package_names=manifest.name_parts(string_table(declared).get("name", "")),
        declared_egress=manifest.declared_egress(declared),
        dependencies=contents.dependencies,
        unbuilt=contents.unbuilt,
        install_scripts=scripts,
        hints=[*hints, *contents.hints, *view.hints],
    )


def _read_manifest(root: Path, folder: str) -> JsonObject:
    try:
        return table(parse_json(text_inside(root, f"{folder}/package.json") or "{}"))
    except ValueError as error:
        path = root / folder / "package.json"
        raise UsageError(f"{path} is not valid JSON: {error}.", "Fix it and try again.") from None


def _starts(project: Project) -> list[Start]:
    if project.entry:
        return [Start("script", project.entry)]
    if starts := manifest.starts_of(project.root, project.folder, project.script, or_source=True):
        return starts
    raise UsageError(
        f"{project.root / project.folder} has no {project.script or 'bin or main file'}.",
        f"Build it first, if it needs that. {entry_advice(project.root / project.folder)}",
    )


def _wanted_packages(declared: JsonObject, imports: Imports) -> dict[str, str]:
    """Servers that are published as a bundle list what they import as devDependencies."""
    others = string_table(declared, "peerDependencies") | string_table(declared, "devDependencies")
    is_bare = not any(table(declared, field) for field in _DEPENDENCY_FIELDS)
    return (
        {name: "*" for name in sorted(imports.packages) if is_bare and NPM_PACKAGE.fullmatch(name)}
        | {name: value for name, value in others.items() if name in imports.packages}
        | string_table(declared, "dependencies")
    )


def _is_installed(
    context: StagingContext, project: Project, wanted: dict[str, str], imports: Imports
) -> bool:
    """Whether the project's own node_modules will do. Native modules only fit their own system."""
    if project.is_shared or context.platform != sys.platform:
        return False
    places = (PurePosixPath(project.folder), *PurePosixPath(project.folder).parents)
    present = [
        any(file_inside(project.root, f"{at}/node_modules/{name}/package.json") for at in places)
        for name in wanted or imports.packages
    ]
    return any(present) and (all(present) or not wanted)


async def _packages(
    context: StagingContext,
    project: Project,
    declared: JsonObject,
    wanted: dict[str, str],
    extra: dict[str, str],
) -> Stage | None:
    if not wanted and not extra:
        return None
    for name, value in wanted.items():
        if value.startswith(("workspace:", "catalog:", "file:", "link:", "portal:", ".", "/")):
            raise StagingError(
                f"Its dependency {name} comes from this disk ({value}), and is not installed.",
                "Install the project's dependencies with scripts off, then grade it again.",
            )
    listed = {name for field in _DEPENDENCY_FIELDS for name in table(declared, field)}
    if guessed := [name for name in wanted if name not in listed and name not in extra]:
        context.notice(f"It declares no dependencies, so it is given {', '.join(guessed)}.")
    kept = {key: table(declared, key) for key in ("optionalDependencies", "overrides")}
    package = {**kept, "dependencies": wanted}
    locks = {name: text_inside(project.root, f"{project.folder}/{name}") for name in _LOCK_FILES}
    locks = {name: text for name, text in locks.items() if text and declared}

    async def fill(draft: Draft) -> Contents:
        npm.write_manifest(draft.files, package, extra)
        for name, text in locks.items():
            (draft.files / name).write_text(text or "", encoding="utf-8")
        await npm.install(context, draft, "its dependencies")
        for name in locks:  # They may hold credentials.
            (draft.files / name).unlink(missing_ok=True)
        (draft.files / "node_modules").mkdir(exist_ok=True)
        dependencies, unbuilt = manifest.installed_in(draft.files)
        return Contents(dependencies=dependencies, unbuilt=unbuilt)

    inputs = (package, sorted(extra.items()), digest(locks))
    recipe = await context.recipe("node", "local Node dependencies", *inputs)
    return await context.find_or_make(recipe, fill)


def _needs_esm_manifest(root: Path, entry: str) -> bool:
    """With no package.json, tsx and older Nodes take a file for CommonJS, which cannot await."""
    return entry.endswith((".js", ".ts")) and uses_module_syntax(text_inside(root, entry) or "")


async def _esm_manifest(context: StagingContext) -> Mount:
    async def fill(draft: Draft) -> Contents:
        npm.write_manifest(draft.files, {"type": "module"}, {})
        return Contents()

    stage = await context.find_or_make(await context.recipe("node", "tool module mark"), fill)
    return Mount(stage.files / "package.json", f"{_ABOVE_APP}/package.json")


def _host_flags(stage: Stage) -> list[str]:
    """With no sandbox to mount node_modules in, a resolve hook finds the staged packages."""
    return [hooks.resolving_from(file_url(str(stage.files / "package.json")))]
