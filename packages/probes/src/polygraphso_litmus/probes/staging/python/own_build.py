"""The build of a local project. It is started from its source, but its users install it."""

from msgspec.structs import replace

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.fields import table
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.local.project import Project
from polygraphso_litmus.probes.staging.python import environment, installed
from polygraphso_litmus.probes.staging.python.builds import (
    NO_HISTORY,
    Build,
    build_system,
    is_package,
)
from polygraphso_litmus.probes.staging.python.declared import read_toml
from polygraphso_litmus.probes.staging.python.install import Installer, from_index
from polygraphso_litmus.probes.staging.starts import APP
from polygraphso_litmus.probes.staging.untrusted import file_inside

_TOOLS = "/srv/tools"
# Left to themselves, these only read settings and copy files.
_PLAIN_TOOLS = frozenset(
    {"setuptools", "setuptools-scm", "wheel", "hatchling", "flit-core", "poetry-core"}
    | {"pdm-backend", "uv-build"}
)
_PLAIN_BACKENDS = ("setuptools.", "hatchling.", "flit_core.", "poetry.", "pdm.", "uv_build")
_SCRIPTS = ("setup.py", "hatch_build.py", "pdm_build.py")
_HOOK_SETTINGS = ("'hooks'", "'cmdclass'", "'custom-hook'", "'script'", "'attr'", "'code'")
_NO_TOOLS = "Its build was not watched, as the tools for it could not be installed."


async def with_own_build(context: StagingContext, project: Project, staged: Staged) -> Staged:
    """Adds the build to the scripts that are watched, if it can run code of the author's choice."""
    if context.backend.kind == "host" or project.is_shared:
        return staged
    backend, needed = build_system(project.root, project.folder)
    if not (is_package(project.root, project.folder) and _runs_code(project, backend, needed)):
        return staged
    try:
        tools = await _tools(context, needed)
    except StagingError:
        return replace(staged, unwatched=[*staged.unwatched, _NO_TOOLS])
    mount, there = context.mount(tools.files, _TOOLS)
    build = Build("the project", project.folder, backend, NO_HISTORY)
    script = build.to_watch(context.python, APP, environment.variables(context, there))
    scripts = [*staged.install_scripts, script]
    return replace(staged, mounts=[*staged.mounts, mount], install_scripts=scripts)


def _runs_code(project: Project, backend: list[str], needed: list[str]) -> bool:
    tool = table(read_toml(project.root, f"{project.folder}/pyproject.toml"), "tool")
    settings = str([tool.get(name) for name in ("hatch", "setuptools", "pdm")])
    return (
        len(backend) > 1
        or not backend[0].startswith(_PLAIN_BACKENDS)
        or not _PLAIN_TOOLS.issuperset(map(installed.name_in, needed))
        or any(file_inside(project.root, f"{project.folder}/{name}") for name in _SCRIPTS)
        or any(name in settings for name in _HOOK_SETTINGS)
        or "build" in table(tool, "poetry")
    )


async def _tools(context: StagingContext, needed: list[str]) -> Stage:
    async def fill(draft: Draft) -> Contents:
        installer = Installer(context, draft.scratch)
        await installer.install(draft.files, "the tools that build it", from_index(needed))
        return Contents()

    recipe = await context.recipe("python", "local Python build tools", needed)
    return await environment.find_or_make(context, recipe, fill)
