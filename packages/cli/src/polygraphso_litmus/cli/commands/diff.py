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
    """Show how two servers' or two skills' bundles differ. Exits with 1 if they do."""
    from polygraphso_litmus.audit.library import diff_bundles
    from polygraphso_litmus.cli.change_report import change_lines

    changes = diff_bundles(before, after)
    if as_json:
        print_json({"changes": changes})
    else:
        print("\n".join(change_lines(changes)) or "no differences")
    raise typer.Exit(int(bool(changes)))
