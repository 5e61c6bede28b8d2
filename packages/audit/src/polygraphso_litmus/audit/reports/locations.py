"""The file and line that a finding points at, relative to the repository's root."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from polygraphso_litmus.agent.identity import unpinned
from polygraphso_litmus.audit.discovery.search import project_servers
from polygraphso_litmus.audit.reports.subject import Origin, Subject
from polygraphso_litmus.audit.repository import repository_path, repository_root
from polygraphso_litmus.audit.rules.declared import SetupFinding
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_text
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.probes.knowledge.clients import PLUGIN_MANIFESTS

_MAX_SEARCHED_BYTES = 8 * 2**20
_MAIN_FILES = {"skill": "SKILL.md", "plugin": PLUGIN_MANIFESTS[0]}
_NAMES_A_TOOL = (
    re.compile(r"""\bname["']?\s*[:=]\s*["'`]([^"'`\n]{1,200})"""),
    re.compile(r"\bdef (\w+)"),
    re.compile(r"""["'`]([\w.-]{1,200})["'`]"""),
)


class Location(NamedTuple):
    file: str
    line: int


class Locator:
    """Finds the locations of one subject's findings."""

    def __init__(self, subject: Subject, project: Path) -> None:
        self._subject = subject
        self._project = project

    def locate(self, finding: Finding | None = None) -> Location:
        if isinstance(finding, SetupFinding) and finding.file:
            return Location(finding.file.lstrip("/"), finding.line or 1)
        origin, name = self._origin, self._subject.name
        if origin and origin.line:
            return Location(self._relative(origin.path), origin.line)
        if self._subject.kind == "plugin" and origin and finding and finding.file:
            # Its entry in a marketplace lies above its folder.
            path = Path(os.path.abspath(origin.path / finding.file))
            return Location(self._relative(path, _tidied(finding.file)), finding.line or 1)
        if self._subject.kind in ("skill", "plugin"):
            file = (
                _tidied(finding.file)
                if finding and finding.file
                else _MAIN_FILES[self._subject.kind]
            )
            line = max(finding.line or 1, 1) if finding else 1
            if origin is None:
                return Location(f"{_tidied(unpinned(name))}/{file}", line)
            folder = origin.path.parent if os.path.isfile(origin.path) else origin.path
            return Location(self._relative(folder / file, folder.resolve().name, file), line)
        if origin is None:
            return Location(_tidied(unpinned(name)), 1)
        tool = finding.tool if finding else None
        return Location(self._relative(origin.path), self._tool_lines.get(tool or "", 1))

    @cached_property
    def _origin(self) -> Origin | None:
        return self._subject.origin or next(self._mentions(), None)

    def _mentions(self) -> Iterator[Origin]:
        """The config and workflow lines that name a package or URL, as it has no file."""
        key = unpinned(self._subject.name)
        for found in project_servers(self._project, Path()):
            if found.server and unpinned(str(found.server.target)) == key:
                yield Origin(found.path, found.line)
        mention = re.compile(rf"(?<![\w./-]){re.escape(key)}(?![\w./-])")
        for path in sorted(repository_root(self._project).glob(".github/workflows/*.y*ml")):
            for number, line in enumerate(_lines_of(path), 1):
                if mention.search(line):
                    yield Origin(path, number)

    @cached_property
    def _tool_lines(self) -> dict[str, int]:
        lines = _lines_of(self._origin.path) if self._origin else []
        first: dict[str, int] = {}
        for pattern in _NAMES_A_TOOL:
            for number, line in enumerate(lines, 1):
                for name in pattern.findall(line):
                    first.setdefault(name, number)
        return first

    def _relative(self, path: Path, *fallback: str) -> str:
        """Relative to the project's repository, else to the file's own, else just its name."""
        own_root = repository_root(path.parent)
        in_its_own = os.path.exists(own_root / ".git") and repository_path(path, own_root)
        named = PurePosixPath(*fallback or (path.name,)).as_posix()
        return repository_path(path, self._project) or in_its_own or named


def _tidied(name: str) -> str:
    """Any text as a relative path, with no `..`, drive or scheme."""
    parts = re.split(r"[/\\#]+", re.sub(r"^\w+://|\?.*", "", name).replace(":", "_"))
    return "/".join(part for part in parts if part.strip(".")) or "unnamed"


def _lines_of(path: Path) -> list[str]:
    with suppress(UsageError):
        if os.path.isfile(path) and os.path.getsize(path) <= _MAX_SEARCHED_BYTES:
            return read_text(path).split("\n")
    return []
