"""Skills for tests. They are only ever scanned."""

from detection.skill_cases import MANIFEST, write_skill
from polygraphso_litmus.probes.skills.folder import SkillFile, SkillFolder
from polygraphso_litmus.probes.skills.scan import scan_skill

__all__ = ["MANIFEST", "failing_rules", "scan", "write_skill"]


def scan(files):
    listed = [
        SkillFile(path, None, text) for path, text in ({"SKILL.md": MANIFEST} | files).items()
    ]
    return scan_skill(SkillFolder(listed, []))


def failing_rules(files):
    return {finding.rule for finding in scan(files).findings if finding.severity == "high"}
