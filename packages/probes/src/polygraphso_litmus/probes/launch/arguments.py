"""Choosing the arguments to add: those that an error requires, and the one that selects stdio."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.launch.additions import Additions, Case
from polygraphso_litmus.probes.launch.complaints import missing_flags, missing_operands
from polygraphso_litmus.probes.launch.made_up import Value, is_address

_SUBCOMMANDS = ("stdio", "mcp", "start", "serve", "server", "run")
_STDIO_OPTION = re.compile(r"--stdio\b|(--(?:transport|mode|type))\b[^\n]{0,80}?\bstdio\b")
_DESCRIBED_OPERAND = re.compile(
    r"(?i)provide (?:an?|the|at least one) ([\w ]{3,40}?) as a.{0,20}argument"
)
_NOT_OPERANDS = ("command", "cmd", "subcommand", "options")


def required_arguments(case: Case) -> Iterator[Additions]:
    said, additions = case.failure.said, case.additions
    given = {
        word.partition("=")[0] for word in (*case.arguments, *(a.text for a in additions.args))
    }
    for flag in missing_flags(said):
        if flag not in given and not _STDIO_OPTION.match(flag):
            yield replace(additions, args=(*additions.args, *_option(case, flag)))
    names = missing_operands(said) or _DESCRIBED_OPERAND.findall(said)
    names = [name for name in names if name.lower() not in _NOT_OPERANDS]
    if names and not case.arguments:
        # Some parsers name a required option without its dashes.
        options = [_option(case, f"--{name}") for name in names if f"--{name}" in said]
        operands = [case.made_up(name) for name in names if f"--{name}" not in said]
        words = (*(word for option in options for word in option), *operands)
        if additions.args[-len(words) :] != words:
            yield replace(additions, args=(*additions.args, *words))


def stdio_modes(case: Case) -> Iterator[Additions]:
    """Each way to ask for stdio that its output, help or README shows. Nothing else is taken."""
    help_text = f"{case.failure.said}\n{case.documented.help or ''}"
    text = f"{help_text}\n{case.documented.guide}"
    options: list[tuple[str, ...]] = [
        (m[1], "stdio") if m[1] else ("--stdio",) for m in _STDIO_OPTION.finditer(text)
    ]
    subcommands = [
        (word,)
        for word in _SUBCOMMANDS
        if re.search(
            rf"(?m)^\W{{1,6}}(?:[\w.-]+ )?{word}(?:\s\s| [\[<]|$)|[{{,]{word}[,}}]", help_text
        )
        or re.search(rf'"args":\s*\[[^\]]{{1,300}}"{word}"', case.documented.guide)
    ]
    modes = [*subcommands, *options]
    if case.failure.serves_http:  # The subcommand that it has is kept.
        kept = tuple(word for word in case.additions.mode[:1] if word in _SUBCOMMANDS[1:])
        modes = [*((*kept, *option) for option in options), *subcommands[:1]]
    for mode in dict.fromkeys(modes):
        if not set(mode) <= set(case.arguments):
            yield replace(case.additions, mode=mode)


def _option(case: Case, flag: str) -> tuple[Value, ...]:
    """The flag, with a value if its help shows one or its name calls for one."""
    text = f"{case.failure.said}\n{case.documented.help or ''}"
    name = "_".join(name_words(flag)).upper()
    has_placeholder = re.search(rf"{re.escape(flag)}(?:=| [<\[{{]| {{1,9}}[A-Z_]{{3,}}\b)", text)
    choices = re.search(rf"{re.escape(flag)}[ =][\[{{<]([\w-]+)[,|]", text)
    is_path = name.endswith(("PATH", "FILE", "DIR", "ID", "NAME"))
    if has_placeholder or is_path or is_address(name) or is_secret_name(name):
        return Value(flag, flag), case.made_up(name, choices[1] if choices else "")
    return (Value(flag, flag),)
