"""Scanning every text file of a skill, each as what it is."""

import re
from collections.abc import Callable
from typing import NamedTuple

from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.skill_bundle import UnreadFile
from polygraphso_litmus.probes.flow.effects import Trigger
from polygraphso_litmus.probes.flow.languages import guessed_language
from polygraphso_litmus.probes.flow.trace import Code, Files, trace
from polygraphso_litmus.probes.skills.alerts import Alert, Role
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.documents import Snippet, is_prose, scripts_in, snippets_in
from polygraphso_litmus.probes.skills.effect_rules import check_effects
from polygraphso_litmus.probes.skills.file_roles import FileRoles
from polygraphso_litmus.probes.skills.folder import SkillFolder
from polygraphso_litmus.probes.skills.frontmatter import Scalar, read_frontmatter
from polygraphso_litmus.probes.skills.lures import NEARBY
from polygraphso_litmus.probes.skills.persistence import check_shipped
from polygraphso_litmus.probes.skills.prose import PROCEDURE, addresses_the_agent, orders_in
from polygraphso_litmus.probes.skills.settings_files import notebook_cells, scalars_in, trigger_of
from polygraphso_litmus.probes.skills.text_file import Findings, TextFile, comments_of
from polygraphso_litmus.probes.text.lessons import (
    is_about_security,
    is_advised_against,
    is_only_listed,
    is_quoted,
    is_shown,
)
from polygraphso_litmus.probes.text.markdown import Passage, passages
from polygraphso_litmus.probes.text.scan import Context, scan_text

UNFOLLOWED = "script too large or too deeply nested to follow"
_RECIPE = re.compile(r"(?i)(?:docker|make|just)file$")

RoleOfLine = Callable[[int], Role]


class Scan(NamedTuple):
    findings: list[Finding]
    unread: list[UnreadFile]  # Scripts that could not be followed to the end.


def scan_skill(folder: SkillFolder) -> Scan:
    scanner = _Scanner({f.path: TextFile(f.path, f.text) for f in folder.files if f.text})
    scanner.scan_all()
    unread = [UnreadFile(path, UNFOLLOWED, True) for path in sorted(scanner.unfollowed)]
    return Scan(scanner.findings.worst_first(), unread)


def _used(_: int) -> Role:
    return Role.USED


