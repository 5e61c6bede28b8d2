"""A text file of a skill, and the findings that point into such files."""

import re
from bisect import bisect_right
from functools import cached_property

from polygraphso_litmus.core.findings import SEVERITIES, Finding
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.probes.flow.languages import language_of_file
from polygraphso_litmus.probes.skills.alerts import Alert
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
        self._by_rule: dict[tuple[str, str, bool], list[Finding]] = {}
        self._taken: set[tuple[str, int, str, bool]] = set()

    def add(self, alert: Alert, file: TextFile, line: int, *, counts: bool = True) -> None:
        """An alert that does not count is kept as an advisory."""
        rule, what, host, fails = alert.rule, alert.what, alert.host, alert.fails and counts
        line = file.line_at(file.offset_of(line))
        kept = self._by_rule.setdefault((file.path, rule.id, fails), [])
        if len(kept) < MAX_FINDINGS and (file.path, line, rule.id, fails) not in self._taken:
            self._taken.add((file.path, line, rule.id, fails))
            where = {"file": file.path, "line": line, "context": file.quote(line)}
            severity = SEVERITIES[0] if fails else SEVERITIES[1]
            kept.append(rule.finding(shortened(what, 240), severity, host=host or None, **where))

    def worst_first(self) -> list[Finding]:
        found = [finding for kept in self._by_rule.values() for finding in kept]
        return sorted(found, key=lambda f: (SEVERITIES.index(f.severity), f.file, f.line, f.rule))
