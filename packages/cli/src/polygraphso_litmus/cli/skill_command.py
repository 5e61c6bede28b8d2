"""The flags and the work of `polygraphso-litmus-skill`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli.advisory_flags import AdvisoriesFlag, CassetteFlag, ModelFlag
from polygraphso_litmus.cli.advisory_report import advisory_lines, write_advisories
from polygraphso_litmus.cli.reports.subject import Subject
from polygraphso_litmus.cli.reports.write import HtmlFlag, SarifFlag, write_reports
from polygraphso_litmus.cli.terminal import print_json
from polygraphso_litmus.core.canonical import canonical_json
from polygraphso_litmus.core.files import require_writable, write_atomically
from polygraphso_litmus.core.rubric import is_failing
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.advisories.types import Advisories

if TYPE_CHECKING:
    from polygraphso_litmus.probes.skills.grade import SkillResult

_Target = Annotated[
    str,
    typer.Argument(
        metavar="TARGET",
        help="A skill's folder, its SKILL.md, github/OWNER/REPO#PATH@REF, or a GitHub URL.",
    ),
]
_JsonFlag = Annotated[
    bool, typer.Option("--json", help="Print {safety, quality} as JSON.", rich_help_panel="Output")
]
_OutFlag = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="FILE", help="Save the evidence bundle (safety).", rich_help_panel="Output"
    ),
]


def command(
    target: _Target,
    as_json: _JsonFlag = False,
    out: _OutFlag = None,
    sarif: SarifFlag = None,
    html: HtmlFlag = None,
    model: ModelFlag = None,
    cassette: CassetteFlag = None,
    advisories_file: AdvisoriesFlag = None,
) -> None:
    """Tell whether an Agent Skill is safe to give an agent. It is read, never run.

    Exit codes: 0 for A or B; 1 for D or F; 2 for wrong usage; 3 when it could not be graded.
    """
    import asyncio

    from polygraphso_litmus.cli.skill_report import skill_lines

    for path in filter(None, (out, advisories_file)):
        require_writable(path)
    result = asyncio.run(_review(target, model, cassette, Settings.from_env()))
    advisories = Advisories(judge=result.quality.judged)
    if out:
        write_atomically(out, canonical_json(result.safety) + "\n")
    if advisories_file:
        write_advisories(advisories_file, advisories)
    write_reports([Subject.of_skill(result.safety, advisories)], sarif=sarif, html=html)
    if as_json:
        print_json({"safety": result.safety, "quality": result.quality})
    else:
        print(*skill_lines(result.safety, result.quality), *advisory_lines(advisories), sep="\n")
    raise typer.Exit(int(is_failing(result.safety.grade)))


async def _review(
    target: str, model: str | None, cassette: Path | None, settings: Settings
) -> "SkillResult":
    from polygraphso_litmus.probes.advisories.providers import judge_from_settings
    from polygraphso_litmus.probes.skills.grade import grade_skill

    return await grade_skill(target, settings, judge_from_settings(model, cassette, settings))
