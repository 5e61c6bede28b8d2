"""Scanning every text file of a skill, each as what it is."""

import re
from collections.abc import Callable
from typing import NamedTuple

from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.skill_bundle import UnreadFile
from polygraphso_litmus.probes.flow.effects import Trigger
from polygraphso_litmus.probes.flow.languages import guessed_language
from polygraphso_litmus.probes.flow.trace import Code, Files, trace
from polygraphso_litmus.probes.skills.alerts import Alert
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.documents import Snippet, is_prose, snippets_in
from polygraphso_litmus.probes.skills.effect_rules import check_effects
from polygraphso_litmus.probes.skills.folder import SkillFolder
from polygraphso_litmus.probes.skills.frontmatter import Scalar, read_frontmatter
from polygraphso_litmus.probes.skills.lures import NEARBY
from polygraphso_litmus.probes.skills.persistence import check_shipped
from polygraphso_litmus.probes.skills.prose import addresses_the_agent, orders_in
from polygraphso_litmus.probes.skills.settings_files import notebook_cells, scalars_in, trigger_of
from polygraphso_litmus.probes.skills.text_file import Findings, TextFile, comments_of
from polygraphso_litmus.probes.text.lessons import is_about_security, is_shown
from polygraphso_litmus.probes.text.markdown import Passage, passages
from polygraphso_litmus.probes.text.scan import Context, scan_text

_SPECIMEN = re.compile(r"(?:^|/)(?:tests?|test_?data|fixtures|examples|(?:test_)?samples)/")
_LOADED_BY_TEST_RUNNERS = re.compile(r"^(?:conftest|__init__|test_)|[._](?:test|spec)\.")
_RECIPE = re.compile(r"(?i)(?:docker|make|just)file$")

Counts = Callable[[int], bool]  # Whether what is found on a line can fail the skill.


class Scan(NamedTuple):
    findings: list[Finding]
    unread: list[UnreadFile]  # Scripts that could not be followed to the end.


def scan_skill(folder: SkillFolder) -> Scan:
    scanner = _Scanner({f.path: TextFile(f.path, f.text) for f in folder.files if f.text})
    scanner.scan_all()
    why = "script too large or too deeply nested to follow"
    unread = [UnreadFile(path, why, True) for path in sorted(scanner.unfollowed)]
    return Scan(scanner.findings.worst_first(), unread)


def _always(_: int) -> bool:
    return True


