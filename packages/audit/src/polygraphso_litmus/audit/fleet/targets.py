"""The targets file: one target a line, followed by that target's own launch flags."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from polygraphso_litmus.audit.fleet.job import Failure, Job
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_text
from polygraphso_litmus.core.options import LaunchOptions, RunOptions, parse_env_pairs
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.probes.staging.stage import check_target
from polygraphso_litmus.probes.wire.credentials import public_url

_FLAGS = ("--server-arg", "--server-env", "--entry", "--with")
_LINE_ADVICE = f"Write one target a line, followed by any of {', '.join(_FLAGS)}."
# A backslash is an ordinary character, for the sake of Windows paths.
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_WORD = re.compile(r"""#.*|(?:"[^"]*"|'[^']*'|\S)+""")
# What copying from a web page or a chat leaves around a name.
_PADDING = " \t\u00a0\u200b\ufeff"


class Line(Struct, frozen=True):
    """A line that names a target. It has a job, or the reason why it cannot have one."""

    number: int
    name: str  # Safe to store: it holds no credentials and no flags.
    job: Job | None = None
    failure: Failure | None = None


def read_targets(path: Path, defaults: RunOptions) -> list[Line]:
    return parse_targets(re.split(r"\r\n?|\n", read_text(path)), defaults, path)


def parse_targets(
    texts: Iterable[str], defaults: RunOptions, path: Path | None = None
) -> list[Line]:
    """Every distinct target, in order. One bad line does not cost the others their grades."""
    source, beside = (path, path.parent) if path else ("The list", Path())
    lines: dict[str, Line] = {}
    for number, text in enumerate(texts, 1):
        if words := list(_words(text.strip(_PADDING))):
            line = _read_line(number, words, beside, defaults)
            lines.setdefault(canonical_hash(line.job or words), line)
    if not lines:
        raise UsageError(f"{source} lists no targets.", _LINE_ADVICE)
    first = next(iter(lines.values()))
    if first.failure and not any(line.job for line in lines.values()):
        message = f"{source} has no usable target. Line {first.number}: {first.failure.message}"
        raise UsageError(message, first.failure.advice)
    return list(lines.values())


def _words(text: str) -> Iterator[str]:
    for word in _WORD.findall(text):
        if not word.startswith("#"):
            yield _QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or "", word)


def _read_line(number: int, words: list[str], beside: Path, defaults: RunOptions) -> Line:
    flags_at = next((at for at, word in enumerate(words) if word.startswith("-")), len(words))
    target = " ".join(words[:flags_at]).rstrip(",;")  # A spreadsheet's empty columns.
    folder = next((it for it in (Path(), beside) if target and os.path.exists(it / target)), None)
    name = target if folder else _safe_name(target or words[0])
    try:
        if flags_at != 1 and not folder:
            raise UsageError("The line does not start with exactly one target.", _LINE_ADVICE)
        options = defaults.with_launch(_launch_options(words[flags_at:]))
        if not is_remote(target):
            check_target(os.path.abspath(folder / target) if folder else target, options)
    except UsageError as error:
        return Line(number, name, failure=Failure.of(error))
    return Line(number, name, Job(target, options, str(folder.resolve()) if folder else None))


def _safe_name(text: str) -> str:
    """The first word, without anything that could be a secret."""
    word = text.split(" ")[0]
    return public_url(word) if is_remote(word) else word.partition("=")[0]


def _launch_options(words: list[str]) -> LaunchOptions:
    values: dict[str, list[str]] = {flag: [] for flag in _FLAGS}
    rest = iter(words)
    for word in rest:
        flag, equals, attached = word.partition("=")
        if flag not in values:
            # A stray word may be half of a secret, so only a flag is repeated back.
            what = flag if flag.startswith("-") else "A word"
            raise UsageError(f"{what} on this line is not one of a batch's flags.", _LINE_ADVICE)
        value = attached if equals else next(rest, None)
        if value is None:
            raise UsageError(f"{flag} has no value.", _LINE_ADVICE)
        values[flag].append(value)
    return LaunchOptions(
        server_args=values["--server-arg"],
        server_env=parse_env_pairs(values["--server-env"]),
        entry=values["--entry"][-1] if values["--entry"] else None,
        requirements=values["--with"],
    )
