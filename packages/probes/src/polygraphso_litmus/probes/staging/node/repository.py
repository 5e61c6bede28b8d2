"""Building a Node project from a repository: dependencies with network, its own scripts without."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.sandbox.interface import Mount, StepResult
from polygraphso_litmus.probes.staging.cache import Contents, Draft
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.fields import string_table, strings, table
from polygraphso_litmus.probes.staging.local.project import Project
from polygraphso_litmus.probes.staging.node import manifest, npm, pnpm
from polygraphso_litmus.probes.staging.node.scripts import run_install_scripts, run_offline
from polygraphso_litmus.probes.staging.requirements import npm_requirements
from polygraphso_litmus.probes.staging.starts import NODE_MODULES, Start, unique
from polygraphso_litmus.probes.staging.untrusted import (
    file_inside,
    folders_matching,
    json_inside,
    remove,
    walk,
)

# These could point a package manager at another registry or program.
_SETTINGS = re.compile(r"\.(?:npmrc|yarnrc(?:\.yml)?|pnpmfile\..*)", re.IGNORECASE)
_TOOLCHAIN_FIELDS = ("packageManager", "devEngines", "engines")
_DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "optionalDependencies")
_OTHER_BUILD_SCRIPTS = ("prepack", "prepare", "compile", "postinstall")


async def build_node_project(
    context: StagingContext, draft: Draft, project: Project, what: str
) -> Contents:
    root = project.root
    top, members = _workspace_of(root, project.folder)
    # All of this is read before a script can change it.
    manifests = {one: json_inside(root, f"{one}/package.json") for one in unique([top, *members])}
    own = manifests[project.folder]
    if members and project.folder == top and not _may_start(project, own):
        return Contents()  # A monorepo with no server at its root needs --entry.
    await in_thread(_remove_settings, root)
    await _install(context, draft, what, top, manifests)
    dependencies, unbuilt = manifest.installed_in(root, *manifests)
    unbuilt = [folder for folder in unbuilt if folder not in manifests]
    hints = manifest.engine_hints(own, await context.version_of("node"))

    builds = _builds(project, top, manifests)
    tools = await _package_managers(context, manifests) if builds else []
    failure = await _run_builds(context, root, what, builds, tools)
    if failure and unbuilt:  # A build tool may need its own install script.
        hints += await run_install_scripts(context, root, unbuilt)
        unbuilt, failure = [], await _run_builds(context, root, what, builds, tools)
    if failure:
        advice = "The log above says why. Builds have no network."
        raise StagingError(f"The build of {what} failed.", advice, failure.log)
    return Contents(
        starts=_starts(project, or_source=True),
        egress=manifest.declared_egress(own),
        dependencies=dependencies,
        unbuilt=unbuilt,
        hints=hints,
    )


def _workspace_of(root: Path, project: str) -> tuple[str, list[str]]:
    """The folder to install in, and its workspace's members."""
    for top in map(str, (*reversed(PurePosixPath(project).parents), project)):
        listed = json_inside(root, f"{top}/package.json").get("workspaces")
        patterns = strings(listed) + strings(table(listed).get("packages"))
        patterns += pnpm.workspace_settings(root, top).get("packages", [])
        members = unique(
            folder
            for pattern in patterns[:100]
            for depth in {pattern, pattern.replace("**", "*/*")}
            for folder in folders_matching(root, f"{top}/{depth}", "package.json")
            if PurePosixPath(folder).is_relative_to(top)
        )
        if project in (top, *members):
            return top, sorted(members)
    return project, []


def _may_start(project: Project, own: JsonObject) -> bool:
    """Whether a file to start is there already, or is named and may yet be built."""
    is_named = own.get("bin") or own.get("main") or "start" in table(own, "scripts")
    return bool(is_named or project.entry or _starts(project, or_source=True))


def _remove_settings(root: Path) -> None:
    for entry in list(walk(root)):
        if _SETTINGS.fullmatch(entry.name):
            remove(Path(entry.path))


