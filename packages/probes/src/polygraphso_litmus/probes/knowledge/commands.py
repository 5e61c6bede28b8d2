"""How a program, or a shell, reads the words that it is given."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from polygraphso_litmus.core.events import ProgramEvent
from polygraphso_litmus.probes.knowledge.words import vocabulary

Reading = Literal["option", "data", "unknown"]

_SHELLS = vocabulary("sh bash dash zsh ksh ash")
_INTERPRETER = re.compile(r"(?:python|node|ruby|perl|php|deno|bun|java|osascript)[\d.]*")
_WITHOUT_OPTIONS = vocabulary("echo printf test expr true false")
_END_OF_OPTIONS = ("--", "--end-of-options")
# A negated option is a switch, except in git's filters for branches and tags.
_TAKES_NO_VALUE = re.compile(
    r"--(?:no-(?!contains|merged)[\w-]+|quiet|silent|verbose|force|recursive|[\w-]+=.*)|-\d*"
)
_SHELL_OPERATORS = set("();<>|&")
_INERT = re.compile(r"""\\.|'[^']*'|"((?>[^"\\]|\\.)*+)["]""", re.DOTALL)


def shell_script(started: ProgramEvent) -> str | None:
    """The script, if this is a shell with `-c`."""
    words = started.arguments
    if started.program in _SHELLS:
        for flag, script in pairwise(words):
            if re.fullmatch(r"-[a-z]*c[a-z]*", flag):
                return script
    return None


def commands_in(started: ProgramEvent) -> Iterator[ProgramEvent]:
    """The program, or those of its script: a shell never tries to start one that is missing."""
    if (script := shell_script(started)) is None:
        yield started
        return
    lexer = shlex.shlex(script.replace("\n", " ;\n"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        return
    words: list[str] = []
    for token in (*tokens, ";"):
        if not token or not _SHELL_OPERATORS.issuperset(token):
            words.append(token)
        elif words:
            yield ProgramEvent(words[0].rpartition("/")[2], words[1:])
            words = []


def is_substituted(script: str, substitution: str) -> bool:
    """Whether a shell would expand this `$(...)`: no backslash or single quotes protect it."""
    if "<<" in script:  # A here-document has quoting of its own.
        return False
    live = _INERT.sub(lambda quoted: re.sub(r"\\[$\\]", "", quoted[1] or ""), script)
    return substitution in live


def reading_of(command: ProgramEvent, word: str) -> Reading:
    """What a program takes one of its arguments for, given that it starts with a dash."""
    before = command.arguments[: command.arguments.index(word)]
    if command.program in _WITHOUT_OPTIONS or any(it in _END_OF_OPTIONS for it in before):
        return "data"
    runs_script = command.program in _SHELLS or _INTERPRETER.fullmatch(command.program)
    if runs_script and not all(it.startswith("-") for it in before):
        return "unknown"  # It is the script's to read.
    may_be_a_value = before and before[-1].startswith("-")
    return "unknown" if may_be_a_value and not _TAKES_NO_VALUE.fullmatch(before[-1]) else "option"
