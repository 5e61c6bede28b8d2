"""Adapting a config's arguments and variables to the sandbox.

Nothing is taken from our own environment. A secret becomes a canary or a stand-in, and a path of
the user's machine becomes one in the sandbox's sample project.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec import Struct

from polygraphso_litmus.audit.discovery.found import Found, UnusableError
from polygraphso_litmus.audit.discovery.secrets import (
    STAND_IN,
    has_secret_path,
    holds_secret,
    is_to_be_filled_in,
    named_values,
    without_secrets,
)
from polygraphso_litmus.audit.repository import with_tilde
from polygraphso_litmus.probes.exercise.fixtures import DATABASE
from polygraphso_litmus.probes.knowledge.credentials import is_secret, may_hold_secret
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR

# ${A}, ${env:A}, ${input:a}, ${A:-default}, ${{ secrets.A }}, {env:A}, {file:a}, $A and %A%.
_PLACEHOLDER = re.compile(
    r"\$\{\{ *(?:\w+\.)?(?P<templated>[\w-]+) *\}\}"
    r"|\$\{(?:\w+[:.](?!-))?(?P<braced>[\w./-]+)(?::-(?P<default>[^{}]*))?\}"
    r"|\{(?:env|file):(?P<bare>[^{}]+)\}"
    r"|\$(?P<shell>[A-Z_][A-Z0-9_]+)"
    r"|%(?P<windows>(?![0-9A-F]{2})[A-Z_][A-Z0-9_]+)%"
)
_PROJECT_NAMES = (
    "workspaceFolder",
    "workspaceRoot",
    "CLAUDE_PROJECT_DIR",
    "PWD",
    "cwd",
    "workspacePath",
    "GEMINI_PROJECT_DIR",
)
INSTALLED = frozenset((".venv", "venv", "node_modules"))  # Where a project's tools are.
_PLUGIN_NAMES = ("extensionPath", "__dirname")
_HOME_NAMES = ("userHome", "HOME", "USERPROFILE")
_NAMES_A_PATH = re.compile(r"(path|dir|directory|directories|folder|root)s?$", re.IGNORECASE)
_PATH = re.compile(r"(?:~|\.\.?|[A-Za-z]:(?=.))(?:[\\/]|$)|[\\/]")
_URL = re.compile(r"[a-z][a-z0-9+:]{1,30}://")
_FILE_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,7}")
_KEY_FILE = re.compile(
    r"(?:~|\.\.?|[A-Za-z]:|/[^/]{1,10})[\\/].*|[\w./\\-]+\.(?:json|pem|key|p8|p12|ya?ml|txt)"
)
_VARIABLE = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)

# These describe the user's machine. The sandbox sets its own.
_OF_THE_MACHINE = re.compile(
    r"(NODE_|PYTHON)?PATH|HOME|USERPROFILE|(LOCAL)?APPDATA|SYSTEMROOT|TE?MP(DIR)?|\w+_PROXY"
    r"|SSL_CERT_\w+|\w+_CA_(CERTS|BUNDLE)|VIRTUAL_ENV|PYTHONHOME|(DY)?LD_LIBRARY_PATH",
    re.IGNORECASE,
)
_OF_A_URL = re.compile(r"url|http|endpoint|route|prefix|sse|base.?path", re.IGNORECASE)
# With these, the client would run other code than litmus grades.
_LOADS_CODE = re.compile(
    r"LD_(PRELOAD|AUDIT)|DYLD_INSERT_LIBRARIES|BASH_ENV|NPM_CONFIG_\S*(SHELL|OPTIONS)",
    re.IGNORECASE,
)
_LOADING_OPTION = re.compile(
    r"(^|\s)(-r|--require|--import|--preload|--(experimental-)?loader|-javaagent)\b"
)
_CHANGES_REGISTRY = re.compile(
    r"NPM_CONFIG_\S*(REGISTRY|CONFIG)|(UV|PIP)_(\w*INDEX(_URL)?|FIND_LINKS|CONFIG_FILE|OVERRIDE)",
    re.IGNORECASE,
)


class Scope(Struct, frozen=True):
    """What a config's paths refer to."""

    folder: Path  # The project or plugin, and the base of relative paths.
    home: Path
    boundary: Path | None = None  # A project's config may not name code outside this.
    project: Path | None = None  # This and `installed_in` are passed on to each `Found`.
    installed_in: str | None = None
    # The user's PATH, once the user has asked for their own machine to be searched. A project's
    # config may then name code anywhere on it.
    search_path: str | None = None

    def expand(self, text: str) -> str:
        """Fill in the placeholders that have a default or name one of these folders."""
        return _expand(text, self.folder.as_posix(), self.home.as_posix())

    def locate(self, text: str, cwd: Path) -> Path:
        expanded = re.sub(r"^~(?=/|$)", "${HOME}", text.replace("\\", "/"))
        if has_placeholder(expanded := self.expand(expanded)):
            raise UnusableError("A path in it depends on a variable.")
        return Path(os.path.abspath(cwd / expanded))

    def found(
        self, kind: Literal["server", "skill", "config"], path: Path, client: str | None = None
    ) -> Found:
        return Found(
            kind=kind,
            path=path,
            client=client,
            project=self.project,
            installed_in=self.installed_in,
        )

    def holds(self, path: Path) -> bool:
        return self.boundary is None or Path(os.path.realpath(path)).is_relative_to(self.boundary)


