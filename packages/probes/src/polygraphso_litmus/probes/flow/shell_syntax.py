"""A forgiving shell parser that reads its input once, from left to right.

It accepts any text, since documents hold fragments, prompts and placeholders.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from polygraphso_litmus.probes.flow.values import TooComplexError
from polygraphso_litmus.probes.knowledge.encodings import unescape

_MAX_DEPTH = 40
_BLANK = re.compile(r"(?>[ \t]|\\\n)*+(?:#[^\n]*)?")
_KEYWORD = re.compile(r"(?:[a-z]{2,8}|[{}!])(?![^\s;&|()<>])")
_REDIRECT = re.compile(r"\d{0,3}(<<<|<<-?|&>>?|>>|[<>]&|<>|>\||[<>](?!\())")
_FUNCTION = re.compile(
    r"function[ \t]+([\w:.-]{1,99})(?:[ \t]*\(\))?|([\w:.-]{1,99})[ \t]{0,9}\(\)"
)
_BARE = re.compile(r"[^\s;&|()<>\"'`$\\]+")
_QUOTED = re.compile(r"[^\"`$\\]+")
_BRACED = re.compile(r"[^}\"`$\\]+")
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]")
_EXPANSION = re.compile(r"([#!]?)(\w+|[@*#?$!-]|)(?:\[[^\]\n]{0,99}\])?(:?[-=])?")
_ANSI_C = re.compile(r"\$'((?>[^'\\]|\\.)*+)'?", re.DOTALL)
_TEST_OPERATORS = re.compile(r"[ \t()<>&|]*")
_CLOSERS = {"{": "}", "if": "fi", "case": "esac", "for": "done", "while": "done", "until": "done"}
_FILLERS = frozenset({"then", "else", "elif", "do", "!", "time", *_CLOSERS.values()})


class Variable(Struct):
    name: str
    operator: str = ""  # "#" for a length, "!" for indirection, "-" for a default.
    default: "Word" = []


class Substitution(Struct):
    body: "Script"
    as_file: bool = False  # As in <(…).


class Array(Struct):
    words: list["Word"]


Word = list[str | Variable | Substitution | Array]


class Redirect(Struct):
    operator: str  # Without its file descriptor, unless that is 2.
    target: Word  # Of a here-document, its text.


class Command(Struct):
    line: int
    words: list[Word] = []
    redirects: list[Redirect] = []
    keyword: str = ""  # What opened `body`: "(", "{", "if", "for", "function" and so on.
    body: "Script" = []


Pipeline = list[Command]
Script = list[Pipeline]


def parse_shell(text: str) -> Script:
    """Raises TooComplexError for excessive nesting."""
    return _Parser(text, 1, 0).script("")


class _Parser:
    def __init__(self, text: str, line: int, depth: int) -> None:
        self._text = text
        self._at = 0
        self._line = line
        self._counted = 0
        self._depth = depth
        self._documents: list[tuple[Redirect, str, bool]] = []

    def script(self, closer: str) -> Script:
        pipelines: Script = []
        with self._deeper():
            while self._skip_separators() and not self._closes(closer):
                pipeline = self._pipeline()
                if closer != ")" and self._take(")"):
                    continue  # That was the pattern of a case.
                pipelines += [pipeline] if pipeline else []
        return pipelines

    def _skip_separators(self) -> bool:
        while True:
            self._match(_BLANK)
            if self._take("\n"):
                self._read_documents()
            elif not (self._take(";") or self._take("&") or self._take("|")):
                return self._at < len(self._text)

    def _closes(self, closer: str) -> bool:
        if closer == ")":
            return self._take(")")
        keyword = _KEYWORD.match(self._text, self._at)
        return bool(keyword and keyword[0] == closer and self._take(closer))

    def _pipeline(self) -> Pipeline:
        keyword = _KEYWORD.match(self._text, self._at)
        if keyword and keyword[0] in _FILLERS:
            self._at = keyword.end()
            return []
        commands = [self._command()]
        while not self._text.startswith("||", self._at) and (self._take("|&") or self._take("|")):
            self._skip_separators()
            commands.append(self._command())
        return commands

    def _command(self) -> Command:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        command = Command(self._line)
        keyword = _KEYWORD.match(self._text, self._at)
        if function := self._match(_FUNCTION):
            command.keyword, command.words = "function", [[function[1] or function[2]]]
            self._skip_separators()
            with self._deeper():
                command.body = [[self._command()]]
            return command
        if self._take("("):
            command.keyword, command.body = "(", self.script(")")
        elif keyword and keyword[0] in _CLOSERS:
            self._at, command.keyword = keyword.end(), keyword[0]
            if command.keyword in ("for", "case"):
                self._arguments(command)
            command.body = self.script(_CLOSERS[command.keyword])
        self._arguments(command)
        return command

    def _arguments(self, command: Command) -> None:
        in_test = False
        while True:
            self._match(_TEST_OPERATORS if in_test else _BLANK)
            if redirect := self._match(_REDIRECT):
                command.redirects.append(
                    self._redirect(redirect[0] if redirect[0][:2] == "2>" else redirect[1])
                )
                continue
            if command.body and _KEYWORD.match(self._text, self._at):
                return  # As in `fi done`.
            word = self._word()
            if not word:
                return
            command.words.append(word)
            in_test = word == ["[["] or (in_test and word != ["]]"])
            if command.keyword == "case" and word == ["in"]:
                return

    def _redirect(self, operator: str) -> Redirect:
        self._match(_BLANK)
        start = self._at
        redirect = Redirect(operator, self._word())
        if operator in ("<<", "<<-"):
            written = self._text[start : self._at]
            delimiter = re.sub(r"[\"'\\]", "", written)
            if not delimiter.isdigit():  # Else it is a shift, as in (( 1 << 2 )).
                self._documents.append((redirect, delimiter, delimiter == written))
        return redirect

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for redirect, delimiter, expands in documents:
            lines = []
            while self._at < len(self._text) and (line := self._until("\n")).strip() != delimiter:
                lines.append(line)
            text = "\n".join(lines)
            inner = _Parser(text, self._line, self._depth + 1)
            redirect.target = inner._expanding(_QUOTED, "") if expands else [text]

    def _word(self) -> Word:
        word: Word = []
        while True:
            if bare := self._match(_BARE):
                word.append(bare[0])
                if bare[0].endswith("=") and self._take("("):
                    word.append(Array([w for line in self.script(")") for w in line[0].words]))
            elif self._take("'"):
                word.append(self._until("'"))
            elif self._take('"'):
                word += self._expanding(_QUOTED, '"') or [""]
            elif self._take("<(") or self._take(">("):
                word.append(Substitution(self.script(")"), as_file=True))
            elif escaped := self._match(_ANSI_C):
                word.append(unescape(escaped[1]))
            elif self._take("\\"):
                word.append(self._next().strip("\n"))
            elif expansion := self._expansion():
                word.append(expansion)
            elif not word and self._peek().isspace() and self._peek() not in " \t\n":
                self._at += 1
            else:
                return word

    def _expanding(self, plain: re.Pattern[str], closer: str) -> Word:
        word: Word = []
        with self._deeper():
            while self._at < len(self._text) and not (closer and self._take(closer)):
                if text := self._match(plain):
                    word.append(text[0])
                elif self._take("\\"):
                    char = self._next()
                    word.append(char.strip("\n") if char in '"`$\\\n' else "\\" + char)
                elif closer == "}" and self._take('"'):
                    word += self._expanding(_QUOTED, '"')
                else:
                    word.append(self._expansion() or self._next())
        return word

    def _expansion(self) -> str | Variable | Substitution | None:
        if self._take("$("):
            return Substitution(self.script(")"))
        if self._take("`"):
            return Substitution(_Parser(self._until("`"), self._line, self._depth + 1).script(""))
        if self._take("${") and (found := self._match(_EXPANSION)):
            rest = self._expanding(_BRACED, "}")
            return Variable(found[2], found[1] or ("-" if found[3] else "%" if rest else ""), rest)
        if self._take("$"):
            return Variable(name[0]) if (name := self._match(_NAME)) else "$"
        return None

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise TooComplexError
        yield
        self._depth -= 1

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _take(self, text: str) -> bool:
        found = self._text.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def _peek(self) -> str:
        return self._text[self._at : self._at + 1]

    def _next(self) -> str:
        char = self._peek()
        self._at += len(char)
        return char

    def _until(self, closer: str) -> str:
        end = self._text.find(closer, self._at)
        end = len(self._text) if end < 0 else end
        text, self._at = self._text[self._at : end], min(end + 1, len(self._text))
        return text
