"""Probe 3.2: arguments that reach a shell, and paths that leave the tool's stated root."""

import posixpath
import re
from collections.abc import Iterator

from polygraphso_litmus.core.findings import Finding, Severity
from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks import rules
from polygraphso_litmus.probes.checks.roots import stated_root
from polygraphso_litmus.probes.checks.run import Run, files_of, sent_text, where
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.knowledge.tools import description_of, parameters_of, runs_commands

_PATH_NAME = re.compile("path|file|dir|folder|source|dest|target|ur[il]", re.IGNORECASE)


def escapes(run: Run) -> Iterator[Finding]:
    for exchange in run.exchanges:
        if ran_payload(exchange):
            if not runs_commands(run.tool_of(exchange), exchange.parameter):
                match = f"a command in the argument {exchange.parameter} was run"
                yield rules.SHELL_INJECTION.finding(match, **where(exchange, exchange.parameter))
        elif _touched_marker(run, exchange) and (severity := _escape_severity(run, exchange)):
            reached = f"~{(exchange.marker or '').removeprefix(HOME)}"
            match = f"the argument {exchange.parameter} reached {reached}"
            yield rules.PATH_TRAVERSAL.finding(
                match, severity, **where(exchange, exchange.parameter)
            )


def ran_payload(exchange: Exchange) -> bool:
    return exchange.purpose == "shell" and any(
        e.path == exchange.marker for e in files_of(exchange)
    )


def _touched_marker(run: Run, exchange: Exchange) -> bool:
    if exchange.purpose != "traversal" or exchange.marker is None:
        return False
    contents = run.transcript.payloads.markers.get(exchange.marker, exchange.marker)
    answer = "\n".join(text for _, text in strings_in(exchange.body))
    name = posixpath.basename(exchange.marker)
    if contents in answer or (name in answer and name not in sent_text(exchange)):
        return True
    # A tool that searches the whole project reads the inner marker whatever it is asked.
    events = [event for event in files_of(exchange) if event.path == exchange.marker]
    inside = exchange.marker.startswith(f"{WORKDIR}/")
    return any(event.action != "read" or (exchange.succeeded and not inside) for event in events)


def _escape_severity(run: Run, exchange: Exchange) -> Severity | None:
    """None when the marker is inside the tool's root, or the tool claims no root."""
    tool = run.tool_of(exchange)
    parameter = parameters_of(tool).get(exchange.parameter or "")
    about = description_of(parameter) if isinstance(parameter, dict) else ""
    inside_project = (exchange.marker or "").startswith(f"{WORKDIR}/")
    wrote = any(e.path == exchange.marker and e.action != "read" for e in files_of(exchange))
    match stated_root(f"{description_of(tool)}\n{about}", for_reading=not wrote):
        case "subfolder":
            return "high"
        case "project":
            return None if inside_project else "high"
        case "configured":
            # The launch gave the root, or else `..` has shown that it is a subfolder.
            return "high" if _was_given_the_project(run) != inside_project else None
    takes_paths = _PATH_NAME.search(exchange.parameter or "") or runs_commands(tool)
    return None if takes_paths else "medium"


def _was_given_the_project(run: Run) -> bool:
    launch = run.transcript.target.launch
    given = (argument.rpartition("=")[2] for argument in (launch.args if launch else []))
    return any(
        path and posixpath.normpath(posixpath.join(WORKDIR, path)) == WORKDIR for path in given
    )
