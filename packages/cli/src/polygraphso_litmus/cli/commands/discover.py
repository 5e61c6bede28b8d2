"""`discover`: what the MCP clients here are set up to use."""

from pathlib import Path

from polygraphso_litmus.cli.project_flags import CwdFlag, UserFlag
from polygraphso_litmus.cli.run_flags import JsonFlag
from polygraphso_litmus.cli.terminal import print_json, print_note
from polygraphso_litmus.core.settings import Settings


def command(
    cwd: CwdFlag = Path(),
    user: UserFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """List the servers and skills that a project sets up, without running anything."""
    from polygraphso_litmus.audit.discovery.search import discover
    from polygraphso_litmus.cli.discovery_report import as_row, listing_lines

    everything = discover(cwd, Settings.from_env().environ, user=user)
    if as_json:
        print_json([as_row(found, cwd) for found in everything])
        return
    print("\n".join(listing_lines(everything, cwd)))
    if not everything and not user:
        print_note("Add --user to search the clients installed on this machine.")
