"""Looking through a project, and the user's own folders, for all that its clients load."""

import fnmatch
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import filterfalse
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.configs import read_config
from polygraphso_litmus.audit.discovery.extensions import read_extension
from polygraphso_litmus.audit.discovery.found import Found, FoundPlugin, FoundSettings, Item
from polygraphso_litmus.audit.discovery.globs import matches, user_matches
from polygraphso_litmus.audit.discovery.plugins import installed_plugins, of_marketplace, of_plugin
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.audit.repository import repository_root
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.probes.knowledge import clients
from polygraphso_litmus.probes.knowledge.client_settings import INSTRUCTIONS, SETTINGS

_NOT_SOURCE = frozenset(
    ("node_modules", ".git", "dist", "build", ".next", "coverage", ".venv", ".tox", "site-packages")
)
_PLUGIN_MARKS = frozenset(path.partition("/")[0] for path in clients.PLUGIN_MANIFESTS)
# The names that make a folder worth asking each client about.
_CLIENT_MARKS = re.compile(
    "|".join(
        {
            fnmatch.translate(pattern.partition("/")[0])
            for client in (*clients.CLIENTS, *SETTINGS, *INSTRUCTIONS)
            for pattern in client.project
        }
    )
)


def discover(
    project: Path, environ: Mapping[str, str], *, user: bool, platform: str = sys.platform
) -> list[Found]:
    """Servers and unreadable configs in the order of their files, then skills by path."""
    everything = survey(project, environ, user=user, platform=platform)
    return [one for one in everything if isinstance(one, Found)]


def survey(
    project: Path, environ: Mapping[str, str], *, user: bool, platform: str = sys.platform
) -> list[Item]:
    """What `discover` gives, with the plugins and the clients' own files."""
    if not os.path.isdir(project):
        raise UsageError(f"{project} is not a folder.", "Give the project's folder.")
    home = clients.home_folder(environ, platform)
    search_path = environ.get("PATH", "") if user else None
    found = list(_of_project(replace(_project_scope(project, home), search_path=search_path)))
    if user:
        scope = Scope(home, home, search_path=search_path)
        found += _of_user(clients.user_folders(home, environ, platform), scope)
    return _in_order(found)


def project_servers(project: Path, home: Path) -> Iterator[Found]:
    """What the config files in the project's top folder hold."""
    scope = _project_scope(project, home)
    for path, client in project_configs(scope.folder):
        yield from read_config(path, client, scope)


def project_configs(project: Path) -> Iterator[tuple[Path, clients.Client]]:
    for client in clients.CLIENTS:
        yield from ((path, client) for path in matches(project, client.project))


def user_configs(folders: Mapping[str, Path]) -> Iterator[tuple[Path, clients.Client]]:
    for client in clients.CLIENTS:
        yield from ((path, client) for path in user_matches(folders, client.user))


def skills_inside(folder: Path, project: Path) -> list[Found | FoundPlugin]:
    """The skills and plugins in a folder that the user named; none if it is itself a skill."""
    folder, scope = folder.resolve(), _project_scope(project, Path())
    if not scope.holds(folder):
        scope = _project_scope(folder, Path())
    found = list(_of_tree(folder, scope)) if folder.is_dir() else []
    if folder.name in ("skill", "skills") and not any(_is_skill(it, folder) for it in found):
        found += _of_skills_folder(folder, scope)
    plugins = [one for one in _in_order(found) if isinstance(one, FoundPlugin)]
    skills = [one for one in _in_order(found) if isinstance(one, Found) and one.kind == "skill"]
    return (
        [] if not plugins and any(_is_skill(it, folder) for it in skills) else [*plugins, *skills]
    )


def _is_skill(item: Item, folder: Path) -> bool:
    return isinstance(item, Found) and (item.kind, item.path) == ("skill", folder)


def _in_order(found: Iterable[Item]) -> list[Item]:
    unique: dict[tuple[object, ...], Item] = {}
    for one in found:
        first = unique.setdefault(_identity(one), one)
        if isinstance(one, FoundPlugin) and isinstance(first, FoundPlugin) and one is not first:
            unique[_identity(one)] = replace(
                first,
                listings=[*first.listings, *one.listings],
                installed_in=first.installed_in or one.installed_in,
            )
    return sorted(
        unique.values(),
        key=lambda one: str(one.path) if isinstance(one, Found) and one.kind == "skill" else "",
    )


