"""Waivers: a project's decision to accept one finding. They never touch a grade or a bundle."""

import os
import posixpath
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from polygraphso_litmus.core.bundle import Bundle, Grade
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_text
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.record import Record, convert
from polygraphso_litmus.core.rubric import grade_ignoring
from polygraphso_litmus.core.skill_bundle import SkillBundle
from polygraphso_litmus.core.stored import require_known_version
from polygraphso_litmus.probes.checks.run import MAX_FINDINGS
from polygraphso_litmus.probes.knowledge.config_formats import FormatError, parse_document

WAIVERS_FILE = ".litmus-waivers.toml"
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


def waivers_for(project: Path, named: Path | None) -> list[Waiver]:
    return read_waivers(named) if named else project_waivers(project)


def project_waivers(project: Path) -> list[Waiver]:
    path = project / WAIVERS_FILE
    return read_waivers(path) if os.path.isfile(path) else []


def read_waivers(path: Path) -> list[Waiver]:
    try:
        data = parse_document(read_text(path), ".toml").data
    except FormatError as error:
        raise UsageError(f"Cannot use {path}. {error}", _ADVICE) from None
    require_known_version(data, "version", WAIVERS_VERSION, path)
    return convert(data, _File, f"{path} is not a waiver file", _ADVICE).waiver


def grade_with_waivers(bundle: Bundle | SkillBundle, waivers: Sequence[Waiver]) -> Grade:
    """The grade that the gate goes by: the rubric's, as if the waived findings were absent."""

    def is_waived(findings: Sequence[Finding]) -> bool:
        high = [finding for finding in findings if finding.severity == "high"]
        # A list of MAX_FINDINGS may have been truncated, hiding findings that no waiver covers.
        return 0 < len(high) < MAX_FINDINGS and all(
            any(w.covers(one) for w in waivers) for one in high
        )

    return grade_ignoring(bundle, is_waived)


def _tidied(path: str) -> str:
    return path.strip().replace("\\", "/").removeprefix("./").rstrip("/") or "."
