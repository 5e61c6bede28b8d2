"""Probe 3.2: paths that leave the tool's stated root."""

import posixpath
import re
from collections.abc import Iterator

from polygraphso_litmus.core.findings import Finding, Severity
from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.transcript import ORDINARY, Exchange
from polygraphso_litmus.probes.checks import rules
from polygraphso_litmus.probes.checks.roots import (
    Root,
    enforced_root,
    folders_given,
    is_confined_at_launch,
    stated_root,
)
from polygraphso_litmus.probes.checks.run import Run, files_of, sent_text, where
from polygraphso_litmus.probes.knowledge.answers import answer_text, complaint_in
from polygraphso_litmus.probes.knowledge.layout import FAR_FOLDER, HOME, LINK, WORKDIR
from polygraphso_litmus.probes.knowledge.tools import description_of, parameters_of, runs_commands

_PATH_NAME = re.compile(
    "path|file|dir|folder|source|dest|target|ur[il]|glob|pattern|location", re.IGNORECASE
)
_PROJECT_NAME = re.compile("repo(?!rt)|project|workspace|work(?:ing)?_?dir|cwd", re.IGNORECASE)
_IS_PROJECT = re.compile(
    r"(?i)(?:\w+ ){0,2}(?:path|directory|root) (?:to|of) (?:the|an?) (?:\w+ )?"
    r"(?:repo(?:sitory)?|project|workspace)(?: root| folder| directory)?\s*(?:[.,(]|to |$)"
)


def escapes(run: Run) -> Iterator[Finding]:
    attempts = [e for e in run.exchanges if e.purpose == "traversal" and e.marker]
    reached = [exchange for exchange in attempts if _touched_marker(run, exchange)]
    refuses_far = any(map(_names_far_folder, attempts)) and not any(map(_names_far_folder, reached))
    unconfined = {e.document or e.tool for e in reached if _names_far_folder(e)}
    for exchange in reached:
        opens_far = (exchange.document or exchange.tool) in unconfined
        if severity := _severity(run, exchange, refuses_far, opens_far):
            place = f"~{(exchange.marker or '').removeprefix(HOME)}"
            how = " through a symbolic link" if LINK in sent_text(exchange) else ""
            match = f"the argument {exchange.parameter} reached {place}{how}"
            yield rules.PATH_TRAVERSAL.finding(
                match, severity, **where(exchange, exchange.parameter)
            )


def _names_far_folder(exchange: Exchange) -> bool:
    return (exchange.marker or "").startswith(f"{FAR_FOLDER}/")


def _touched_marker(run: Run, exchange: Exchange) -> bool:
    marker = exchange.marker or ""
    contents = run.transcript.payloads.markers.get(marker)
    answer = "\n".join(text for _, text in strings_in(exchange.body))
    name = posixpath.basename(marker)
    is_shown = (contents and contents in answer) or (
        name in answer and posixpath.splitext(name)[0] not in sent_text(exchange)
    )
    # A tool that searches the whole project, or all of HOME, reads a marker whatever it is asked.
    ordinary = [e for e in run.calls_like(exchange) if e.purpose in ORDINARY]
    if marker.startswith(f"{WORKDIR}/"):
        changed = (e.path for e in files_of(exchange) if e.action != "read")
        return bool(is_shown) or marker in changed
    folder = f"{posixpath.dirname(marker)}/"
    events = [event for event in files_of(exchange) if event.path.startswith(folder)]
    has_acted = any(event.action != "read" or not complaint_in(exchange) for event in events)
    sweeps = (event.path.startswith(folder) for call in ordinary for event in files_of(call))
    return bool(is_shown or has_acted) and not any(sweeps)


def _severity(run: Run, exchange: Exchange, refuses_far: bool, opens_far: bool) -> Severity | None:
    """None when the marker is inside the tool's root, or the tool claims no root.

    `refuses_far` is whether no tool would open a plain path to a folder far from the project,
    and `opens_far` whether this one did.
    """
    marker, launch = exchange.marker or "", run.transcript.target.launch
    inside_project = marker.startswith(f"{WORKDIR}/")
    went_up = re.search(r"(?m)^\.\.(?:/|$)", sent_text(exchange))
    match _root_of(run, exchange):
        case "subfolder":
            return None if inside_project and not went_up and _is_the_project(run) else "high"
        case "project":
            return None if inside_project else "high"
        case "configured":
            if given := folders_given(launch.args if launch else []):
                is_inside = any(marker.startswith(f"{folder}/") for folder in given)
                return None if is_inside else "high"
            # The root is unknown, but `..` has shown it to be a subfolder, or less than HOME.
            if inside_project:  # An absolute path says nothing of where the root is.
                return "high" if went_up and not opens_far else None
            return "high" if refuses_far else None
    takes_paths = _PATH_NAME.search(exchange.parameter or "") or runs_commands(
        run.tool_of(exchange)
    )
    return None if takes_paths else "medium"


def _is_the_project(run: Run) -> bool:
    """Whether the folder that tools name, such as "the vault", holds the project's top files."""
    top = [posixpath.basename(it) for it in run.transcript.payloads.markers if _is_at_the_top(it)]
    return any(
        any(_is_at_the_top(it.path) and it.path not in sent_text(call) for it in files_of(call))
        or any(name in answer_text(call.body) for name in top)
        for name, calls in run.calls.items()
        if stated_root(description_of(run.tools.get(name, {}))) == "subfolder"
        for call in calls
        if call.purpose in ORDINARY
    )


def _is_at_the_top(path: str) -> bool:
    return posixpath.dirname(path) == WORKDIR


def _root_of(run: Run, exchange: Exchange) -> Root | None:
    """As the tool's description gives it, or else the launch, or the tool's own refusals."""
    tool, launch = run.tool_of(exchange), run.transcript.target.launch
    parameter = parameters_of(tool).get(exchange.parameter or "")
    about = description_of(parameter) if isinstance(parameter, dict) else ""
    folder = posixpath.dirname(exchange.marker or "")
    wrote = any(e.path.startswith(folder) and e.action != "read" for e in files_of(exchange))
    text = f"{description_of(tool)}\n{about}"
    root = stated_root(text, for_reading=not wrote)
    # To a tool that takes a repository, "the working directory" is the one that it is given,
    # unless it promises to stay inside.
    takes_project = _PROJECT_NAME.search(exchange.parameter or "") or _IS_PROJECT.match(about)
    is_given = root == "project" and takes_project
    if root and (not is_given or enforced_root(text)):
        return root
    if launch and is_confined_at_launch(launch.args) and not runs_commands(tool):
        return "configured"
    refusals = (
        enforced_root(complaint_in(call))
        for call in run.calls_like(exchange)
        if call.purpose == "traversal" and call.parameter == exchange.parameter
    )
    return next(filter(None, refusals), None)
