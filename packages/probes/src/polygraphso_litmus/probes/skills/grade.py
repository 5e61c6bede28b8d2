"""A skill's grade: read the folder, scan every file, apply the rubric."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.rubric import grade_skill_categories
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.skill_bundle import (
    SkillBundle,
    SkillCategory,
    SkillHarness,
    UnreadFile,
)
from polygraphso_litmus.core.version import (
    SKILL_BUNDLE_SCHEMA_VERSION,
    SKILL_METHODOLOGY_VERSION,
    VERSION,
)
from polygraphso_litmus.probes.advisories.types import Judge
from polygraphso_litmus.probes.skills.content_hash import NO_HASH, hash_files
from polygraphso_litmus.probes.skills.folder import SkillFolder, read_folder
from polygraphso_litmus.probes.skills.quality import SkillQuality, assess_quality
from polygraphso_litmus.probes.skills.rules import category_of
from polygraphso_litmus.probes.skills.scan import Scan, scan_skill
from polygraphso_litmus.probes.skills.target import Located, locate
from polygraphso_litmus.probes.skills.text_file import plain_lines

_DISCLAIMER = (
    "A static reading of these exact files. Nothing was run, and what the skill fetches later "
    "was not seen. A passing grade is evidence, not a guarantee."
)
_NAMED = 5


class SkillResult(Struct, frozen=True):
    safety: SkillBundle
    quality: SkillQuality
    text: str  # Of SKILL.md, for the advisory judge.


async def grade_skill(target: str, settings: Settings, judge: Judge | None = None) -> SkillResult:
    """Grade a folder, a SKILL.md, or a GitHub ref or URL. Raises LitmusError.

    A judge is asked once the grade is settled, and its report goes to `quality.judged`.
    """
    async with locate(target, settings) as located:
        result = await asyncio.to_thread(_grade, located, settings.timestamp())
    if judge is None or not result.text:
        return result

    from polygraphso_litmus.probes.advisories.judge import judge_skill

    judged = await judge_skill(result.text, judge)
    return replace(result, quality=replace(result.quality, judged=judged))


def _grade(located: Located, ran_at: str) -> SkillResult:
    folder = read_folder(located.folder)
    if folder.manifest:
        scan = scan_skill(folder)
        unread = [*folder.unread, *scan.unread]
        categories = [_category(code, scan, unread) for code in ("S-01", "S-03", "S-04")]
    else:
        scan, unread = Scan([], []), []
        categories = [SkillCategory("S-01", "skipped", [], _why_no_manifest(folder))]
    grade, rationale = grade_skill_categories(categories)
    reason = categories[-1].reason
    safety = SkillBundle(
        schema_version=SKILL_BUNDLE_SCHEMA_VERSION,
        methodology_version=SKILL_METHODOLOGY_VERSION,
        skill_ref=located.skill_ref,
        resolved_ref=located.commit,
        content_hash=hash_files(folder.files) if folder.manifest else NO_HASH,
        ran_at=ran_at,
        harness=SkillHarness("polygraphso-litmus", VERSION, "none"),
        categories=categories,
        advisories=[finding for finding in scan.findings if not _fails(finding)],
        unread=unread,
        grade=grade,
        grade_rationale=f"{rationale} {reason}" if reason else rationale,
        disclaimer=_DISCLAIMER,
    )
    text = plain_lines(folder.manifest.text or "") if folder.manifest else ""
    return SkillResult(safety, assess_quality(folder, text, safety), text)


def _category(code: str, scan: Scan, unread: Sequence[UnreadFile]) -> SkillCategory:
    if failing := [f for f in scan.findings if _fails(f) and category_of(f) == code]:
        return SkillCategory(code, "fail", failing)
    unread_code = [f"{entry.file} ({entry.type})" for entry in unread if entry.code]
    if unread_code and code == "S-04":
        return SkillCategory(code, "skipped", [], f"Not read: {_some(unread_code)}.")
    return SkillCategory(code, "pass", [])


def _fails(finding: Finding) -> bool:
    return finding.severity == "high"


def _why_no_manifest(folder: SkillFolder) -> str:
    for entry in folder.unread:
        if entry.file.lower() == "skill.md":
            raise TargetError(
                f"{entry.file} is a {entry.type}, so it was not read.",
                "Grade the folder that holds the file itself.",
            )
    paths = [file.path.rpartition("/") for file in folder.files]
    if below := [parent for parent, _, name in paths if name.lower() == "skill.md"]:
        return f"The folder has no SKILL.md. Grade the skills below it: {_some(below)}."
    return "The folder has no SKILL.md."


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
