"""A text file of a skill, and the findings that point into such files."""

import re
from bisect import bisect_right
from functools import cached_property

from polygraphso_litmus.core.findings import SEVERITIES, Finding, Severity
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.probes.flow.languages import language_of_file
from polygraphso_litmus.probes.skills.alerts import Alert, Role
from polygraphso_litmus.probes.skills.folder import UNHASHED_NAMES

MAX_FINDINGS = 20  # Of one rule and severity in one file.
_COMMENT = re.compile(
    r'(?<!\S)(?:#|//)([^\n]*)|"""(.*?)(?:"""|\Z)|(?<!\S)/\*(.*?)(?:\*/|\Z)'
    r"""|\b(?:print\(f?|echo |console\.log\()(?!"{3})["'`]([^"\n]*)""",
    re.DOTALL,
)


def plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def comments_of(script: str) -> str:
    """A script's comments, docstrings and printed text, each on the line where it stands."""
    pieces, end = [], 0
    for comment in _COMMENT.finditer(script):
        start, after = comment.span(comment.lastindex or 0)
        pieces += ["\n" * script.count("\n", end, start), script[start:after]]
        end = after
    return "".join(pieces)


class TextFile:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = plain_lines(text)
        self.language = language_of_file(path, text)
        self.is_own = UNHASHED_NAMES.isdisjoint(path.split("/"))
        self.is_markdown = path.lower().endswith((".md", ".mdx", ".markdown", ".rst"))
        self.is_manifest = path.lower() == "skill.md"

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer("\n", self.text))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def offset_of(self, line: int) -> int:
        return self._starts[min(line, len(self._starts)) - 1]

    def quote(self, line: int) -> str:
        start = self.offset_of(line)
        return shortened(self.text[start : start + 1000].partition("\n")[0].strip(), 200)


class Findings:
    """At most one finding for each rule on a line."""

    def __init__(self) -> None:
        self._by_rule: dict[tuple[str, str, bool, bool], list[Finding]] = {}
        self._taken: set[tuple[int, tuple[str, str, bool, bool]]] = set()

    def add(self, alert: Alert, file: TextFile, line: int, role: Role = Role.USED) -> None:
        rule, what, fails, host, doubt = alert.in_role(role)
        line, doubt = file.line_at(file.offset_of(line)), doubt and not fails
        kept = self._by_rule.setdefault(kind := (file.path, rule.id, fails, doubt), [])
        if len(kept) < MAX_FINDINGS and (line, kind) not in self._taken:
            self._taken.add((line, kind))
            where = {"file": file.path, "line": line, "context": file.quote(line)}
            severity: Severity = "high" if fails else "medium"
            match = shortened(what, 240)
            kept.append(rule.finding(match, severity, host=host or None, doubt=doubt, **where))

    def worst_first(self) -> list[Finding]:
        found = [finding for kept in self._by_rule.values() for finding in kept]
        return sorted(found, key=lambda f: (SEVERITIES.index(f.severity), f.file, f.line, f.rule))
