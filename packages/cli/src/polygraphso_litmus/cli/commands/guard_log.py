"""`guard-log`: what guarded servers were asked, and what they were refused."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli.grant_flags import LogFlag
from polygraphso_litmus.cli.run_flags import JsonFlag
from polygraphso_litmus.cli.terminal import more_in_json, print_json
from polygraphso_litmus.core.quoting import visible

if TYPE_CHECKING:
    from polygraphso_litmus.agent.guard.log import ServerSummary

_SHOWN = 10

_Name = Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this server.")]


def command(name: _Name = None, log: LogFlag = None, as_json: JsonFlag = False) -> None:
    """Summarise the guard's log: each server's calls, and its refusals with what allows them."""
    from polygraphso_litmus.agent.guard.log import default_log, summarise
    from polygraphso_litmus.core.settings import Settings

    path = log or default_log(Settings.from_env().environ)
    servers = [it for it in summarise(path) if name in (None, it.server)]
    if as_json:
        print_json({"servers": servers})
        return
    lines = [visible(line) for server in servers for line in _lines(server)]
    print("\n".join(lines) or f"Nothing is logged in {path}.")


def _lines(server: "ServerSummary") -> Iterator[str]:
    calls, refused = sum(server.calls.values()), sum(it.count for it in server.refusals)
    yield (
        f"{server.server}: calls {calls} ({server.failed_calls} failed), refusals {refused}, "
        f"starts {server.starts}, last seen {server.last_seen}"
    )
    if busiest := list(server.calls.items())[:_SHOWN]:
        yield "  called " + ", ".join(f"{name} ({count})" for name, count in busiest)
    for refusal in server.refusals[:_SHOWN]:
        yield f"  blocked {refusal.kind} {refusal.subject} ({refusal.count})"
        if refusal.allow:
            yield f"    to allow: {refusal.allow}"
    yield from more_in_json(len(server.refusals) - _SHOWN)
