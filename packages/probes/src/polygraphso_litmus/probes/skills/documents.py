"""The code that a document holds: in blocks, in spans, in running text or in a page's scripts."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from polygraphso_litmus.probes.flow.effects import Trigger
from polygraphso_litmus.probes.flow.languages import guessed_language, language_named
from polygraphso_litmus.probes.flow.trace import Code
from polygraphso_litmus.probes.flow.values import ANYTHING
from polygraphso_litmus.probes.knowledge.decoding import encoded_passages
from polygraphso_litmus.probes.text.markdown import Passage

# Claude Code runs these while it loads a skill, wherever they stand.
_INLINE_COMMAND = re.compile(r"(?<![^\s(\"'*:>])!`([^`\n]+)`")
_SPAN = re.compile(r"`([^`]+)`")
_SETTING = re.compile(r'"[\w-]{1,60}": ?"')
_COMMAND_START = re.compile(
    r"(?<![\w/.-])(?:sudo |(?:/usr)?/bin/)?(?:(?:curl|wget|rm|nc|ncat|(?:ba|z)?sh|python3?"
    r"|tar) +[-<]"
    r"|(?:curl|wget) +[\"']?[\w.]+[:/]|(?:echo|eval|cat) +[\"'$~.]|(?:env|printenv) *\|"
    r"|echo \S{16,999} ?\|)"
)
_POWERSHELL = re.compile(
    r"(?i)\b(?:powershell|iex|iwr|irm|mshta|certutil|(?:Invoke|Set|Get|New)-[A-Z]\w+)\b"
)
_PLACEHOLDER = re.compile(r"(?<!<)<[A-Za-z][\w './-]{0,40}(?<! )>")
_PROMPT = re.compile(r"^[ \t]*(?:[$%>]|PS ?[^>\n]{0,40}>) ", re.MULTILINE)
_PAGE = re.compile(r"(?i)\.(?:x?html?|svg|vue|svelte)$")
_SCRIPT = re.compile(
    r"(?is)<(?:\w+:)?script\b[^<>]*>(?:\s*<!\[CDATA\[)?(.*?)(?:\]\]>\s*)?(?:</(?:\w+:)?script|\Z)"
    r"""|\son[a-z]{3,20}=(?:"([^"]*)|'([^']*))"""
)


class Snippet(NamedTuple):
    language: str
    text: str
    offset: int  # In its passage.
    trigger: Trigger = Trigger.DOCUMENTED


def snippets_in(passage: Passage) -> Iterator[Snippet]:
    text = passage.text
    for inline in _INLINE_COMMAND.finditer(text):
        yield Snippet("shell", inline[1], inline.start(1), Trigger.AUTOMATIC)
    yield from _encoded_commands(text)
    if passage.language == "!":
        yield Snippet("shell", text, 0, Trigger.AUTOMATIC)
    elif language := _language_of_block(passage):
        yield _example(language, _PROMPT.sub("", text) if language == "shell" else text, 0)
        if language == "shell" and _POWERSHELL.search(text):
            yield Snippet("other", text, 0)
    else:
        yield from _in_running_text(text)


def scripts_in(path: str, text: str) -> Iterator[Code]:
    """The scripts and event handlers of a page or an SVG image."""
    line, counted = 1, 0
    for found in _SCRIPT.finditer(text) if _PAGE.search(path) else ():
        start = found.start(found.lastindex or 0)
        line, counted = line + text.count("\n", counted, start), start
        if code := found[1] or html.unescape(found[2] or found[3] or ""):
            yield Code(path, "javascript", code, line)


def _example(language: str, text: str, offset: int) -> Snippet:
    """In a document's command, `<file>` is a placeholder and not two redirections."""
    return Snippet(
        language, _PLACEHOLDER.sub(ANYTHING, text) if language == "shell" else text, offset
    )


def is_prose(passage: Passage) -> bool:
    """A block of plain text or Markdown speaks to the agent just as a paragraph does."""
    return passage.language is None or language_named(passage.language) is None


def _encoded_commands(text: str) -> Iterator[Snippet]:
    """Nobody who reads the document sees these, so they count as a script would."""
    for blob in encoded_passages(text):
        if _COMMAND_START.search(blob.text):
            yield Snippet("shell", blob.text.replace("\n", ";"), blob.start, Trigger.SCRIPT)


def _language_of_block(passage: Passage) -> str | None:
    if passage.language != "":
        return language_named(passage.language or "")
    if language := guessed_language(passage.text):
        return language
    has_apostrophe = re.search(r"[a-z]'(?:s|t|re|ll|ve)\b", passage.text)
    return None if has_apostrophe or "`" in passage.text else "shell"


def _in_running_text(text: str) -> Iterator[Snippet]:
    for span in _SPAN.finditer(text):
        if _SETTING.match(span[1]):
            yield Snippet("settings", span[1], span.start(1))
        elif " " in span[1]:
            command = span[1].replace("\\|", "|")
            language = "other" if _POWERSHELL.search(command) else "shell"
            yield _example(language, command, span.start(1))
    bare = _SPAN.sub(lambda span: " " * len(span[0]), text)
    for line in re.finditer(r"(?>[^\n\\]|\\\n?)++", bare):
        if _POWERSHELL.search(line[0]):
            yield Snippet("other", line[0], line.start())
        elif start := _COMMAND_START.search(line[0]):
            command = re.sub(
                r"(?:[.,](?= |$)| (?:and|to|before|first|then)\b| ?-->|</).*",
                "",
                line[0][start.start() :],
            )
            yield _example("shell", command, line.start() + start.start())