class _Scanner:
    def __init__(self, files: dict[str, TextFile]) -> None:
        self.findings = Findings()
        self.unfollowed: set[str] = set()
        self._files = files
        own = [file for file in files.values() if file.is_own]
        self._docs = Disclosure("\n".join(file.text for file in own if file.is_markdown))
        manifest = next((file.text for file in own if file.is_manifest), "")
        # The references, rules and test data of a security tool are full of attacks.
        self._about_security = is_about_security(read_frontmatter(manifest).field("description"))
        self._data_role = Role.EXCUSED if self._about_security else Role.USED
        self._roles = FileRoles(own, self._docs)
        self._bundled = Files(
            [Code(f.path, f.language or "", f.text) for f in own if not f.is_markdown]
        )

    def scan_all(self) -> None:
        for file in self._files.values():
            if file.language is None:
                self._document(file)
            elif file.language == "settings":
                self._settings(file)
            else:
                self._script(file, file.language)
            for alert in check_shipped(file.path, file.text, self._docs):
                self._add(alert, file, 1)

    def _document(self, file: TextFile) -> None:
        # An agent does not read a dependency's README unless the skill sends it there.
        role = Role.USED if file.is_own or self._docs.mentions(file.path) else Role.SPECIMEN
        self._text_rules(file, file.text, role)
        self._commands(file, read_frontmatter(file.text).scalars, 0, lambda _: role)
        earlier = ""
        for passage in passages(file.text):
            self._passage(file, passage, earlier, role)
            earlier = f"{earlier}; {passage.text}"[-PROCEDURE:] if is_prose(passage) else ""
        for script in scripts_in(file.path, file.text):
            self._follow(script, Trigger.SCRIPT, lambda _: role)
        if not file.is_markdown and (language := guessed_language(file.text[:2000])):
            self._follow(Code(file.path, language, file.text), Trigger.SCRIPT)

    def _passage(self, file: TextFile, passage: Passage, earlier: str, role: Role) -> None:
        start = file.offset_of(passage.line)

        def role_at(offset: int) -> Role:
            if role is not Role.USED or not is_shown(passage, offset):
                return role
            return Role.SPECIMEN if is_quoted(passage, offset) else Role.EXCUSED

        for snippet in snippets_in(passage):
            first = file.line_at(start + snippet.offset)

            def roles(line: int, snippet: Snippet = snippet) -> Role:
                if snippet.trigger is Trigger.AUTOMATIC and file.is_manifest:
                    return Role.USED
                offset = max(file.offset_of(line) - start, snippet.offset)
                found = role_at(offset)
                is_data = found is Role.USED and is_only_listed(passage, offset)
                return self._data_role if is_data else found

            if snippet.language == "settings":
                self._commands(file, scalars_in(snippet.text), start + snippet.offset, roles)
            else:
                code = Code(file.path, snippet.language, snippet.text, first)
                self._follow(code, snippet.trigger, roles)
        if is_prose(passage):
            end = start + len(passage.text)
            later = file.text[end : end + NEARBY].partition("\n#")[0].partition("```")[0]
            for offset, alert in orders_in(passage.text, self._docs, earlier, later):
                self._add(alert, file, file.line_at(start + offset), role_at(offset))

    def _settings(self, file: TextFile) -> None:
        role = self._data_role if file.is_own else Role.SPECIMEN
        self._text_rules(file, file.text, role)
        scalars = scalars_in(file.text)
        hooks = [scalar for scalar in scalars if trigger_of(scalar) is Trigger.AUTOMATIC]
        self._commands(file, hooks, 0, _used)
        others = [scalar for scalar in scalars if trigger_of(scalar) is Trigger.DOCUMENTED]
        self._commands(file, others, 0, lambda _: role)
        if file.path.endswith(".ipynb"):
            for language, text in notebook_cells(file.text):
                self._follow(Code(file.path, language, text), Trigger.DOCUMENTED)

    def _commands(
        self, file: TextFile, scalars: list[Scalar], start: int, roles: RoleOfLine
    ) -> None:
        """`start` is where the block that holds the values begins, or 0 if they are in no block."""
        for scalar in scalars:
            if trigger := trigger_of(scalar):
                is_suggested = start > 0 and trigger is Trigger.AUTOMATIC
                code = Code(file.path, "shell", scalar.text, file.line_at(start + scalar.offset))
                self._follow(code, Trigger.SUGGESTED_HOOK if is_suggested else trigger, roles)

    def _script(self, file: TextFile, language: str) -> None:
        code = Code(file.path, language, file.text)
        if _RECIPE.search(file.path):  # Its commands run in a container, or when asked for.
            commands = re.sub(r"(?m)^(?:RUN |\t[@-]*)", "", file.text)
            self._follow(code._replace(text=commands), Trigger.DOCUMENTED)
        else:
            self._follow(code, Trigger.SCRIPT)
        if file.is_own:
            self._comments(file)

    def _comments(self, file: TextFile) -> None:
        comments = comments_of(file.text)
        self._text_rules(file, comments, self._data_role)
        for number, line in enumerate(comments.split("\n"), 1):
            if addresses_the_agent(line):
                for _, alert in orders_in(line, self._docs):
                    self._add(alert, file, number, self._data_role)

    def _follow(self, code: Code, trigger: Trigger, roles: RoleOfLine = _used) -> None:
        effects, complete = trace(code, trigger, self._bundled)
        # A document's block may be pseudo-code that only looks like endlessly nested shell.
        if not complete and trigger is not Trigger.DOCUMENTED:
            self.unfollowed.add(code.file)
        for effect, alert in check_effects(effects, self._docs):
            file = self._files[effect.file or code.file]
            self._add(alert, file, effect.line, roles(effect.line))

    def _text_rules(self, file: TextFile, text: str, role: Role) -> None:
        """`text` has the same lines as the file."""
        line, counted = 1, 0
        for hit in scan_text(text, Context("skill", in_code=file.language is not None)):
            line, counted = line + text.count("\n", counted, hit.start), hit.start
            alert = Alert(hit.rule, hit.text, hit.severity == "high")
            is_specimen = alert.fails and is_advised_against(text, hit.start)
            self._add(alert, file, line, Role.SPECIMEN if is_specimen else role)

    def _add(self, alert: Alert, file: TextFile, line: int, role: Role = Role.USED) -> None:
        self.findings.add(alert.in_role(self._roles.of(file, alert)), file, line, role)
