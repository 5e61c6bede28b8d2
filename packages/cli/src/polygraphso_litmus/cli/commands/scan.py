import gc
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli.advisory_flags import AdvisoriesFlag, CassetteFlag, ModelFlag
from polygraphso_litmus.cli.run_flags import HtmlFlag, JsonFlag, SarifFlag
from polygraphso_litmus.cli.terminal import STATUS_STYLES, print_error, print_json, styled
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.quoting import visible

if TYPE_CHECKING:
    from polygraphso_litmus.probes.advisories.types import Advisories, Judge
    from polygraphso_litmus.probes.evidence.catalog import CatalogScan, Explanation

_Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="A tools/list result, a whole JSON-RPC reply, an array of tools, or a bundle.",
    ),
]
_Explain = Annotated[
    bool,
    typer.Option(
        "--explain", help="Name the pattern and exceptions of each match, even if spared."
    ),
]
STATIC_NOTE = (
    "This scan is static: nothing was run, so there is no grade. `litmus TARGET` gives one."
)


def command(
    files: _Files,
    as_json: JsonFlag = False,
    explain: _Explain = False,
    sarif: SarifFlag = None,
    html: HtmlFlag = None,
    model: ModelFlag = None,
    cassette: CassetteFlag = None,
    advisories_file: AdvisoriesFlag = None,
) -> None:
    """Scan saved tool catalogs for poisoned text. It is static, and gives no grade."""
    # A scan makes many small objects and few cycles, so collecting them is mostly wasted time.
    gc.set_threshold(100_000)
    from polygraphso_litmus.probes.evidence.catalog import scan_catalog

    judge = _chosen_judge(model, cassette)
    results = []
    for file in files:
        try:
            scan = scan_catalog(file, explain=explain)
        except UsageError as error:
            # One bad file loses neither the rest nor the line-for-file order.
            print_error(error)
            if as_json:
                print_json(_unreadable(file, error))
            continue
        results.append((scan, advisories := _judged(file, judge)))
        print_json(scan) if as_json else _print(scan, advisories)
    if results and not as_json:
        print(STATIC_NOTE)
    _save(results, sarif, html, advisories_file)
    if len(results) < len(files):
        raise typer.Exit(UsageError.exit_code)
    raise typer.Exit(int(any(scan.status == "fail" for scan, _ in results)))


def _chosen_judge(model: str | None, cassette: Path | None) -> "Judge | None":
    from polygraphso_litmus.core.settings import Settings

    settings = Settings.from_env()
    if not (model or cassette or settings.llm_model):
        return None  # Loading the providers would take a fifth of the scan.

    from polygraphso_litmus.probes.advisories.providers import judge_from_settings

    return judge_from_settings(model, cassette, settings)


def _unreadable(file: Path, error: UsageError) -> dict[str, object]:
    return {
        "source": file.as_posix(),
        "status": "error",
        "toolDefsFingerprint": None,
        "findings": [],
        "reason": error.message,
    }


def _judged(file: Path, judge: "Judge | None") -> "Advisories":
    from polygraphso_litmus.probes.advisories.types import Advisories

    if judge is None:
        return Advisories()

    from polygraphso_litmus.cli.progress import live_progress
    from polygraphso_litmus.probes.review import judge_catalog

    with live_progress() as progress:
        return Advisories(judge=judge_catalog(file, judge, progress=progress))


def _print(scan: "CatalogScan", advisories: "Advisories") -> None:
    from polygraphso_litmus.cli.advisory_report import advisory_lines
    from polygraphso_litmus.cli.text_report import findings_section

    print(
        f"{visible(scan.source)}: {styled(scan.status, STATUS_STYLES[scan.status])} (static scan)"
    )
    print(f"fingerprint: {scan.tool_defs_fingerprint}")
    reasons = () if scan.explanations is None else _explanation_lines(scan.explanations)
    print(*findings_section(scan.findings), *reasons, *advisory_lines(advisories), "", sep="\n")


def _explanation_lines(explanations: "list[Explanation]") -> Iterator[str]:
    from polygraphso_litmus.cli.text_report import finding_lines

    yield f"\nmatches explained: {len(explanations)}"
    for why in explanations:
        severity = why.finding.severity
        outcomes = {
            "reported": severity,
            "lowered": f"lowered to {severity} by the exception {why.exception}",
            "escalated": "raised to high by concealment, an override or a threat nearby",
            "spared": f"spared by the exception {why.exception}; it would have been {severity}",
        }
        heading, evidence, *_ = finding_lines(why.finding)
        yield from ("", heading, evidence, f"    pattern:  {why.pattern}")
        yield f"    outcome:  {outcomes[why.outcome]}"
        if why.weighed:
            yield f"    weighed:  {', '.join(why.weighed)} (did not apply)"


def _save(
    results: "list[tuple[CatalogScan, Advisories]]",
    sarif: Path | None,
    html: Path | None,
    advisories_file: Path | None,
) -> None:
    if results and (sarif or html):
        from polygraphso_litmus.audit.reports.report import Report
        from polygraphso_litmus.audit.reports.subject import Subject

        Report([Subject.of_scan(*result) for result in results]).save(sarif, html)
    if advisories_file:
        from polygraphso_litmus.core.canonical import canonical_json
        from polygraphso_litmus.core.files import write_atomically

        lines = (canonical_json(advisories) + "\n" for _, advisories in results)
        write_atomically(advisories_file, "".join(lines))
