"""Builds from source. Each is kept in its stage, so that it can be run again and watched.

builds/N/build.json   what was built, and how
builds/N/source/      its source, from before the build could change it
builds/N/tools/       its build requirements
"""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from polygraphso_litmus.core.record import Record
from polygraphso_litmus.probes.staging.fields import strings, table
from polygraphso_litmus.probes.staging.install_scripts import InstallScript
from polygraphso_litmus.probes.staging.python.declared import read_toml
from polygraphso_litmus.probes.staging.untrusted import file_inside, names_inside

BUILDS = "builds"
SCRIPTS = Path(__file__).parent / "scripts"
_RECORD = "build.json"
_LEGACY_BACKEND = {"requires": ["setuptools"], "build-backend": "setuptools.build_meta:__legacy__"}
# These back ends would ask git for the version, and the tree has no history.
NO_HISTORY = dict.fromkeys(
    (
        "SETUPTOOLS_SCM_PRETEND_VERSION",
        "PDM_BUILD_SCM_VERSION",
        "POETRY_DYNAMIC_VERSIONING_BYPASS",
        "UV_DYNAMIC_VERSIONING_BYPASS",
        "PBR_VERSION",
    ),
    "0.0.0",
)


class Build(Record, frozen=True):
    what: str
    project: str  # Relative to its source.
    backend: Sequence[str]
    env: Mapping[str, str] = {}

    def command(self, python: str, hook: str, output: str) -> list[str]:
        return [python, "-P", "-c", script_text("build_hook.py"), hook, output, *self.backend]

    def to_watch(self, python: str, source: str, tools: Mapping[str, str]) -> InstallScript:
        """`tools` are the variables that put its build requirements on Python's path."""
        commands = [self.command(python, hook, source) for hook in ("requires", "wheel")]
        folder = posixpath.normpath(f"{source}/{self.project}")
        return InstallScript(self.what, folder, source, commands, {**tools, **self.env})

    def save(self, folder: Path) -> None:
        (folder / _RECORD).write_bytes(msgspec.json.encode(self))


def is_package(root: Path, folder: str) -> bool:
    """As for uv, a pyproject.toml with no build system describes an application."""
    data = read_toml(root, f"{folder}/pyproject.toml")
    opted_out = (
        table(data, "tool", "uv").get("package"),
        table(data, "tool", "poetry").get("package-mode"),
    )
    has_setup = file_inside(root, f"{folder}/setup.py")
    return False not in opted_out and bool("build-system" in data or has_setup)


def build_system(root: Path, folder: str) -> tuple[list[str], list[str]]:
    """The back end followed by the folders to import it from, and the packages that it needs."""
    system = _LEGACY_BACKEND | table(read_toml(root, f"{folder}/pyproject.toml"), "build-system")
    backend = [str(system["build-backend"]), *strings(system.get("backend-path"))]
    return backend, strings(system["requires"])


def script_text(name: str) -> str:
    return (SCRIPTS / name).read_text(encoding="utf-8")


def kept_builds(
    files: Path, there: str, python: str, variables: Callable[[str], Mapping[str, str]]
) -> list[InstallScript]:
    """`variables` gives the environment that puts a folder of tools on Python's path."""
    scripts = []
    for name in names_inside(files, BUILDS):
        build = msgspec.json.decode((files / BUILDS / name / _RECORD).read_bytes(), type=Build)
        source, tools = (f"{there}/{BUILDS}/{name}/{part}" for part in ("source", "tools"))
        scripts.append(build.to_watch(python, source, variables(tools)))
    return scripts


def has_unkept_builds(files: Path) -> bool:
    """Older stages lack the sources. uv marks each wheel that it took from this disk."""
    is_old = not (files / BUILDS).is_dir()
    return is_old and any((files / "site").glob("*.dist-info/uv_cache.json"))