async def _install(
    context: StagingContext, draft: Draft, what: str, top: str, manifests: dict[str, JsonObject]
) -> None:
    extra = npm_requirements(context.options.requirements)
    ranges = [
        value
        for declared in manifests.values()
        for field in _DEPENDENCY_FIELDS
        for value in string_table(declared, field).values()
    ]
    if not ranges and not extra:
        return
    here = draft.files / top
    package = {key: value for key, value in manifests[top].items() if key not in _TOOLCHAIN_FIELDS}
    # pnpm also converts the lock files of both generations of Yarn.
    locks = ("pnpm-lock.yaml", pnpm.WORKSPACE_FILE, "yarn.lock")
    needs_pnpm = any(value.startswith(("workspace:", "catalog:")) for value in ranges) or (
        any(file_inside(here, name) for name in locks)
        and not file_inside(here, "package-lock.json")
    )
    if not needs_pnpm:
        npm.write_manifest(here, package, extra)
        await npm.install(context, draft, what, top, dev=True)
        return
    kept = {
        key: table(package, "pnpm", key) for key in ("patchedDependencies", "packageExtensions")
    }
    overrides = table(package, "pnpm", "overrides") | extra
    npm.write_manifest(here, package | {"pnpm": kept | {"overrides": overrides}}, extra)
    members = [str(PurePosixPath(one).relative_to(top)) for one in manifests if one != top]
    await pnpm.install(context, draft, what, top, members)


def _builds(project: Project, top: str, manifests: dict[str, JsonObject]) -> list[tuple[str, str]]:
    """Each folder and script to run: the workspace members that it needs come first."""
    by_name = {string_table(declared).get("name"): one for one, declared in manifests.items()}
    order: list[str] = []
    pending, seen = [(project.folder, False)], set()
    while pending:
        folder, is_ready = pending.pop()
        if is_ready:
            order.append(folder)
        elif folder not in seen:
            seen.add(folder)
            needs = (name for key in _DEPENDENCY_FIELDS for name in table(manifests[folder], key))
            pending += [(folder, True), *((by_name[one], False) for one in needs if one in by_name)]
    scripts = {one: string_table(declared, "scripts") for one, declared in manifests.items()}
    builds = [(folder, "build") for folder in order if "build" in scripts[folder]]
    if "build" in scripts[project.folder] or _starts(project, or_source=False):
        return builds
    others = [(project.folder, name) for name in _OTHER_BUILD_SCRIPTS] + [(top, "build")]
    return builds + [(folder, name) for folder, name in others if name in scripts[folder]][:1]


async def _package_managers(
    context: StagingContext, manifests: dict[str, JsonObject]
) -> list[Mount]:
    """Build scripts often call pnpm or yarn. npm finds programs in any node_modules above."""
    text = " ".join(
        script
        for declared in manifests.values()
        for script in string_table(declared, "scripts").values()
    )
    if re.search(r"\bpnpm\b", text):
        tool = await pnpm.pnpm_stage(context)
    elif re.search(r"\byarn\b", text):
        tool = await npm.tool_stage(context, "yarn", "1")
    else:
        return []
    return [Mount(tool.files / "node_modules", NODE_MODULES)]


async def _run_builds(
    context: StagingContext,
    root: Path,
    what: str,
    builds: Sequence[tuple[str, str]],
    tools: Sequence[Mount],
) -> StepResult | None:
    """The first failure, if there is one."""
    for folder, script in builds:
        doing = f"Building {what}" if folder == "." else f"Building {folder}"
        result = await run_offline(context, doing, root, folder, ["npm", "run", script], tools)
        if result.exit_code:
            return result
    return None


def _starts(project: Project, or_source: bool) -> list[Start]:
    file = project.entry and str(PurePosixPath(project.entry).relative_to(project.folder))
    return manifest.starts_of(
        project.root, project.folder, file or project.script, or_source=or_source
    )
