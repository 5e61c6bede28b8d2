"""Asking OSV about the packages that entries name. What it says is advice, and never high."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from polygraphso_litmus.audit.discovery.found import Found, Mention
from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.engine.setup_findings import FindingsByTarget
from polygraphso_litmus.audit.repository import Paths
from polygraphso_litmus.audit.rules.declared import VULNERABLE, SetupFinding
from polygraphso_litmus.audit.rules.entries import with_version
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.refs import parse_server_ref
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.staging.interface import Dependency
from polygraphso_litmus.probes.staging.versions import version_numbers

if TYPE_CHECKING:
    from polygraphso_litmus.probes.advisories.types import DependencyAdvisory

_EXACT_VERSION = re.compile(r"\d+\.\d+(?:\.\d.*)?")


async def known_vulnerabilities(
    outcomes: Sequence[Outcome], paths: Paths, settings: Settings, warn: Callable[[str], None]
) -> FindingsByTarget:
    used = [(n, *use) for n, outcome in enumerate(outcomes) for use in _packages_of(outcome)]
    if not used:
        return {}

    from polygraphso_litmus.probes.advisories.audit import audit_dependencies

    answer = await audit_dependencies([dependency for *_, dependency in used], settings)
    if answer.reason:
        warn(f"Known vulnerabilities were not all looked up. {answer.reason}")
    by_target: dict[int, list[SetupFinding]] = {}
    for index, entry, package, dependency in used:
        wanted = (dependency.name, dependency.version)
        if advisories := [it for it in answer.advisories if (it.package, it.version) == wanted]:
            finding = _finding(package, advisories, paths.shown(entry.path))
            by_target.setdefault(index, []).append(finding)
    return by_target


def _packages_of(outcome: Outcome) -> Iterator[tuple[Found, Mention, Dependency]]:
    """Each at its pin, or else at the version that was graded."""
    bundle = outcome.subject.evidence
    graded = {outcome.target.ref: bundle.resolved_version} if isinstance(bundle, Bundle) else {}
    for entry in outcome.target.entries:
        for package in entry.written.packages if entry.written else ():
            if not package.meaning.startswith(("npm/", "pypi/")):
                continue
            ref = parse_server_ref(package.meaning)
            version = graded.get(package.meaning) or ref.version
            if version and _EXACT_VERSION.fullmatch(version):
                yield (
                    entry,
                    package,
                    Dependency("npm" if ref.registry == "npm" else "PyPI", ref.package, version),
                )


def _finding(package: Mention, advisories: "list[DependencyAdvisory]", file: str) -> SetupFinding:
    """`advisories` are worst first."""
    worst, more = advisories[0], len(advisories) - 1
    problem = f"{worst.package} {worst.version} has {worst.id} ({worst.severity}): {worst.summary}"
    fixed = max(filter(None, (it.fixed_in for it in advisories)), key=version_numbers, default=None)
    return VULNERABLE.finding(
        f"{problem.removesuffix('.')}, and {more} more" if more else problem,
        f"Change it to {with_version(package, fixed)}." if fixed else "No release fixes it yet.",
        file,
        package.line,
        "low" if worst.severity == "low" else "medium",
        place=worst.package,
    )
