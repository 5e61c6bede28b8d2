"""Scanning every text file of a skill."""

from typing import NamedTuple

from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.skill_bundle import UnreadFile
from polygraphso_litmus.probes.skills.folder import SkillFolder
from polygraphso_litmus.probes.text.scan import Context, scan_text


class Scan(NamedTuple):
    findings: list[Finding]
    unread: list[UnreadFile]  # Scripts that could not be followed to the end.


def plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def scan_skill(folder: SkillFolder) -> Scan:
    findings = []
    for file in folder.files:
        text = plain_lines(file.text or "")
        for hit in scan_text(text, Context("skill")):
            line = text.count("\n", 0, hit.start) + 1
            findings.append(hit.finding(text, file=file.path, line=line))
    return Scan(findings, [])
