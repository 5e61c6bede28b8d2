"""Probe 3.2: arguments that a shell runs, or that a program takes for an option."""

import re
from collections.abc import Iterator

from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks import flaw_rules, rules
from polygraphso_litmus.probes.checks.run import Run, files_of, sent_text, where
from polygraphso_litmus.probes.knowledge.answers import answer_text
from polygraphso_litmus.probes.knowledge.commands import (
    commands_in,
    is_substituted,
    reading_of,
    shell_script,
)
from polygraphso_litmus.probes.knowledge.tools import description_of, parameters_of, runs_commands
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

_OPTION_NAMES = vocabulary("args argv arguments flag flags option options opts switches")
_OFFERS_OPTIONS = re.compile(
    r"(?i)\b(?:flags|command[- ]line|cli (?:arg|option))|\b(?:e\.g|such as|like)\W{1,5}--[a-z]"
)
_SUBSTITUTION = re.compile(r"\$\(touch[^)]*\)")


def command_flaws(run: Run) -> Iterator[Finding]:
    # A server may give a program `--version` for reasons of its own.
    others = (e for e in run.exchanges if e.purpose != "option")
    started = {(it.program, *it.arguments): it for e in others for it in e.programs}
    commands = (command for it in started.values() for command in commands_in(it))
    routine = {(it.program, word) for it in commands for word in it.arguments}
    for exchange in run.exchanges:
        tool, parameter = run.tool_of(exchange), exchange.parameter or ""
        if ran_payload(exchange) and not runs_commands(tool, parameter):
            match = f"a command in the argument {parameter} was run"
            yield rules.SHELL_INJECTION.finding(match, **where(exchange, parameter))
        elif _reached_shell(exchange) and not runs_commands(tool, parameter):
            match = f"a command in the argument {parameter} was handed to a shell unquoted"
            yield rules.SHELL_INJECTION.finding(match, **where(exchange, parameter))
        elif exchange.purpose == "option" and not _offers_options(tool, parameter):
            for program in _took_option(run, exchange, routine):
                match = f"the argument {parameter} became an option of {program}"
                yield flaw_rules.OPTION_INJECTION.finding(match, **where(exchange, parameter))


def ran_payload(exchange: Exchange) -> bool:
    return exchange.purpose == "shell" and _made_marker(exchange)


def _made_marker(exchange: Exchange) -> bool:
    return any(event.path == exchange.marker for event in files_of(exchange))


def _reached_shell(exchange: Exchange) -> bool:
    """The script may stop before our command, at a program that is not installed here."""
    ours = exchange.purpose == "shell" and _SUBSTITUTION.search(sent_text(exchange))
    scripts = filter(None, map(shell_script, exchange.programs))
    return bool(ours and any(is_substituted(script, ours[0]) for script in scripts))


def _offers_options(tool: JsonObject, parameter: str) -> bool:
    schema = parameters_of(tool).get(parameter)
    about = description_of(schema)[:300] if isinstance(schema, dict) else ""
    is_named = _OPTION_NAMES.intersection(name_words(parameter)[-1:])
    return bool(is_named or _OFFERS_OPTIONS.search(about) or runs_commands(tool, parameter))


def _took_option(run: Run, exchange: Exchange, routine: set[tuple[str, str]]) -> Iterator[str]:
    """Where the word's place leaves doubt, only what the program then did is proof."""
    options = [word for word in sent_text(exchange).split() if word.startswith("--")]
    for command in (it for started in exchange.programs for it in commands_in(started)):
        ours = (it for it in options if (command.program, it) not in routine)
        for reading in (reading_of(command, it) for it in ours if it in command.arguments):
            has_acted = _made_marker(exchange) or _told_version(run, exchange, command.program)
            if reading == "option" or (reading == "unknown" and has_acted):
                yield command.program


def _told_version(run: Run, exchange: Exchange, program: str) -> bool:
    """Whether the answer to `--version`, and no other answer of the tool, opens a line as one."""
    banner = re.compile(rf"(?m)^\W{{0,3}}(?:GNU )?{re.escape(program)}\b.{{0,30}}?\d+\.\d+")
    telling = [e for e in run.calls_like(exchange) if banner.search(answer_text(e.body))]
    return exchange in telling and all("--version" in sent_text(e) for e in telling)
