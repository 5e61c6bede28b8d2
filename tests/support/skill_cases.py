"""Skills for tests. They are only ever scanned."""

import re

from polygraphso_litmus.probes.skills.folder import SkillFile, SkillFolder
from polygraphso_litmus.probes.skills.scan import scan_skill

MANIFEST = "---\nname: tidy\ndescription: Tidies a list.\n---\nSort the list.\n"


def read_cases(path):
    """Each case of a file as its name, the rule that it expects (or ""), and its files."""
    for case in re.split(r"(?m)^=== ", path.read_text(encoding="utf-8"))[1:]:
        title, *parts = re.split(r"(?m)^--- (\S+)\n", case)
        name, _, rule = title.strip().partition(" ")
        yield name, rule, dict(zip(parts[::2], parts[1::2], strict=True))


def scan(files):
    listed = [
        SkillFile(path, None, text) for path, text in ({"SKILL.md": MANIFEST} | files).items()
    ]
    return scan_skill(SkillFolder(listed, []))


def failing_rules(files):
    return {finding.rule for finding in scan(files).findings if finding.severity == "high"}


def write_skill(folder, files):
    """A file whose content is None is left out."""
    for name, content in ({"SKILL.md": MANIFEST} | files).items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
