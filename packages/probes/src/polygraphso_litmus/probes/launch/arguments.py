"""Choosing the arguments to add: those that are required, and the one that selects stdio."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from msgspec.structs import replace

from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.knowledge.layout import MADE_UP_HOST
from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.launch.additions import Additions, Case
from polygraphso_litmus.probes.launch.client_examples import example_arguments
from polygraphso_litmus.probes.launch.complaints import missing_flags, missing_operands, usage_line
from polygraphso_litmus.probes.launch.listings import entries
from polygraphso_litmus.probes.launch.made_up import NUMBER, Value, is_address, is_switch

_SUBCOMMANDS = ("stdio", "mcp", "start", "serve", "server", "run")
_STDIO_OPTION = re.compile(r"--stdio\b|(--(?:transport|mode|type))\b[^\n]{0,80}?\bstdio\b")
_OVER_HTTP = re.compile(r"(?i)(?:--(?:\w+=)?)?(?:sse|(?:streamable[-_]?)?http(?:-?stream)?)")
_DESCRIBED_OPERAND = re.compile(
    r"(?i)provide (?:an?|the|at least one) ([\w ]{3,40}?) as a.{0,20}argument"
)
_NOT_OPERANDS = ("command", "cmd", "subcommand", "options")
_SUBCOMMAND = re.compile(r"(?!your|my)[a-z]{2,12}(?:-[a-z]{2,12})?")
_FLAG = re.compile(r"-[a-zA-Z]|--[a-z][\w-]{1,40}")
_UNNAMED = re.compile(r"^.*[/\\.].*")
_EXAMPLES = {
    **dict.fromkeys(("url", "uri"), "https://"),
    **dict.fromkeys(("n", "int", "integer", "number"), NUMBER),
    **dict.fromkeys(("dir", "directory", "folder", "path"), "/a/folder/"),
    "file": "a.json",
}
MAX_EXAMPLES_TRIED = 3


def required_arguments(case: Case) -> Iterator[Additions]:
    said, additions = case.failure.said, case.additions
    given = _given(case)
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


def marked_arguments(case: Case) -> Iterator[Additions]:
    """The options that its help marks as required, for an error that names none."""
    text, given = f"{case.failure.said}\n{case.documented.help or ''}", _given(case)
    marked = [it.name for it in entries(text) if it.is_required and it.name.startswith("--")]
    flags = dict.fromkeys([*marked, *missing_flags(usage_line(text))])
    options = [_option(case, flag) for flag in flags if flag not in given]
    words = [word for it in options if not _is_bare(it) for word in it]
    yield replace(case.additions, args=(*case.additions.args, *words))


def shown_arguments(case: Case) -> Iterator[Additions]:
    """Those of its README's client configurations, with made-up values and without switches."""
    if case.arguments:
        return
    examples = example_arguments(case.documented.guide, case.staged.package_names)
    on_stdio = (it for it in examples if not any(map(_OVER_HTTP.fullmatch, it)))
    for words in islice(dict.fromkeys(map(tuple, on_stdio)), MAX_EXAMPLES_TRIED):
        if case.failure.moment == "tool" and not _names_any(case.failure.said, words):
            continue  # It may be passing on the error of a program that it runs.
        leading = list(takewhile(_SUBCOMMAND.fullmatch, words))
        mode = tuple(takewhile(_SUBCOMMANDS.__contains__, leading))
        parts: list[tuple[Value, ...]] = [(Value(it, it),) for it in leading[len(mode) :]]
        parts += _made_up_like(case, words[len(leading) :])
        # An address may hide the host that users would contact, so it waits until it is missed.
        plain = [it for it in parts if MADE_UP_HOST not in it[-1].text]
        asked = [it for it in parts if it in plain or _names_any(case.failure.said, [it[0].text])]
        for chosen in (asked, parts):
            if (args := tuple(word for part in chosen for word in part)) or mode:
                yield replace(case.additions, mode=mode or case.additions.mode, args=args)


def _names_any(complaint: str, words: Sequence[str]) -> bool:
    return not set(missing_flags(complaint)).isdisjoint(it.partition("=")[0] for it in words)


def _made_up_like(case: Case, words: Sequence[str]) -> Iterator[tuple[Value, ...]]:
    """Each option with its value, and each operand."""
    for before, word in zip(["", *words], words, strict=False):
        flag, joins, example = word.partition("=") if word.startswith("-") else ("", "", word)
        if not flag and _FLAG.fullmatch(before):
            flag = before
        if word == "--stdio":
            yield (Value(word, word),)
        elif example and (not flag or _FLAG.fullmatch(flag)):
            # An operand or a short flag has no name but its placeholder, such as YOUR_TOKEN.
            name = _name_of(flag if flag.startswith("--") else _UNNAMED.sub("value", example))
            if not is_switch(name, example):
                yield _with_value(flag, case.made_up(name, example), is_joined=bool(joins))


def stdio_modes(case: Case) -> Iterator[Additions]:
    """Each way to ask for stdio that its output, help or README shows. Nothing else is taken."""
    help_text = f"{case.failure.said}\n{case.documented.help or ''}"
    guide = case.documented.guide
    text = f"{help_text}\n{guide}"
    options: list[tuple[str, ...]] = [
        (m[1], "stdio") if m[1] else ("--stdio",) for m in _STDIO_OPTION.finditer(text)
    ]
    shown = {word for it in example_arguments(guide, case.staged.package_names) for word in it}
    subcommands = [
        (word,)
        for word in _SUBCOMMANDS
        if re.search(
            rf"(?m)^\W{{1,6}}(?:[\w.-]+ )?{word}(?:\s\s| [\[<]|$)|[{{,]{word}[,}}]", help_text
        )
        or re.search(rf'"args":\s*\[[^\]]{{1,300}}"{word}"\s*\]', guide)
        or word in shown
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
    name = _name_of(flag)
    has_placeholder = re.search(rf"{re.escape(flag)}(?:=| [<\[{{]| {{1,9}}[A-Z_]{{3,}}\b)", text)
    choices = re.search(rf"{re.escape(flag)}[ =][\[{{<]([\w-]+)[,|]", text)
    is_path = name.endswith(("PATH", "FILE", "DIR", "ID", "NAME"))
    if has_placeholder or is_path or is_address(name) or is_secret_name(name):
        example = choices[1] if choices else _example_for(flag, text)
        return _with_value(flag, case.made_up(name, example), is_joined=f"{flag}=" in text)
    return (Value(flag, flag),)


def _example_for(flag: str, text: str) -> str:
    """One of the kind that its placeholder names, as in `--site <url>`."""
    shown = re.search(rf"{re.escape(flag)}[ =][<\[]?(\w+)", text)
    return _EXAMPLES.get(shown[1].lower(), "") if shown else ""


def _with_value(flag: str, value: Value, *, is_joined: bool) -> tuple[Value, ...]:
    """Some parsers know only `--flag=value`, and some only `--flag value`."""
    if is_joined:
        return (value._replace(text=f"{flag}={value.text}", shown=f"{flag}={value.shown}"),)
    return (Value(flag, flag), value) if flag else (value,)


def _is_bare(option: Sequence[Value]) -> bool:
    return bool(_FLAG.fullmatch(option[-1].text))


def _name_of(flag: str) -> str:
    return "_".join(name_words(flag)).upper()


def _given(case: Case) -> set[str]:
    words = (*case.arguments, *case.additions.mode, *(it.text for it in case.additions.args))
    return {word.partition("=")[0] for word in words}
