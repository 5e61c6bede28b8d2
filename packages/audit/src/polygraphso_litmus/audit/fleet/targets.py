"""The targets file: one target a line, followed by that target's own launch flags."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from polygraphso_litmus.agent.identity import public_ref
from polygraphso_litmus.audit.fleet.job import Failure, Job
from polygraphso_litmus.audit.fleet.listing import saved_entries, served_entries
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_text
from polygraphso_litmus.core.options import LaunchOptions, RunOptions, parse_env_pairs
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.staging.config_file import with_config
from polygraphso_litmus.probes.staging.resolve import with_preset
from polygraphso_litmus.probes.staging.server_json import read_server, runnable
from polygraphso_litmus.probes.staging.sources import require_trusted
from polygraphso_litmus.probes.staging.stage import check_target
from polygraphso_litmus.probes.wire.credentials import public_url

_FLAGS = ("--server-arg", "--server-env", "--entry", "--with", "--config")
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


async def read_targets(source: str, defaults: RunOptions, settings: Settings) -> list[Line]:
    """From a targets file, or from a registry's listing: a saved one, or the registry's URL."""
    if is_remote(source):
        entries = await served_entries(source, settings)
        return _listed_lines(entries, public_url(source), defaults, settings)
    text = read_text(Path(source))
    if re.match(r"\s*(?:\{\s*[\"}]|\[\s*[{\]])", text):
        return _listed_lines(saved_entries(text, source), source, defaults, settings)
    return parse_targets(re.split(r"\r\n?|\n", text), defaults, Path(source))


def _listed_lines(
    entries: list[Any], source: str, defaults: RunOptions, settings: Settings
) -> list[Line]:
    """An entry's number is its place in the listing."""
    lines: dict[str, Line] = {}
    for number, server in enumerate(map(read_server, entries), 1):
        if not server.is_current:
            continue
        name = visible(server.name, 200) or f"entry {number}"
        try:
            target, preset = runnable(server, name)
            require_trusted(target, name, settings)
            options = with_preset(defaults, preset)
            if not is_remote(target):
                check_target(target, options)
            line = Line(number, public_ref(target), Job(target, options))
        except UsageError as error:
            line = Line(number, name, failure=Failure.of(error))
        lines.setdefault(canonical_hash(line.job or number), line)
    return _usable(list(lines.values()), source, "Give what a registry's /v0.1/servers returns.")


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
    return _usable(list(lines.values()), source, _LINE_ADVICE)


def _usable(lines: list[Line], source: object, advice: str) -> list[Line]:
    if not lines:
        raise UsageError(f"{source} lists no targets.", advice)
    first = lines[0]
    if first.failure and not any(line.job for line in lines):
        message = f"{source} has no usable target. Line {first.number}: {first.failure.message}"
        raise UsageError(message, first.failure.advice)
    return lines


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
        options = defaults.with_launch(_launch_options(words[flags_at:], beside, defaults))
        if not is_remote(target):
            check_target(os.path.abspath(folder / target) if folder else target, options)
    except UsageError as error:
        return Line(number, name, failure=Failure.of(error))
    return Line(number, name, Job(target, options, str(folder.resolve()) if folder else None))


def _safe_name(text: str) -> str:
    """The first word, without anything that could be a secret."""
    word = text.split(" ")[0]
    return public_url(word) if is_remote(word) else word.partition("=")[0]


def _launch_options(words: list[str], beside: Path, defaults: LaunchOptions) -> LaunchOptions:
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
    launch = LaunchOptions(
        server_args=values["--server-arg"],
        server_env=parse_env_pairs(values["--server-env"]),
        entry=values["--entry"][-1] if values["--entry"] else None,
        requirements=values["--with"],
    )
    if values["--config"]:
        config = Path(values["--config"][-1])
        return with_config(launch, config if os.path.exists(config) else beside / config)
    return launch.over(defaults)
