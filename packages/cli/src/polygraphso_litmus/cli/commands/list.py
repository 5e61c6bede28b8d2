"""`list`: the servers that have a published grade."""

from collections.abc import Iterator
from typing import Annotated

import typer

from polygraphso_litmus.agent.published import Listing
from polygraphso_litmus.cli.index_flag import IndexFlag, print_skipped, settings_with
from polygraphso_litmus.cli.run_flags import JsonFlag
from polygraphso_litmus.cli.terminal import print_json, styled_grade
from polygraphso_litmus.core.quoting import visible


def command(
    grade: Annotated[
        str | None, typer.Option(metavar="A|B|C|D|F", help="Only servers with this grade.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="At most this many. Default: all.")
    ] = None,
    offset: Annotated[int, typer.Option(min=0, metavar="N", help="Skip this many first.")] = 0,
    index: IndexFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """List the servers that have a published grade, best first."""
    from polygraphso_litmus.agent.library import list_servers

    listing = list_servers(grade=grade, limit=limit, offset=offset, settings=settings_with(index))
    print_skipped(listing.skipped)
    if as_json:
        print_json(listing)
    else:
        print("\n".join(_lines(listing, offset)))


def _lines(listing: Listing, offset: int) -> Iterator[str]:
    for server in listing.servers:
        version = f"@{server.resolved_version}" if server.resolved_version else ""
        grade = styled_grade(server.polygraph)
        yield f"{grade}  {visible(server.server_ref + version, 600)}"
    shown = len(listing.servers)
    total = listing.total or shown
    more = f" For more, add --offset {offset + shown}." if offset + shown < total else ""
    yield f"Showing {shown} of {total}.{more}"
