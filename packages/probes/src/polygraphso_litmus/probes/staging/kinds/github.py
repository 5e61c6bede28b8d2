"""Staging a server from a GitHub repository: which commit, which project, which language."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import ConsentError, SandboxError, StagingError, UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import ServerRef, parse_server_ref
from polygraphso_litmus.probes.staging import git
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Recipe, Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.entry_files import ENTRY_SUFFIXES, PYTHON_SUFFIXES
from polygraphso_litmus.probes.staging.interface import USE_A_SANDBOX, Staged
from polygraphso_litmus.probes.staging.local.project import (
    MANIFESTS,
    Project,
    entry_advice,
    has_manifest,
    language_of,
)
from polygraphso_litmus.probes.staging.node.commands import staged_from
from polygraphso_litmus.probes.staging.node.manifest import starts_of
from polygraphso_litmus.probes.staging.node.repository import build_node_project
from polygraphso_litmus.probes.staging.node.scripts import scripts_to_watch, with_scripts_run
from polygraphso_litmus.probes.staging.python import environment
from polygraphso_litmus.probes.staging.python.declared import declared_by_project
from polygraphso_litmus.probes.staging.python.repository import build_python_project
from polygraphso_litmus.probes.staging.python.source import main_file
from polygraphso_litmus.probes.staging.requirements import check_either_language
from polygraphso_litmus.probes.staging.starts import APP, PYTHON_PACKAGES
from polygraphso_litmus.probes.staging.untrusted import (
    copy_tree,
    file_inside,
    inside,
    remove,
    walk,
)

_PYTHON_TREE = f"{PYTHON_PACKAGES}/app"


def check(target: str, options: RunOptions) -> None:
    package = parse_server_ref(target).package
    if package.startswith("@"):
        raise UsageError("A GitHub owner does not start with @.", f"Write github/{package[1:]}.")
    check_either_language(options.requirements)


async def stage(context: StagingContext, target: str) -> Staged:
    ref = parse_server_ref(target)
    if context.backend.kind == "host":
        raise ConsentError(
            "A GitHub target is built from source, so it never runs on the host.", USE_A_SANDBOX
        )
    options = context.options
    recipes = {}
    for runtime in MANIFESTS:
        with suppress(SandboxError):  # A missing runtime matters only if the project uses it.
            inputs = (options.entry, sorted(options.requirements), context.settings.github_url)
            recipes[runtime] = await context.recipe(runtime, ref.key, *inputs)
    stage = await context.or_newest_cached(
        list(recipes.values()), ref.version, lambda: _find_or_build(context, ref, recipes)
    )
    if stage.label.recipe.runtime.startswith("python"):
        starts, roots = stage.contents.starts, stage.contents.import_roots
        staged = environment.staged_for_python(context, stage, starts, _PYTHON_TREE, roots)
        return context.describe(staged, stage, ref)
    stage = await with_scripts_run(context, stage)
    staged = await staged_from(context, stage, stage.contents.starts)
    if not context.variant.built:
        projects = list(map(str, PurePosixPath(stage.contents.starts[0].what).parents))
        own = scripts_to_watch(stage.files, APP, projects, with_prepare=True)
        staged = replace(staged, install_scripts=[*staged.install_scripts, *own])
    return context.describe(staged, stage, ref)


async def _find_or_build(
    context: StagingContext, ref: ServerRef, recipes: dict[str, Recipe]
) -> Stage:
    where = (ref.owner or "", ref.name, ref.version, context.settings)
    timeout = context.options.install_timeout
    commit = ref.version or ""
    if not git.COMMIT.fullmatch(commit):
        context.report(f"Asking for the commit of {ref}")
        commit = await git.current_commit(*where, timeout)
    for recipe in recipes.values():
        if stage := context.find(replace(recipe, version=commit)):
            return stage
    context.report(f"Fetching {ref}")
    async with git.checkout(*where, timeout) as tree:
        await in_thread(_remove_outward_links, tree.folder)
        runtime, project = _choose_project(tree.folder, ref, context.options.entry)
        await context.backend.runtime_id(runtime)  # Raises, with advice, if it is missing.
        recipe = replace(recipes[runtime], version=tree.commit)

        async def fill(draft: Draft) -> Contents:
            copy = draft.files if runtime == "node" else draft.files / "app"
            await copy_tree(tree.folder, copy)
            builder = build_node_project if runtime == "node" else build_python_project
            contents = await builder(context, draft, replace(project, root=copy), ref.package)
            if not contents.starts:
                raise _nothing_to_start(tree.folder, ref, context.options.entry)
            return replace(contents, version=tree.commit)

        if runtime == "node":
            return await context.find_or_make(recipe, fill)
        python = declared_by_project(tree.folder, project.folder).python
        return await environment.find_or_make(context, recipe, fill, python)


def _choose_project(root: Path, ref: ServerRef, entry: str | None) -> tuple[str, Project]:
    """`entry` names a project's folder, a bin, or a file, which the build may have yet to make."""
    path = PurePosixPath(entry or ".")
    is_file = path.suffix in ENTRY_SUFFIXES or bool(file_inside(root, str(path)))
    if not is_file:
        if runtime := language_of(root, str(path)):
            return runtime, Project(root, _real_folder(root, str(path)), None)
        if len(path.parts) == 1 and (runtime := language_of(root, ".")):
            return runtime, Project(root, ".", None, script=entry)
        if runtime := _language_of_main_file(root, str(path)):
            return runtime, Project(root, _real_folder(root, str(path)), None)
        raise _nothing_to_start(root, ref, entry)
    runtime = "python" if path.suffix in PYTHON_SUFFIXES else "node"
    nearest = (one for one in map(str, path.parents) if has_manifest(root, one, runtime))
    folder = next(nearest, None)
    if folder is None and not file_inside(root, str(path)):
        raise _nothing_to_start(root, ref, entry)
    real = PurePosixPath(_real_folder(root, folder or "."))
    return runtime, Project(root, str(real), str(real / path.relative_to(folder or ".")))


def _language_of_main_file(root: Path, folder: str) -> str | None:
    """A small server may come without any manifest."""
    if main_file(root, folder):
        return "python"
    return "node" if starts_of(root, folder, or_source=True) else None


def _real_folder(root: Path, folder: str) -> str:
    return (root / folder).resolve().relative_to(root.resolve()).as_posix()


def _remove_outward_links(root: Path) -> None:
    """In a step, such a link could lead a package manager to the user's registry settings."""
    for entry in [entry for entry in walk(root) if entry.is_symlink()]:
        if os.path.isabs(os.readlink(entry.path)) or not inside(root, entry.path):
            remove(Path(entry.path))


def _nothing_to_start(root: Path, ref: ServerRef, entry: str | None) -> StagingError | UsageError:
    advice = entry_advice(root)
    if entry:
        return UsageError(f"{ref.package} has no server at {entry}.", advice)
    return StagingError(f"{ref.package} has no Node or Python server at its root.", advice)