def _identity(one: Item) -> tuple[object, ...]:
    if isinstance(one, FoundPlugin):
        return "plugin", os.path.realpath(one.folder) if one.folder else (one.name, one.source)
    if isinstance(one, FoundSettings):
        return "settings", os.path.realpath(one.path)
    return os.path.realpath(one.path), one.line, one.name, repr(one.server), one.problem


def _project_scope(project: Path, home: Path) -> Scope:
    return Scope(project.resolve(), home, repository_root(project), project.resolve())


def _of_project(scope: Scope) -> Iterator[Item]:
    # A home folder is not walked, because it holds all of its owner's checkouts and caches.
    if scope.folder == scope.home.resolve():
        yield from _of_opened(replace(scope, boundary=None, project=None))
    else:
        yield from _of_opened(scope)
        yield from _of_tree(scope.folder, scope, with_configs=True)


def _of_opened(scope: Scope) -> Iterator[Item]:
    """What clients load when this folder is opened as a project."""
    for path, client in project_configs(scope.folder):
        yield from read_config(path, client, scope)
    yield from _own_files(lambda client: matches(scope.folder, client.project), scope)
    for skills in matches(scope.folder, clients.PROJECT_SKILLS):
        yield from _of_skills_folder(skills, scope)


def _of_user(folders: Mapping[str, Path], scope: Scope) -> Iterator[Item]:
    for path, client in user_configs(folders):
        yield from read_config(path, client, scope)
    for manifest in user_matches(folders, clients.DESKTOP_EXTENSIONS):
        yield read_extension(manifest, scope)
    yield from _own_files(lambda client: user_matches(folders, client.user), scope)
    for skills in user_matches(folders, clients.USER_SKILLS):
        yield from _of_skills_folder(skills, scope)
    for name, pattern, depth in clients.USER_PLUGINS:
        inner = replace(scope, installed_in=name)
        for top in user_matches(folders, [pattern]):
            for plugin in installed_plugins(top, depth):
                yield from _with_skills(of_plugin(plugin, inner), inner)
                yield from _of_tree(plugin, inner)


def _own_files(
    paths_of: Callable[[clients.Client], Iterable[Path]], scope: Scope
) -> Iterator[FoundSettings]:
    for table in (SETTINGS, INSTRUCTIONS):
        for client in table:
            for path in filterfalse(os.path.isdir, paths_of(client)):
                yield FoundSettings(
                    path=path,
                    client=client.name,
                    is_instructions=table is INSTRUCTIONS,
                    scope=scope,
                )


def _of_skills_folder(folder: Path, scope: Scope) -> Iterator[Item]:
    """A client loads each folder here, whatever its name and also through a link."""
    for skill in filter(os.path.isdir, matches(folder, ["*"])):
        if scope.holds(skill):
            yield from _of_tree(skill.resolve(), scope)
        else:
            yield replace(scope.found("skill", skill), problem="It is a link out of the project.")


def _of_tree(top: Path, scope: Scope, *, with_configs: bool = False) -> Iterator[Item]:
    errors: list[OSError] = []
    for name, folders, files in os.walk(top, onerror=errors.append):
        folder, names = Path(name), (*folders, *files)
        if not scope.installed_in and not _PLUGIN_MARKS.isdisjoint(names):
            yield from _with_skills(_of_plugin_root(folder, scope), scope)
        if with_configs and folder != top and any(map(_CLIENT_MARKS.match, names)):
            yield from _of_opened(replace(scope, folder=folder, project=folder))
        is_skill = "skill.md" in map(str.lower, files)
        if is_skill:
            yield scope.found("skill", folder)
        is_leaf = is_skill or "pyvenv.cfg" in files
        folders[:] = [] if is_leaf else sorted(set(folders) - _NOT_SOURCE)
    for error in errors:
        problem = f"The folder cannot be searched: {error.strerror}."
        yield Found(kind="config", path=Path(error.filename), problem=problem)


def _of_plugin_root(folder: Path, scope: Scope) -> Iterator[Item]:
    if any(matches(folder, clients.PLUGIN_MANIFESTS)):
        yield from of_plugin(folder, scope)
    for path in matches(folder, clients.MARKETPLACE_FILES):
        yield from of_marketplace(path, replace(scope, folder=folder, project=folder))


def _with_skills(found: Iterable[Item], scope: Scope) -> Iterator[Item]:
    for one in found:
        yield one
        if isinstance(one, FoundPlugin) and one.folder:
            yield from _of_skills_folder(one.folder / "skills", scope)
