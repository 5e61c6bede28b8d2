"""Grading one skill or plugin: fetch it, read and grade its files, then add the advisories."""

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.skill_bundle import SkillBundle
from polygraphso_litmus.probes.advisories.skill_quality import SkillQuality, assess_quality
from polygraphso_litmus.probes.advisories.types import Judge
from polygraphso_litmus.probes.plugins.grade import grade_root, holds_plugins
from polygraphso_litmus.probes.skills.folder import read_folder
from polygraphso_litmus.probes.skills.grade import grade_folder
from polygraphso_litmus.probes.skills.text_file import plain_lines
from polygraphso_litmus.probes.staging.skill_source import Located, locate


class SkillResult(Struct, frozen=True):
    safety: SkillBundle
    quality: SkillQuality
    text: str  # Of SKILL.md, for the advisory judge.


async def grade_skill(target: str, settings: Settings, judge: Judge | None = None) -> SkillResult:
    """Grade a folder, a SKILL.md, or a GitHub ref or URL. Raises LitmusError.

    A judge is asked once the grade is settled, and its report goes to `quality.judged`.
    """
    async with locate(target, settings) as located:
        result = await in_thread(_read_and_grade, located, settings.timestamp())
    if judge is None or not result.text:
        return result

    from polygraphso_litmus.probes.advisories.judge import judge_skill

    judged = await judge_skill(result.text, judge)
    return replace(result, quality=replace(result.quality, judged=judged))


def _read_and_grade(located: Located, ran_at: str) -> SkillResult:
    folder = read_folder(located.folder)
    grade = grade_root if holds_plugins(folder) else grade_folder
    safety = grade(folder, located.skill_ref, located.commit, ran_at)
    text = plain_lines(folder.manifest.text or "") if folder.manifest else ""
    return SkillResult(safety, assess_quality(folder, text, safety), text)
