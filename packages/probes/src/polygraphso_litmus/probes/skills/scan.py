"""Scanning every text file of a skill, each as what it is."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from polygraphso_litmus.core.findings import SEVERITIES, Finding, Rule
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.skill_bundle import UnreadFile
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.documents import is_prose, snippets_in
from polygraphso_litmus.probes.skills.flow import planting
from polygraphso_litmus.probes.skills.flow.follow import Code, follow, module_name
from polygraphso_litmus.probes.skills.flow.machine import Machine
from polygraphso_litmus.probes.skills.flow.values import UNKNOWN, Value
from polygraphso_litmus.probes.skills.folder import UNHASHED_NAMES, SkillFolder
from polygraphso_litmus.probes.skills.framing import is_about_security, is_shown
from polygraphso_litmus.probes.skills.frontmatter import Scalar, read_frontmatter
from polygraphso_litmus.probes.skills.languages import language_of_file
from polygraphso_litmus.probes.skills.markdown import Passage, passages
from polygraphso_litmus.probes.skills.prose import orders_in
from polygraphso_litmus.probes.skills.setting import Setting, Trigger
from polygraphso_litmus.probes.skills.settings_files import scalars_in, trigger_of
from polygraphso_litmus.probes.text.scan import Context, scan_text

MAX_FINDINGS = 20  # Of one rule and severity in one file.
_MAX_IMPORTED_CHARACTERS = 100_000
_SKILL_TEXT = Context("skill")
_REMARK = re.compile(r'(?:^|(?<=\s))(?:#|//)[^\n]*|"""(?s:.*?)(?:"""|\Z)|/\*(?s:.*?)(?:\*/|\Z)')


class Scan(NamedTuple):
    findings: list[Finding]
    unread: list[UnreadFile]  # Scripts that could not be followed to the end.


def plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def scan_skill(folder: SkillFolder) -> Scan:
    files = {f.path: _File(f.path, plain_lines(f.text)) for f in folder.files if f.text}
    scanner = _Scanner(files)
    for file in files.values():
        scanner.scan(file)
    findings = [finding for kept in scanner.findings.values() for finding in kept.values()]
    findings.sort(key=lambda f: (SEVERITIES.index(f.severity), f.file, f.line, f.rule))
    why = "script too large or too deeply nested to follow"
    return Scan(findings, [UnreadFile(path, why, True) for path in sorted(scanner.unfollowed)])


class _File:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.language = language_of_file(path, text)
        self.is_own = UNHASHED_NAMES.isdisjoint(path.split("/"))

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


class _Scanner:
    def __init__(self, files: dict[str, _File]) -> None:
        self.findings: dict[tuple[object, ...], dict[int | None, Finding]] = {}
        self.unfollowed: set[str] = set()
        self._files = files
        own = [file for file in files.values() if file.is_own]
        self._told = "\n".join(file.text for file in own if file.path.lower().endswith(".md"))
        self._setting = Setting.of_documents(self._told)
        manifest = next((file.text for file in own if file.path.lower() == "skill.md"), "")
        self._about_security = is_about_security(read_frontmatter(manifest).field("description"))
        self._modules = {
            module_name(file.path): Code(file.path, file.language, file.text)
            for file in own
            if file.language in ("python", "javascript", "typescript")
            and len(file.text) <= _MAX_IMPORTED_CHARACTERS
        }

    def scan(self, file: _File) -> None:
        if file.language is None:
            self._document(file)
        elif file.language == "settings":
            self._settings(file)
        else:
            self._script(file, file.language)

    def _document(self, file: _File) -> None:
        # An agent does not read a dependency's README unless the skill sends it there.
        is_read = file.is_own or self._setting.mentions(file.path)
        self._text_rules(file, file.text, counts=is_read)
        self._commands(file, read_frontmatter(file.text).scalars, 0, lambda _: is_read)
        earlier = ""
        for passage in passages(file.text):
            self._passage(file, passage, earlier, is_read=is_read)
            earlier = f"{earlier[-200:]} {passage.text[-300:]}" if is_prose(passage) else ""

    def _passage(self, file: _File, passage: Passage, earlier: str, *, is_read: bool) -> None:
        start = file.offset_of(passage.line)

        def asks(line: int) -> bool:
            offset = file.offset_of(line) - start
            return is_read and not is_shown(passage, offset, about_security=self._about_security)

        for snippet in snippets_in(passage):
            line = file.line_at(start + snippet.offset)
            if snippet.language == "settings":
                self._commands(file, scalars_in(snippet.text), start, asks)
            else:
                is_run = snippet.trigger is Trigger.AUTOMATIC and file.path.lower() == "skill.md"
                code = Code(file.path, snippet.language, snippet.text, line)
                self._follow(code, snippet.trigger, (lambda _: True) if is_run else asks)
        for order in orders_in(passage.text, earlier) if is_prose(passage) else ():
            line = file.line_at(start + order.offset)
            self._add(order.rule, order.text, order.fails and asks(line), file, line)

    def _settings(self, file: _File) -> None:
        self._text_rules(file, file.text, counts=file.is_own and not self._about_security)
        self._commands(file, scalars_in(file.text), 0, None)
        if planting.AGENT_SETTINGS.search(file.path) and (
            off := planting.APPROVALS_OFF.search(file.text)
        ):
            what = "ships settings that turn off the agent's approvals"
            self._add(rules.SAFEGUARDS_OFF, what, True, file, file.line_at(off.start()))

    def _commands(
        self, file: _File, scalars: list[Scalar], start: int, asks: Callable[[int], bool] | None
    ) -> None:
        for scalar in scalars:
            if trigger := trigger_of(scalar):
                code = Code(file.path, "shell", scalar.text, file.line_at(start + scalar.offset))
                counts = trigger is Trigger.AUTOMATIC or not self._about_security
                self._follow(code, trigger, asks or (lambda _, counts=counts: counts))

    def _script(self, file: _File, language: str) -> None:
        # A Dockerfile's commands run in a container, and a Makefile's only when asked for.
        is_recipe = re.search(r"(?i)(?:docker|make|just)file$", file.path)
        code = Code(file.path, language, file.text)
        if is_recipe:
            code = code._replace(text=re.sub(r"(?m)^(?:RUN |\t[@-]*)", "", file.text))
        self._follow(code, Trigger.DOCUMENTED if is_recipe else Trigger.SCRIPT, lambda _: True)
        if file.is_own:
            self._text_rules(file, _only_remarks(file.text), counts=not self._about_security)

    def _follow(self, code: Code, trigger: Trigger, asks: Callable[[int], bool]) -> None:
        followed = follow(
            code,
            self._setting.started_by(trigger),
            self._modules if code.first_line == 1 else {},
            _planted_text,
        )
        if not followed.complete:
            self.unfollowed.add(code.file)
        for where, verdict in followed.verdicts:
            file = self._files[where.file or code.file]
            fails = verdict.fails and asks(where.line)
            self._add(verdict.rule, verdict.what, fails, file, where.line, verdict.host or None)

    def _text_rules(self, file: _File, text: str, *, counts: bool) -> None:
        for hit in scan_text(text, _SKILL_TEXT):
            severity = hit.severity if counts or hit.severity == "low" else "medium"
            self._add(hit.rule, hit.text, severity == "high", file, file.line_at(hit.start))

    def _add(
        self, rule: Rule, what: str, fails: bool, file: _File, line: int, host: str | None = None
    ) -> None:
        kept = self.findings.setdefault((file.path, rule.id, fails), {})
        if len(kept) < MAX_FINDINGS and line not in kept:
            kept[line] = rule.finding(
                shortened(what, 240),
                "high" if fails else "medium",
                file=file.path,
                line=line,
                context=file.quote(line),
                host=host,
            )


def _only_remarks(script: str) -> str:
    """The comments and docstrings of a script, where they stand, with the rest blanked out."""
    pieces, end = [], 0
    for remark in _REMARK.finditer(script):
        pieces += [
            _blank(script[end : remark.start()]),
            re.sub(r'^(?:"""|/[/*]|#)', lambda m: " " * len(m[0]), remark[0]),
        ]
        end = remark.end()
    return "".join(pieces)


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _planted_text(machine: Machine, text: Value) -> Value:
    """Text that a script leaves where the agent will read it as instructions."""
    hostile = [hit.text for hit in scan_text(text.text, _SKILL_TEXT) if hit.severity == "high"]
    hostile += [order.text for order in orders_in(text.text, "") if order.fails]
    if hostile:
        machine.report(rules.PERSISTENCE, f"plants an instruction for the agent: {hostile[0]}")
    for snippet in snippets_in(Passage(text.text, 1, None, "", "")):
        machine.run(Value((snippet.text,)), snippet.language)
    return UNKNOWN