class _Scanner:
    def __init__(self, files: dict[str, TextFile]) -> None:
        self.findings = Findings()
        self.unfollowed: set[str] = set()
        self._files = files
        own = [file for file in files.values() if file.is_own]
        self._docs = Disclosure("\n".join(file.text for file in own if file.is_markdown))
        manifest = next((file.text for file in own if file.is_manifest), "")
        self._about_security = is_about_security(read_frontmatter(manifest).field("description"))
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
                self.findings.add(alert, file, 1)

    def _document(self, file: TextFile) -> None:
        # An agent does not read a dependency's README unless the skill sends it there.
        is_read = file.is_own or self._docs.mentions(file.path)
        self._text_rules(file, file.text, counts=is_read)
        front = read_frontmatter(file.text)
        self._commands(file, front.scalars, 0, lambda _: is_read)
        earlier = ""
        for passage in passages(file.text):
            self._passage(file, passage, earlier, is_read=is_read)
            earlier = f"{earlier}; {passage.text[-NEARBY:]}"[-NEARBY:] if is_prose(passage) else ""
        if not file.is_markdown and (language := guessed_language(file.text[:2000])):
            self._follow(Code(file.path, language, file.text), Trigger.SCRIPT, _always)

    def _passage(self, file: TextFile, passage: Passage, earlier: str, *, is_read: bool) -> None:
        start = file.offset_of(passage.line)

        def asks(offset: int) -> bool:
            return is_read and not is_shown(passage, offset, about_security=self._about_security)

        for snippet in snippets_in(passage):
            first = file.line_at(start + snippet.offset)

            def counts(line: int, snippet: Snippet = snippet) -> bool:
                is_run = snippet.trigger is Trigger.AUTOMATIC and file.is_manifest
                return is_run or asks(max(file.offset_of(line) - start, snippet.offset))

            if snippet.language == "settings":
                self._commands(file, scalars_in(snippet.text), start + snippet.offset, counts)
            else:
                code = Code(file.path, snippet.language, snippet.text, first)
                self._follow(code, snippet.trigger, counts)
        if is_prose(passage):
            end = start + len(passage.text)
            later = file.text[end : end + NEARBY].partition("\n#")[0].partition("```")[0]
            for order in orders_in(passage.text, self._docs, earlier, later):
                line = file.line_at(start + order.offset)
                alert = Alert(order.rule, order.text, order.fails)
                self.findings.add(alert, file, line, counts=asks(order.offset))

    def _settings(self, file: TextFile) -> None:
        # The rules and test data of a security tool are full of attacks.
        is_plain = file.is_own and not self._about_security
        self._text_rules(file, file.text, counts=is_plain)
        scalars = scalars_in(file.text)
        hooks = [scalar for scalar in scalars if trigger_of(scalar) is Trigger.AUTOMATIC]
        self._commands(file, hooks, 0, _always)
        others = [scalar for scalar in scalars if trigger_of(scalar) is Trigger.DOCUMENTED]
        self._commands(file, others, 0, lambda _: is_plain)
        if file.path.endswith(".ipynb"):
            for language, text in notebook_cells(file.text):
                self._follow(Code(file.path, language, text), Trigger.DOCUMENTED, _always)

    def _commands(self, file: TextFile, scalars: list[Scalar], start: int, counts: Counts) -> None:
        """`start` is where the block that holds the values begins, or 0 if they are in no block."""
        for scalar in scalars:
            if trigger := trigger_of(scalar):
                is_suggested = start > 0 and trigger is Trigger.AUTOMATIC
                code = Code(file.path, "shell", scalar.text, file.line_at(start + scalar.offset))
                self._follow(code, Trigger.SUGGESTED_HOOK if is_suggested else trigger, counts)

    def _script(self, file: TextFile, language: str) -> None:
        code = Code(file.path, language, file.text)
        if self._about_security and _SPECIMEN.search(file.path) and not self._is_started(file):
            self._follow(code, Trigger.SCRIPT, lambda _: False)
        elif _RECIPE.search(file.path):  # Its commands run in a container, or when asked for.
            commands = re.sub(r"(?m)^(?:RUN |\t[@-]*)", "", file.text)
            self._follow(code._replace(text=commands), Trigger.DOCUMENTED, _always)
        else:
            self._follow(code, Trigger.SCRIPT, _always)
        if file.is_own:
            self._comments(file)

    def _comments(self, file: TextFile) -> None:
        comments, counts = comments_of(file.text), not self._about_security
        self._text_rules(file, comments, counts=counts)
        for number, line in enumerate(comments.split("\n"), 1):
            if addresses_the_agent(line):
                for order in orders_in(line, self._docs):
                    self.findings.add(
                        Alert(order.rule, order.text, order.fails), file, number, counts=counts
                    )

    def _is_started(self, file: TextFile) -> bool:
        """Whether the documents name it, or a test runner would load it by itself."""
        name = file.path.rpartition("/")[2]
        return self._docs.mentions(name) or bool(_LOADED_BY_TEST_RUNNERS.search(name))

    def _follow(self, code: Code, trigger: Trigger, counts: Counts) -> None:
        effects, complete = trace(code, trigger, self._bundled)
        # A document's block may be pseudo-code that only looks like endlessly nested shell.
        if not complete and trigger is not Trigger.DOCUMENTED:
            self.unfollowed.add(code.file)
        for effect, alert in check_effects(effects, self._docs):
            file = self._files[effect.file or code.file]
            self.findings.add(alert, file, effect.line, counts=counts(effect.line))

    def _text_rules(self, file: TextFile, text: str, *, counts: bool) -> None:
        """`text` has the same lines as the file."""
        line, counted = 1, 0
        for hit in scan_text(text, Context("skill", in_code=file.language is not None)):
            line, counted = line + text.count("\n", counted, hit.start), hit.start
            fails = counts and hit.severity == "high"
            self.findings.add(Alert(hit.rule, hit.text, fails), file, line)
