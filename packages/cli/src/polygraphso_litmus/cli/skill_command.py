"""The flags and the work of `polygraphso-litmus-skill`."""

from typing import Annotated

import typer

from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.cli.advisory_flags import AdvisoriesFlag, CassetteFlag, ModelFlag
from polygraphso_litmus.cli.advisory_report import advisory_lines
from polygraphso_litmus.cli.bundle_output import exit_for, save_then_show
from polygraphso_litmus.cli.run_flags import HtmlFlag, JsonFlag, OutFlag, SarifFlag
from polygraphso_litmus.cli.terminal import print_json
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.streams import require_stdout
from polygraphso_litmus.probes.advisories.types import Advisories

_TARGETS = (
    "The folder of a skill, plugin or marketplace, a SKILL.md, github/OWNER/REPO#PATH@REF, "
    "or a GitHub URL."
)


def command(
    target: Annotated[str, typer.Argument(metavar="TARGET", help=_TARGETS)],
    as_json: JsonFlag = False,
    out: OutFlag = None,
    sarif: SarifFlag = None,
    html: HtmlFlag = None,
    model: ModelFlag = None,
    cassette: CassetteFlag = None,
    advisories_file: AdvisoriesFlag = None,
) -> None:
    """Tell whether an Agent Skill or a plugin is safe to give an agent. It is read, never run.

    Exit codes: 0 for A or B; 1 for D or F; 2 for wrong usage; 3 when it could not be graded.
    """
    from polygraphso_litmus.cli.skill_report import skill_lines
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.probes.advisories.providers import judge_from_settings
    from polygraphso_litmus.probes.skill_harness import grade_skill

    if not any((out, sarif, html, advisories_file)):
        require_stdout()
    settings = Settings.from_env()
    judge = judge_from_settings(model, cassette, settings)
    result = run_blocking(grade_skill(target, settings, judge))
    safety, quality = result.safety, result.quality
    advisories = Advisories(judge=quality.judged)

    def show() -> None:
        if as_json:
            print_json({"safety": safety, "quality": quality})
        else:
            print(*skill_lines(safety, quality), *advisory_lines(advisories), sep="\n")

    records = [(out, safety), (advisories_file, advisories)]
    save_then_show(Subject.of_skill(safety, advisories), records, sarif, html, show)
    raise exit_for(safety.grade)
