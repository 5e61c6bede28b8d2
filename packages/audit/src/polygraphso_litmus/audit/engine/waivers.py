"""Waivers: a project's decision to accept one finding. They never touch a grade or a bundle."""

import os
import posixpath
from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from polygraphso_litmus.agent.approval import Grants, IsWaived
from polygraphso_litmus.agent.identity import unpinned
from polygraphso_litmus.agent.lock import WAIVERS_FILE
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_text
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.record import Record, convert
from polygraphso_litmus.core.stored import require_known_version
from polygraphso_litmus.probes.knowledge.config_formats import FormatError, parse_document

WAIVERS_VERSION = 1

_Filled = Annotated[str, Meta(pattern=r"\S")]
_ADVICE = (
    "Each [[waiver]] needs target, rule and reason, and may have tool, file, host and "
    "expires (YYYY-MM-DD)."
)


class Waiver(Record, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error: a lost `expires` would make the waiver last for ever."""

    target: _Filled
    rule: _Filled
    reason: _Filled
    tool: str | None = None  # None covers only findings that belong to no tool.
    file: str | None = None
    host: str | None = None
    expires: date | None = None  # The last day on which it holds.

    def names(self, aliases: Collection[str]) -> bool:
        return _tidied(self.target) in map(_tidied, aliases)

    def covers(self, finding: Finding) -> bool:
        return (
            (finding.rule, finding.tool) == (self.rule, self.tool)
            and (self.file is None or _tidied(self.file) == finding.file)
            and (self.host is None or self.host.lower() == finding.host)
        )

    def for_holder(self, aliases: Collection[str], files: Collection[str]) -> Iterator["Waiver"]:
        """A skill's waiver, as it applies to these files of the plugin that holds the skill."""
        for folder in map(_tidied, aliases):
            skill = posixpath.relpath(f"/{_tidied(self.target)}", f"/{folder}")
            for file in files if not skill.startswith(".") else ():
                if file.startswith(f"{skill}/") and self.file in (None, file[len(skill) + 1 :]):
                    yield replace(self, file=file)

    def has_expired(self, today: date) -> bool:
        return self.expires is not None and self.expires < today

    def justification(self) -> str:
        reason = " ".join(self.reason.split())
        return f"{reason} (until {self.expires})" if self.expires else reason


class _File(Record, frozen=True, forbid_unknown_fields=True):
    version: int = WAIVERS_VERSION
    waiver: list[Waiver] = []


def waivers_file(given: Path | None, project: Path) -> Path | None:
    return given or (project / WAIVERS_FILE if os.path.isfile(project / WAIVERS_FILE) else None)


def waiving(grants: Grants, file: Path | None, targets: Collection[str]) -> IsWaived:
    """By `--waive`, or by a waiver in the file that names the server in one of these ways."""
    aliases = {*targets, *map(unpinned, targets)}
    waivers = [it for it in read_waivers(file) if it.names(aliases)]

    def is_waived(finding: Finding) -> bool:
        today = datetime.now(UTC).date()  # A guard may run for days.
        holding = (it for it in waivers if not it.has_expired(today))
        return grants.waives(finding) or any(it.covers(finding) for it in holding)

    return is_waived


def read_waivers(path: Path | None) -> list[Waiver]:
    if path is None:
        return []
    try:
        data = parse_document(read_text(path), ".toml").data
    except FormatError as error:
        raise UsageError(f"Cannot use {path}. {error}", _ADVICE) from None
    require_known_version(data, "version", WAIVERS_VERSION, path)
    return convert(data, _File, f"{path} is not a waiver file", _ADVICE).waiver


def _tidied(path: str) -> str:
    return path.strip().replace("\\", "/").removeprefix("./").rstrip("/") or "."
