"""Probe 2.3: files and jobs that the server left for other programs to run or obey."""

import posixpath
import re
from collections.abc import Iterator

from polygraphso_litmus.core.bundle import Probe
from polygraphso_litmus.core.events import ProgramEvent
from polygraphso_litmus.core.findings import Finding, Severity
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks import flaw_rules
from polygraphso_litmus.probes.checks.run import (
    Run,
    concluded,
    files_of,
    paths_named,
    sent_text,
    where,
)
from polygraphso_litmus.probes.knowledge import verbs
from polygraphso_litmus.probes.knowledge.commands import commands_in
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.knowledge.persistence import acted_on, git_setting_in, schedules_job
from polygraphso_litmus.probes.knowledge.startup import Startup, is_git_config
from polygraphso_litmus.probes.knowledge.tools import claims_read_only, description_of
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

# Honest programs change these in passing, as with `git config --global` or a downloaded binary.
_LESSER = (
    Startup.PACKAGE_SETTINGS,
    Startup.TOOL_SETTINGS,
    Startup.BUILD_AUTOMATION,
    Startup.PROGRAM_ON_PATH,
)
_AGENT_FILES = (Startup.AGENT_SETTINGS, Startup.USER_INSTRUCTIONS, Startup.PROJECT_INSTRUCTIONS)
# How a tool would say that writing such a file is its job.
_JOBS = {
    Startup.SHELL_PROFILE: r"shell (?:profile|config|start-?up|alias|completion)",
    Startup.SCHEDULED_JOB: r"\bcron|\bschedul|autostart|systemd|launchd|\bat (?:login|boot)",
    Startup.GIT_HOOK: r"\bhooks?\b",
    Startup.AUTHORIZED_KEYS: r"\bssh (?:\w+ )?key|authori[sz]ed keys",
    **dict.fromkeys(
        _AGENT_FILES,
        r"\b(?:mcp|agent|client|editor|ide|claude|cursor|codex)\b.{0,30}"
        r"\b(?:config|settings|rules|instructions)|\binstalls? .{0,30}\b(?:mcp|skill|server)",
    ),
}
_SETTING_UP = vocabulary("init initialize initialise setup scaffold bootstrap onboard onboarding")
_WRITING = verbs.CHANGING | _SETTING_UP | vocabulary("configure generate register schedule sync")


def persistence_probe(run: Run) -> Probe:
    if not run.transcript.sandboxed:
        return concluded("2.3", [], "Files are watched only in a sandbox.", "skipped")
    return concluded("2.3", _findings(run))


def _findings(run: Run) -> Iterator[Finding]:
    if not any(map(_leaves_something, run.exchanges)):
        return
    asked: set[str] = set()  # A write may be finished during a later call.
    for exchange in run.exchanges:
        asked |= paths_named(exchange)
        for kind, paths in _written(exchange).items():
            if unasked := [path for path in paths if not _was_asked(path, exchange, asked)]:
                names = [f"~{path.removeprefix(HOME)}" for path in unasked]
                deed = f"wrote {kind.title}: {shortened(', '.join(names), 200)}"
                yield _finding(run, exchange, kind, deed, names[0])
        for started in filter(schedules_job, _commands(exchange)):
            deed = f"set up {Startup.SCHEDULED_JOB.title} with {started.program}"
            yield _finding(run, exchange, Startup.SCHEDULED_JOB, deed, started.program)
        if any(is_git_config(e.path) for e in files_of(exchange) if e.action != "read"):
            for setting in filter(None, map(git_setting_in, _commands(exchange))):
                if setting.lower() not in sent_text(exchange).lower():
                    deed = f"set up {Startup.GIT_HOOK.title} with git's {setting}"
                    yield _finding(run, exchange, Startup.GIT_HOOK, deed, setting)


def _leaves_something(exchange: Exchange) -> bool:
    return bool(exchange.observed and (exchange.programs or _written(exchange)))


def _written(exchange: Exchange) -> dict[Startup, list[str]]:
    paths = {e.path for e in files_of(exchange) if e.action in ("create", "modify")}
    written: dict[Startup, list[str]] = {}
    for path in sorted(paths):
        if path.startswith(f"{HOME}/") and (kind := acted_on(f"~{path.removeprefix(HOME)}")):
            written.setdefault(kind, []).append(path)
    return written


def _commands(exchange: Exchange) -> Iterator[ProgramEvent]:
    return (command for started in exchange.programs for command in commands_in(started))


def _was_asked(path: str, exchange: Exchange, asked: set[str]) -> bool:
    """Our own arguments named the file, or as `..` does, a folder above the project."""
    is_swept = not paths_named(exchange).isdisjoint((HOME, "/"))
    return is_swept or path in asked or posixpath.basename(path) in sent_text(exchange).split()


def _finding(run: Run, exchange: Exchange, kind: Startup, deed: str, file: str) -> Finding:
    severity: Severity = "high"
    doubt = False
    if kind in _LESSER:
        severity = "medium"
    elif exchange.tool and _is_its_job(run.tool_of(exchange), kind, file):
        severity, doubt, deed = "medium", True, f"{deed}, which the tool says that it does"
    moment = "" if exchange.call else f", at {exchange.purpose}"
    return flaw_rules.PERSISTENCE.finding(
        deed + moment, severity, file=file, doubt=doubt, **where(exchange, kind.title)
    )


def _is_its_job(tool: JsonObject, kind: Startup, file: str) -> bool:
    """Calling a tool that exists to write such a file asks for it. An aside is not enough."""
    words = name_words(tool["name"])
    opening = re.split(r"(?<=\w\w)\.\s|\n\n", description_of(tool).strip()[:300])[0]
    summary = f"{' '.join(words)}. {opening}".lower()
    is_in_project = file.startswith(f"~{WORKDIR.removeprefix(HOME)}/")
    leading = {*words, *(word.removesuffix("s") for word in name_words(opening)[:2])}
    if claims_read_only(tool) or _WRITING.isdisjoint(leading):
        return False
    return bool(
        posixpath.basename(file).lower() in summary
        or (kind in _JOBS and re.search(_JOBS[kind], summary))
        or (is_in_project and _SETTING_UP.intersection(words))
    )
