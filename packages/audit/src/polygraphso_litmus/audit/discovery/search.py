"""Looking through a project, and the user's own folders, for configs, plugins and skills."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.configs import read_config
from polygraphso_litmus.audit.discovery.found import Found
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.audit.repository import repository_root
from polygraphso_litmus.probes.knowledge import clients

_NOT_SOURCE = frozenset(
    ("node_modules", ".git", "dist", "build", ".next", "coverage", ".venv", ".tox", "site-packages")
)


def discover(
    project: Path, environ: Mapping[str, str], *, user: bool, platform: str = sys.platform
) -> list[Found]:
    """Servers and unreadable configs in the order of their files, then skills by path."""
    home = clients.home_folder(environ, platform)
    found = list(_of_project(project, home))
    if user:
        found += _of_user(clients.user_folders(home, environ, platform), Scope(home, home))
    unique: dict[tuple[object, ...], Found] = {}
    for one in found:
        place = (os.path.realpath(one.path), one.line, one.name)
        unique.setdefault((*place, repr(one.server), one.problem), one)
    return sorted(unique.values(), key=lambda one: str(one.path) if one.kind == "skill" else "")


def project_servers(project: Path, home: Path) -> Iterator[Found]:
    """What the project's own config files hold. It walks no folders."""
    scope = _project_scope(project, home)
    for path, client in project_configs(scope.folder):
        yield from read_config(path, client, scope)


def project_configs(project: Path) -> Iterator[tuple[Path, clients.Client]]:
    for client in clients.CLIENTS:
        yield from ((path, client) for path in _matches(project, client.project))


def user_configs(folders: Mapping[str, Path]) -> Iterator[tuple[Path, clients.Client]]:
    for client in clients.CLIENTS:
        yield from ((path, client) for path in _user_matches(folders, client.user))


def skills_inside(folder: Path, project: Path) -> list[Found]:
    """The skills below a folder that the user named; none if it is itself a skill."""
    folder, scope = folder.resolve(), _project_scope(project, Path())
    if not scope.holds(folder):
        scope = _project_scope(folder, Path())
    found = list(_of_tree(folder, scope)) if folder.is_dir() else []
    if any(one.kind == "skill" and one.path == folder for one in found):
        return []
    if folder.name in ("skill", "skills"):
        found += _of_skills_folder(folder, scope)
    skills = {one.path: one for one in found if one.kind == "skill"}
    return [skills[path] for path in sorted(skills)]


def _project_scope(project: Path, home: Path) -> Scope:
    return Scope(project.resolve(), home, repository_root(project))


def _of_project(project: Path, home: Path) -> Iterator[Found]:
    yield from project_servers(project, home)
    scope = _project_scope(project, home)
    folder = scope.folder
    for skills in _matches(folder, clients.PROJECT_SKILLS):
        yield from _of_skills_folder(skills, scope)
    # A home folder is not walked, because it holds all of its owner's checkouts and caches.
    if folder != home.resolve():
        yield from _of_tree(folder, scope)


def _of_user(folders: Mapping[str, Path], scope: Scope) -> Iterator[Found]:
    for path, client in user_configs(folders):
        yield from read_config(path, client, scope)
    for skills in _user_matches(folders, clients.USER_SKILLS):
        yield from _of_skills_folder(skills, scope)
    for plugins in _user_matches(folders, clients.USER_PLUGINS):
        yield from _of_tree(plugins, scope, all_plugins=True)


def _user_matches(folders: Mapping[str, Path], patterns: Iterable[str]) -> Iterator[Path]:
    for name, _, rest in (pattern.partition("/") for pattern in patterns):
        yield from _matches(folders[name], [rest])


def _matches(folder: Path, patterns: Iterable[str]) -> Iterator[Path]:
    for pattern in patterns:
        if "*" in pattern:
            yield from sorted(folder.glob(pattern)) if os.path.isdir(folder) else ()
        elif os.path.lexists(folder / pattern):
            yield folder / pattern


def _of_skills_folder(folder: Path, scope: Scope) -> Iterator[Found]:
    """A client loads each folder here, whatever its name and also through a link."""
    for skill in filter(os.path.isdir, _matches(folder, ["*"])):
        if scope.holds(skill):
            yield from _of_tree(skill.resolve(), scope)
        else:
            yield Found(kind="skill", path=skill, problem="It is a link out of the project.")


def _of_tree(top: Path, scope: Scope, *, all_plugins: bool = False) -> Iterator[Found]:
    errors: list[OSError] = []
    for name, folders, files in os.walk(top, onerror=errors.append):
        folder = Path(name)
        if all_plugins or set(folders) & set(clients.PLUGIN_FOLDERS):
            yield from _of_plugin(replace(scope, folder=folder))
        is_skill = "skill.md" in map(str.lower, files)
        if is_skill:
            yield Found(kind="skill", path=folder)
        is_leaf = is_skill or "pyvenv.cfg" in files
        folders[:] = [] if is_leaf else sorted(set(folders) - _NOT_SOURCE)
    for error in errors:
        problem = f"The folder cannot be searched: {error.strerror}."
        yield Found(kind="config", path=Path(error.filename), problem=problem)


def _of_plugin(scope: Scope) -> Iterator[Found]:
    for path in _matches(scope.folder, clients.PLUGIN_FILES):
        yield from read_config(path, clients.PLUGIN, scope)
    for path in _matches(scope.folder, [f"{name}/plugin.json" for name in clients.PLUGIN_FOLDERS]):
        yield from read_config(path, clients.PLUGIN_MANIFEST, scope)
    yield from _of_skills_folder(scope.folder / "skills", scope)
