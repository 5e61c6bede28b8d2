"""Finding this machine's Node.js, npm, Python, uv and git."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from polygraphso_litmus.core.errors import SandboxError

GET_NODE = "Install Node.js 20 or later with npm and put it on PATH, or use `--sandbox docker`."
_SMALLEST_NODE = 2**15  # Anything smaller under that name is a version manager's script.


class Runtimes:
    """Each program is the real file, past any symlink or version manager's shim."""

    def __init__(self, environ: Mapping[str, str], node: Path | None = None) -> None:
        self._environ = environ
        self._chosen_node = node

    def with_node(self, node: Path | None) -> "Runtimes":
        """With `node` in place of the one on PATH."""
        return self if node == self._chosen_node else Runtimes(self._environ, node)

    @cached_property
    def python(self) -> Path:
        """The interpreter under litmus's own virtual environment."""
        return Path(getattr(sys, "_base_executable", sys.executable)).resolve()

    @cached_property
    def library_path(self) -> dict[str, str]:
        """The variable without which a moved Python, as on a CI runner, cannot find its library."""
        own = Path(sys.base_prefix, "lib").resolve()
        listed = filter(None, self._environ.get("LD_LIBRARY_PATH", "").split(":"))
        return {"LD_LIBRARY_PATH": str(own)} if own in (Path(it).resolve() for it in listed) else {}

    @cached_property
    def node(self) -> Path | None:
        found = self._chosen_node or self.which("node")
        if found is None:
            return None
        real = found.resolve()
        if real.stem in ("node", "nodejs") and real.stat().st_size > _SMALLEST_NODE:
            return real
        answer = self._ask(found, "-p", "process.execPath")
        return Path(answer).resolve() if answer else None

    @cached_property
    def npm(self) -> Path | None:
        """The folder of the npm package."""
        if self.node is None:
            return None
        beside = self.node.parent
        folders = [beside.parent / "lib/node_modules/npm", beside / "node_modules/npm"]
        if found := self.which("npm"):
            folders.append(found.resolve().parent.parent)
        return next((it.resolve() for it in folders if (it / "bin/npm-cli.js").is_file()), None)

    @cached_property
    def uv(self) -> Path | None:
        from uv import find_uv_bin

        try:
            return Path(find_uv_bin()).resolve()
        except FileNotFoundError:
            found = self.which("uv")
            return found.resolve() if found else None

    def programs(self) -> dict[str, Path]:
        """By the names that steps and targets call them."""
        git = self.which("git")
        found = {
            "python3": self.python,
            "python": self.python,
            "node": self.node,
            "npm": self.npm and self.npm / "bin/npm-cli.js",
            "npx": self.npm and self.npm / "bin/npx-cli.js",
            "uv": self.uv,
            "git": git and git.resolve(),
        }
        return {name: path for name, path in found.items() if path}

    def identify(self, runtime: str) -> str:
        """The version of `node` or `python`, and the platform."""
        version = self._node_version if runtime == "node" else platform.python_version()
        if not version:
            raise SandboxError("This target needs Node.js, and none was found.", GET_NODE)
        return f"{version} {sys.platform}-{platform.machine()}"

    def which(self, name: str) -> Path | None:
        found = shutil.which(name, path=self._environ.get("PATH", os.defpath))
        return Path(found).absolute() if found else None

    @cached_property
    def _node_version(self) -> str:
        return self._ask(self.node, "--version") if self.node else ""

    def _ask(self, program: Path, *arguments: str) -> str:
        try:
            # Away from the current folder, whose files could tell a shim what to run.
            done = subprocess.run(
                [program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=self._environ,
                cwd=program.anchor,
                timeout=20,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return ""
        return os.fsdecode(done.stdout).strip()
