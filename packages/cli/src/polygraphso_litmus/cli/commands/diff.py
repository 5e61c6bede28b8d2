from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.cli.run_flags import JsonFlag
from polygraphso_litmus.cli.terminal import print_json


def command(
    before: Annotated[Path, typer.Argument(metavar="A", help="The earlier bundle.")],
    after: Annotated[Path, typer.Argument(metavar="B", help="The later bundle.")],
    as_json: JsonFlag = False,
) -> None:
    """Show how two bundles differ in grade, tools, hosts and findings. Exits with 1 if they do."""
    from polygraphso_litmus.cli.change_report import change_lines
    from polygraphso_litmus.core.bundle import read_bundle
    from polygraphso_litmus.probes.evidence.diff import differences

    changes = differences(read_bundle(before), read_bundle(after))
    if as_json:
        print_json({"changes": changes})
    else:
        print("\n".join(change_lines(changes)) or "no differences")
    raise typer.Exit(int(bool(changes)))
