"""Whether a skill is well formed. It is advice: no grade or exit code depends on it."""

import posixpath
import re
from typing import Literal
from urllib.parse import unquote

from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.skill_bundle import SkillBundle
from polygraphso_litmus.probes.advisories.types import JudgeReport
from polygraphso_litmus.probes.skills.folder import SkillFolder
from polygraphso_litmus.probes.skills.frontmatter import read_frontmatter

QUALITY_VERSION = "skill-quality-v1"
_DISCLAIMER = "Quality is advice on form. It says nothing about safety and never moves the grade."
_NAME = re.compile(r"(?!.{65})[a-z0-9]+(?:-[a-z0-9]+)*")
_MAX_DESCRIPTION = 1024
_CODE = re.compile(r"^ *```(?s:.*?)(?:^ *```|\Z)|`[^`\n]*`", re.MULTILINE)
_RELATIVE_LINK = re.compile(r"\]\((?![\w+.-]{1,30}:|[/#{$~<])([^()\s#?]{1,300})")


class QualityCheck(Record, frozen=True):
    id: str
    status: Literal["pass", "warn", "fail"]
    detail: str


class SkillQuality(Record, frozen=True):
    quality_version: str
    skill_ref: str
    content_hash: str
    ran_at: str
    verdict: Literal["well-formed", "issues", "malformed"]
    checks: list[QualityCheck]
    disclaimer: str
    judged: JudgeReport | None = None


def assess_quality(folder: SkillFolder, text: str, safety: SkillBundle) -> SkillQuality:
    """`text` is that of the folder's SKILL.md."""
    if folder.manifest:
        front = read_frontmatter(text)
        body = text[front.end :]
        checks = [
            _check_name(front.field("name")),
            _check_description(front.field("description")),
            _check_body(body),
            _check_links(body, folder),
        ]
    elif safety.kind != "skill":
        checks = [QualityCheck("loadable", "pass", f"The folder is a {safety.kind}.")]
    else:
        checks = [QualityCheck("loadable", "fail", "The folder has no SKILL.md.")]
    statuses = {check.status for check in checks}
    return SkillQuality(
        QUALITY_VERSION,
        safety.skill_ref,
        safety.content_hash,
        safety.ran_at,
        "malformed" if "fail" in statuses else "issues" if "warn" in statuses else "well-formed",
        checks,
        _DISCLAIMER,
    )


def _check_name(name: str) -> QualityCheck:
    check = "frontmatter-name"
    if not name:
        return QualityCheck(check, "fail", "The frontmatter has no name.")
    if not _NAME.fullmatch(name):
        form = "1 to 64 lowercase letters, digits and single hyphens"
        return QualityCheck(check, "warn", f"The name should be {form}.")
    return QualityCheck(check, "pass", "The skill has a name.")


def _check_description(description: str) -> QualityCheck:
    check = "frontmatter-description"
    if not description:
        return QualityCheck(check, "fail", "The frontmatter has no description.")
    if len(description) > _MAX_DESCRIPTION:
        return QualityCheck(
            check, "warn", f"The description is over {_MAX_DESCRIPTION} characters."
        )
    return QualityCheck(check, "pass", "The skill has a description.")


def _check_body(body: str) -> QualityCheck:
    if body.strip():
        return QualityCheck("body-nonempty", "pass", "SKILL.md has instructions.")
    return QualityCheck("body-nonempty", "fail", "SKILL.md has nothing after its frontmatter.")


def _check_links(body: str, folder: SkillFolder) -> QualityCheck:
    check = "bundled-links-resolve"
    present = {"."} | {entry.file for entry in folder.unread}
    for file in folder.files:
        path = file.path
        while path and path not in present:
            present.add(path)
            path = posixpath.dirname(path)
    links = _RELATIVE_LINK.findall(_CODE.sub("", body))
    if missing := sorted({posixpath.normpath(unquote(link)) for link in links} - present):
        return QualityCheck(
            check, "warn", f"Not in the skill: {shortened(', '.join(missing), 300)}"
        )
    return QualityCheck(check, "pass", "Every relative link leads to a bundled file.")
