"""Taking a configured command line apart, without a shell and without running it."""

import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from itertools import dropwhile
from pathlib import Path, PurePosixPath

from msgspec import Struct

from polygraphso_litmus.agent.approval import PROGRAM
from polygraphso_litmus.audit.discovery.found import UnusableError
from polygraphso_litmus.audit.discovery.secrets import without_secrets
from polygraphso_litmus.audit.discovery.values import INSTALLED, Scope

_MAX_WRAPPERS = 8
_WINDOWS_PROGRAM = re.compile(r"[A-Za-z]:[\\/].*?\.(?:exe|cmd|bat)(?=\s|$)", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_QUOTED = re.compile(r"""'[^']*+'|"[^"]*+\"""")
_CHANGE_FOLDER = re.compile(r"""\s*cd\s+(?:/d\s+)?("[^"`]+"|'[^']+'|[^\s;&|`]+)\s*&&""")
_SHELL_SWITCHES = {
    "cmd": re.compile(r"/[ck]", re.IGNORECASE),
    "powershell": re.compile(r"-c(ommand)?", re.IGNORECASE),
    "pwsh": re.compile(r"-c(ommand)?", re.IGNORECASE),
    **dict.fromkeys(("sh", "bash", "zsh", "dash"), re.compile(r"-[eil]*c")),
}
# These only prepare the environment of the command that follows. Each has its options with values.
_WRAPPERS = {
    **dict.fromkeys(("env", "exec", "cross-env", "poetry run", "pipenv run", "pdm run"), ""),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), "-n --name -p --prefix"),
    **dict.fromkeys(("op run", "dotenvx run"), "-f --env-file"),
    "dotenv": "-e",
    "doppler run": "-p --project -c --config",
    "infisical run": "--env --path --projectId",
    "wsl": "-d --distribution -u --user",
}
_WRAPPER_SWITCHES = re.compile(r"-[eq]|--(exec|quiet|no-capture-output|live-stream|no-masking)")
_WRAPPER_PACKAGE = re.compile(
    r"(?:(cross-env)|(dotenv)-cli|@dotenvx/(dotenvx))(?:@(?:latest|[~^]?\d[\d.]*))?"
)
_NOT_ONE_COMMAND = "It is a shell script rather than one command."


class CommandLine(Struct, frozen=True):
    words: Sequence[str]
    env: Mapping[str, str]
    cwd: Path


class Options(Struct, frozen=True):
    """The leading options of a launcher, and the words after them."""

    values: Mapping[str, list[str]]
    rest: Sequence[str]

    def all(self, *names: str) -> list[str]:
        return [value for name in names for value in self.values.get(name, [])]


def program_name(word: str) -> str:
    name = PurePosixPath(word.replace("\\", "/")).name.lower()
    return re.sub(r"\.(exe|cmd|bat|ps1)$", "", name)


def split_words(line: str) -> list[str]:
    """Split at spaces outside quotes. A backslash is a path separator, not an escape."""
    program = _WINDOWS_PROGRAM.match(line)
    lexer = shlex.shlex(line[program.end() :] if program else line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        return [program[0], *lexer] if program else list(lexer)
    except ValueError:
        raise UnusableError("Its command has an unclosed quote.") from None


def unwrapped(line: CommandLine, scope: Scope) -> CommandLine:
    """The command inside `cmd /c`, `sh -c`, `env`, `poetry run` and the like."""
    for _ in range(_MAX_WRAPPERS):
        words, env = list(line.words), dict(line.env)
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            env[assignment[1]] = assignment[2]
            del words[0]
        if not words:
            raise UnusableError("Its command is empty.")
        program, line = program_name(words[0]), CommandLine(words, env, line.cwd)
        if (inner := guarded_command(words) or _inside_wrapper(program, words[1:])) is not None:
            require_installed(line, scope)
            line = CommandLine(inner, env, line.cwd)
        elif program in _SHELL_SWITCHES:
            require_installed(line, scope)
            line = _inside_shell(program, line, scope)
        else:
            return line
    raise UnusableError(_NOT_ONE_COMMAND)


def guarded_command(words: Sequence[str]) -> Sequence[str]:
    """What follows `polygraphso-litmus guard NAME ... --`. Empty for any other command."""
    is_guard = len(words) > 4 and program_name(words[0]) == PROGRAM and words[1] == "guard"
    if not is_guard or "--" not in words[3:-1]:
        return ()
    first, *rest = words[words.index("--") + 1 :]
    return [first, *rest] if os.path.isfile(first) else [*split_words(first), *rest]


def require_installed(line: CommandLine, scope: Scope) -> None:
    """Refuses a launcher that is the project's own file: that `npx` could be anything."""
    word = scope.expand(line.words[0]).replace("\\", "/")
    if scope.boundary and "/" in word and not re.match(r"[A-Za-z]:|~|\$", word):
        path = scope.locate(word, line.cwd)
        if scope.holds(path) and INSTALLED.isdisjoint(path.parts):
            raise UnusableError(f"It runs the project's own `{program_name(word)}`.")


def read_options(
    program: str, words: Sequence[str], switches: re.Pattern[str], valued: Collection[str]
) -> Options:
    """Refuses an unknown option, which could take the next word or change what is installed."""
    values: dict[str, list[str]] = {}
    rest = list(words)
    while rest and rest[0].startswith("-") and (word := rest.pop(0)) != "--":
        name, equals, value = word.partition("=")
        if name in valued and (equals or rest):
            values.setdefault(name, []).append(value if equals else rest.pop(0))
        elif not switches.fullmatch(name):
            shown = without_secrets(name if name.startswith("--") else name[:2])
            raise UnusableError(f"litmus cannot follow `{program} {shown}`.")
    return Options(values, rest)


def _inside_wrapper(program: str, words: Sequence[str]) -> Sequence[str] | None:
    if program == "npx":
        spec, *words = list(dropwhile(lambda word: word in ("-y", "--yes"), words)) or [""]
        if package := _WRAPPER_PACKAGE.fullmatch(spec):
            program = "".join(package.groups(""))
    if program not in _WRAPPERS and words:
        program, words = f"{program} {words[0]}", words[1:]
    if program not in _WRAPPERS:
        return None
    return read_options(program, words, _WRAPPER_SWITCHES, _WRAPPERS[program].split()).rest


def _inside_shell(shell: str, line: CommandLine, scope: Scope) -> CommandLine:
    switch = _SHELL_SWITCHES[shell]
    start = next((n for n, word in enumerate(line.words, 1) if switch.fullmatch(word)), None)
    if start is None or not all(word.startswith(("-", "/")) for word in line.words[1:start]):
        raise UnusableError(_NOT_ONE_COMMAND)
    script = " ".join(
        f'"{word}"' if index and " " in word else word
        for index, word in enumerate(line.words[start:])
    )
    cwd = line.cwd
    if moved := _CHANGE_FOLDER.match(script):
        cwd, script = scope.locate(moved[1].strip("\"'"), cwd), script[moved.end() :]
    if re.search(r"[;&|<>\n]", _QUOTED.sub("", script)) or re.search(r"`|\$\(", script):
        raise UnusableError(_NOT_ONE_COMMAND)
    return CommandLine(split_words(script.strip()), line.env, cwd)
