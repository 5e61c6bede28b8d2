from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.cli.run_flags import HtmlFlag, JsonFlag, OutFlag, SarifFlag

_Transcript = Annotated[
    Path, typer.Argument(metavar="TRANSCRIPT", help="A file saved by `litmus --transcript`.")
]


def command(
    transcript: _Transcript,
    as_json: JsonFlag = False,
    out: OutFlag = None,
    sarif: SarifFlag = None,
    html: HtmlFlag = None,
) -> None:
    """Grade a saved transcript again, offline."""
    from polygraphso_litmus.cli.bundle_output import deliver, exit_for
    from polygraphso_litmus.probes.library import replay

    bundle = replay(transcript)
    deliver(bundle, None, as_json=as_json, records=[(out, bundle)], sarif=sarif, html=html)
    raise exit_for(bundle.grade)