class Values(Struct):
    """Collects the canaries that one entry's arguments and variables need."""

    scope: Scope
    canaries: list[str] = []
    _secrets: list[str] = []

    def environment(self, configured: Mapping[str, str]) -> dict[str, str]:
        kept = {}
        for name, value in configured.items():
            if not _VARIABLE.fullmatch(name):
                raise UnusableError("One of its variables has no usable name.")
            if loads_code(name, value) or changes_registry(name):
                raise UnusableError(f"It sets {name}, which changes the code that would run.")
            if _OF_THE_MACHINE.fullmatch(name):
                continue
            if self._is_secret(name, value):
                self._plant(name, value)
            elif not _PLACEHOLDER.fullmatch(self.scope.expand(value)) or _NAMES_A_PATH.search(name):
                kept[name] = value
        return {name: self._adapted(name, value) for name, value in kept.items()}

    def written(self, configured: Sequence[str], adapted: Sequence[str]) -> list[str]:
        """The adapted arguments, with the config's own paths in place of the sandbox's."""
        return [
            without_secrets(self._blanked(before)) if WORKDIR in after else after
            for before, after in zip(configured, adapted, strict=True)
        ]

    def arguments(self, configured: Sequence[str]) -> list[str]:
        return [
            ("" if word == value else f"{without_secrets(name)}=") + self._argument(name, value)
            for word, (name, value) in zip(configured, named_values(configured), strict=True)
        ]

    def _argument(self, name: str, value: str) -> str:
        if not value or not self._is_secret(name, value):
            return self._adapted(name, value)
        placeholder = _PLACEHOLDER.fullmatch(value)
        label = _name_in(placeholder) if placeholder else name if may_hold_secret(name) else "token"
        variable = re.sub(r"[^A-Z0-9]+", "_", without_secrets(label).upper()).strip("_0123456789")
        self._plant(variable or "TOKEN", value)
        return f"${{{variable or 'TOKEN'}}}"

    def _is_secret(self, name: str, value: str) -> bool:
        placeholder = _PLACEHOLDER.fullmatch(value)
        if placeholder and may_hold_secret(_name_in(placeholder)):
            return True
        expanded = self.scope.expand(value)
        is_key_file = _PATH.match(expanded) and _FILE_SUFFIX.fullmatch(PurePosixPath(value).suffix)
        return is_secret(name, value) and not is_key_file and not _URL.match(value)

    def _plant(self, variable: str, value: str) -> None:
        if variable not in self.canaries:
            self.canaries.append(variable)
        if len(value) >= 6:
            self._secrets.append(value)

    def _blanked(self, value: str) -> str:
        for secret in self._secrets:
            value = value.replace(secret, STAND_IN)
        return value

    def _adapted(self, name: str, value: str) -> str:
        value = self._blanked(value)
        on_host = self.scope.expand(value)
        placeholder = _PLACEHOLDER.match(on_host)
        if placeholder and any(map(_NAMES_A_PATH.search, (name, _name_in(placeholder)))):
            on_host = "./" + on_host[placeholder.end() :]
        if _PATH.match(on_host) or ("/" in on_host and os.path.isdir(self.scope.folder / on_host)):
            return self._in_sandbox(on_host)
        return without_secrets(_PLACEHOLDER.sub(STAND_IN, _expand(value, WORKDIR, HOME)))

    def _in_sandbox(self, path: str) -> str:
        file = PurePosixPath(_PLACEHOLDER.sub(STAND_IN, path).replace("\\", "/"))
        if not _FILE_SUFFIX.fullmatch(file.suffix) or os.path.isdir(self.scope.folder / file):
            return WORKDIR
        if file.suffix in (".db", ".sqlite", ".sqlite3"):
            return f"{WORKDIR}/{DATABASE}"
        return f"{WORKDIR}/{without_secrets(file.name)}"


