"""What `discover` prints."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from polygraphso_litmus.audit.discovery.found import Found
from polygraphso_litmus.audit.repository import shown_path
from polygraphso_litmus.cli.terminal import labelled_lines, styled
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.quoting import visible


def as_row(found: Found, project: Path) -> JsonObject:
    file, server = shown_path(found.path, project), found.server
    row: JsonObject = {
        "kind": found.kind,
        "name": found.name,
        "client": found.client,
        "file": file,
        "line": found.line,
        "status": _status(found),
        "reason": found.problem,
        "target": file if found.kind == "skill" else None,
    }
    if server:
        row |= {
            "target": server.shown_target(project),
            "entry": server.entry,
            "args": server.written_args,
            "requirements": server.requirements,
            "envNames": list(server.server_env),
            "canaryEnv": server.canary_env,
        }
    return row


def listing_lines(everything: Sequence[Found], project: Path) -> Iterator[str]:
    for heading, group in groupby(everything, lambda found: _heading(found, project)):
        yield styled(heading, "bold")
        for found in group:
            yield from _lines(found, project)
        yield ""
    statuses = [(found.kind, _status(found)) for found in everything]
    yield (
        f"Servers: {statuses.count(('server', 'ready'))}. "
        f"Skills: {statuses.count(('skill', 'ready'))}. "
        f"Unusable: {sum(status == 'unusable' for _, status in statuses)}. Nothing was run."
    )


def _status(found: Found) -> str:
    return "disabled" if found.disabled else "unusable" if found.problem else "ready"


def _heading(found: Found, project: Path) -> str:
    if found.kind == "skill":
        return "Skills"
    return visible(shown_path(found.path, project)) + (f" ({found.client})" if found.client else "")


def _lines(found: Found, project: Path) -> Iterator[str]:
    name = shown_path(found.path, project) if found.kind == "skill" else found.name
    label = "the file" if name is None else visible(name, 200)
    where = f" (line {found.line})" if found.line else ""
    yield f"  {label}{where}{', disabled' if found.disabled else ''}"
    if found.problem:
        yield f"    {styled('unusable:', 'yellow')} {visible(found.problem, 300)}"
    if server := found.server:
        details = {
            "target": server.shown_target(project),
            "entry": server.entry,
            "with": " ".join(server.requirements),
            "args": shlex.join(server.written_args),
            "env": " ".join(server.server_env),
            "canaries": " ".join(server.canary_env),
        }
        yield from labelled_lines({key: visible(it or "", 300) for key, it in details.items()})
