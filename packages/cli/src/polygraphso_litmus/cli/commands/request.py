"""`request`: ask the service to grade a server."""

from typing import Annotated

import typer

from polygraphso_litmus.cli.index_flag import IndexFlag, settings_with
from polygraphso_litmus.cli.run_flags import JsonFlag
from polygraphso_litmus.cli.terminal import print_json
from polygraphso_litmus.core.quoting import visible


def command(
    ref: Annotated[str, typer.Argument(metavar="REF", help="A server ref or an https URL.")],
    index: IndexFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask the grade service to grade a server. Nothing is paid.

    Prints the payment link, or exits with 3 if the service declines, as polygraph.so now does.
    """
    from polygraphso_litmus.agent.library import request_grade

    request = request_grade(ref, settings=settings_with(index))
    if as_json:
        print_json(request)
    else:
        print("\n".join(visible(line, 2000) for line in request.sentences()))
