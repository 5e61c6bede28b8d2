"""Builds from source. Each is kept in its stage, so that it can be run again and watched.

builds/N/build.json   what was built, and how
builds/N/source/      its source, from before the build could change it
builds/N/tools/       its build requirements
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from polygraphso_litmus.core.record import Record
from polygraphso_litmus.probes.staging.install_scripts import InstallScript
from polygraphso_litmus.probes.staging.untrusted import names_inside

BUILDS = "builds"
SCRIPTS = Path(__file__).parent / "scripts"
_RECORD = "build.json"


class Build(Record, frozen=True):
    what: str
    project: str  # Relative to its source.
    backend: Sequence[str]
    env: Mapping[str, str] = {}

    def command(self, python: str, hook: str, output: str) -> list[str]:
        return [python, "-P", "-c", script_text("build_hook.py"), hook, output, *self.backend]

    def save(self, folder: Path) -> None:
        (folder / _RECORD).write_bytes(msgspec.json.encode(self))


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
        commands = [build.command(python, hook, source) for hook in ("requires", "wheel")]
        env = {**variables(tools), **build.env}
        scripts.append(
            InstallScript(build.what, f"{source}/{build.project}", source, commands, env)
        )
    return scripts


def has_unkept_builds(files: Path) -> bool:
    """Older stages lack the sources. uv marks each wheel that it took from this disk."""
    is_old = not (files / BUILDS).is_dir()
    return is_old and any((files / "site").glob("*.dist-info/uv_cache.json"))