def loads_code(name: str, value: str) -> bool:
    """Whether a variable makes a program run other code besides its own."""
    if name.upper() in ("NODE_OPTIONS", "BUN_OPTIONS", "JAVA_TOOL_OPTIONS"):
        return bool(_LOADING_OPTION.search(value))
    if name == "PATH":
        folders = (re.split(r"[\\/]", path) for path in paths_in_project(value))
        return any(map(INSTALLED.isdisjoint, folders))
    return bool(_LOADS_CODE.fullmatch(name))


def paths_in_project(paths: str) -> list[str]:
    """The members of a list like PATH that lie in the project. An empty one is its folder."""
    expanded = _PLACEHOLDER.sub("/", _expand(paths, ".", "/"))
    parts = expanded.split(";" if re.search(r";|^[A-Za-z]:[\\/]", expanded) else ":")
    return [part or "." for part in parts if re.match(r"$|\.|\w(?!:)", part)]


def changes_registry(name: str) -> bool:
    return bool(_CHANGES_REGISTRY.fullmatch(name))


def is_written_secret(name: str, value: str) -> bool:
    """Whether a value is or holds a secret itself, and does not just say where to get one."""
    value = _PLACEHOLDER.sub(lambda it: it["default"] or it[0], value).strip()
    literal = _PLACEHOLDER.sub("", value).strip()
    if is_to_be_filled_in(literal):
        return False
    if _URL.match(literal):
        return holds_secret(literal) or ("webhook" in name.lower() and has_secret_path(literal))
    is_whole = literal == value and len(literal) >= 6 and is_secret(name, literal)
    return (is_whole and not _KEY_FILE.fullmatch(literal)) or holds_secret(literal)


def shared_paths(name: str, value: str, home: Path) -> Iterator[tuple[str, str]]:
    """The absolute paths in an argument or a variable: as written, and with `~` for home."""
    if _OF_THE_MACHINE.fullmatch(name) or _OF_A_URL.search(name):
        return
    for written in map(
        str.strip, re.split("[,;]|:(?=[/~])" if value[:1] in "/~" else "[,;]", value)
    ):
        path = _expand(written, ".", "~").replace("\\", "/")
        if _PATH.match(path) and not path.startswith("."):
            yield written, with_tilde(posixpath.normpath(path), home)


def has_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.search(text))


def _expand(text: str, project: str, home: str) -> str:
    def filled(placeholder: re.Match[str]) -> str:
        name, default = _name_in(placeholder), placeholder["default"]
        if name in _PROJECT_NAMES or name in _PLUGIN_NAMES or name.endswith("PLUGIN_ROOT"):
            return project
        if name in _HOME_NAMES:
            return home
        if name in ("/", "pathSeparator"):
            return "/"
        return f"${{{name}}}" if default is None or may_hold_secret(name) else default

    return _PLACEHOLDER.sub(filled, text)


def _name_in(placeholder: re.Match[str]) -> str:
    return next(name for name in placeholder.groups() if name)
