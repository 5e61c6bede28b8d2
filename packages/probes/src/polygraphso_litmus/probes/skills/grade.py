"""A skill's grade, as a pure function of its files."""

from collections.abc import Sequence

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.rubric import grade_skill_categories, skill_category_status
from polygraphso_litmus.core.skill_bundle import SkillBundle, SkillCategory, SkillHarness
from polygraphso_litmus.core.version import (
    SKILL_BUNDLE_SCHEMA_VERSION,
    SKILL_METHODOLOGY_VERSION,
    VERSION,
)
from polygraphso_litmus.probes.skills.content_hash import NO_HASH, content_hash
from polygraphso_litmus.probes.skills.folder import SkillFolder
from polygraphso_litmus.probes.skills.rules import category_of
from polygraphso_litmus.probes.skills.scan import Scan, scan_skill

_DISCLAIMER = (
    "A static reading of these exact files. Nothing was run, and what the skill fetches later "
    "was not seen. A passing grade is evidence, not a guarantee."
)
_NAMED = 5


def grade_folder(
    folder: SkillFolder, skill_ref: str, commit: str | None, ran_at: str
) -> SkillBundle:
    """Raises TargetError if the folder has a SKILL.md that was not read."""
    if not folder.manifest:
        unloadable = [SkillCategory("S-01", "skipped", [], _why_no_manifest(folder))]
        return grade_scan(Scan([], []), NO_HASH, skill_ref, commit, ran_at, unloadable)
    scan = scan_skill(folder)
    scan = scan._replace(unread=[*folder.unread, *scan.unread])
    return grade_scan(scan, content_hash(folder), skill_ref, commit, ran_at)


def grade_scan(
    scan: Scan,
    digest: str,
    skill_ref: str,
    commit: str | None,
    ran_at: str,
    categories: list[SkillCategory] | None = None,
) -> SkillBundle:
    """`scan` lists all that was left unread, and `digest` is the content hash."""
    categories = categories or [_category(code, scan) for code in ("S-01", "S-03", "S-04")]
    advisories = [finding for finding in scan.findings if not _fails(finding)]
    grade, rationale = grade_skill_categories(categories, advisories)
    reason = categories[-1].reason
    return SkillBundle(
        schema_version=SKILL_BUNDLE_SCHEMA_VERSION,
        methodology_version=SKILL_METHODOLOGY_VERSION,
        skill_ref=skill_ref,
        resolved_ref=commit,
        content_hash=digest,
        ran_at=ran_at,
        harness=SkillHarness("polygraphso-litmus", VERSION, "none"),
        categories=categories,
        advisories=advisories,
        unread=scan.unread,
        grade=grade,
        grade_rationale=f"{rationale} {reason}" if reason else rationale,
        disclaimer=_DISCLAIMER,
    )


def _category(code: str, scan: Scan) -> SkillCategory:
    failing = [f for f in scan.findings if _fails(f) and category_of(f) == code]
    status = skill_category_status(code, failing, scan.unread)
    unread_code = [f"{entry.file} ({entry.type})" for entry in scan.unread if entry.code]
    reason = f"Not read: {_some(unread_code)}." if status == "skipped" else None
    return SkillCategory(code, status, failing, reason)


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
