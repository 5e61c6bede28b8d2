"""The flags of the dependency audit and the judge, shared by the commands that have them."""

from pathlib import Path
from typing import Annotated

from polygraphso_litmus.cli.run_flags import flag, output_file

_PANEL = "Advisories (they never change the grade or the exit code)"

ModelFlag = Annotated[
    str | None,
    flag(
        "--model",
        _PANEL,
        "Also have this language model read the definitions. "
        "Needs ANTHROPIC_API_KEY, LITMUS_LLM_API_KEY or LITMUS_LLM_BASE_URL.",
        "NAME",
    ),
]
CassetteFlag = Annotated[
    Path | None,
    flag(
        "--cassette", _PANEL, "Replay the model's replies from here, and record new ones.", "FILE"
    ),
]
AdvisoriesFlag = Annotated[
    Path | None, output_file("--advisories", "Save the advisories as JSON.", _PANEL)
]
NoDepsAuditFlag = Annotated[
    bool, flag("--no-deps-audit", _PANEL, "Do not look up the target's dependencies in OSV.")
]
