"""The flags of the two advisory lanes, shared by the commands that have them."""

from pathlib import Path
from typing import Annotated

import typer

_PANEL = "Advisories (they never change the grade or the exit code)"

ModelFlag = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME",
        help="Also have this language model read the definitions. "
        "Needs ANTHROPIC_API_KEY, LITMUS_LLM_API_KEY or LITMUS_LLM_BASE_URL.",
        rich_help_panel=_PANEL,
    ),
]
CassetteFlag = Annotated[
    Path | None,
    typer.Option(
        "--cassette",
        metavar="FILE",
        help="Replay the model's replies from this file, and record new ones in it.",
        rich_help_panel=_PANEL,
    ),
]
AdvisoriesFlag = Annotated[
    Path | None,
    typer.Option(
        "--advisories",
        metavar="FILE",
        help="Save the advisories as JSON. They are never part of the bundle.",
        rich_help_panel=_PANEL,
    ),
]
NoDepsAuditFlag = Annotated[
    bool,
    typer.Option(
        "--no-deps-audit",
        help="Do not look up the target's dependencies in OSV.",
        rich_help_panel=_PANEL,
    ),
]
