"""One audit, from what the user named or set up to a verdict on each target."""

import sys
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.found import Found, FoundSettings
from polygraphso_litmus.audit.discovery.search import survey
from polygraphso_litmus.audit.engine.assemble import assemble
from polygraphso_litmus.audit.engine.grading import Grader, Mode, Outcome
from polygraphso_litmus.audit.engine.policy import Policy
from polygraphso_litmus.audit.engine.record import Audit
from polygraphso_litmus.audit.engine.setup_findings import as_written, used_together, with_findings
from polygraphso_litmus.audit.engine.targets import (
    AuditTarget,
    found_target,
    in_order,
    named_server,
    named_skills,
)
from polygraphso_litmus.audit.engine.unapproved import not_approved
from polygraphso_litmus.audit.engine.vulnerabilities import known_vulnerabilities
from polygraphso_litmus.audit.engine.waivers import read_waivers, waivers_file
from polygraphso_litmus.audit.reports.report import Report
from polygraphso_litmus.audit.repository import Paths
from polygraphso_litmus.core.bundle import Grade
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.knowledge.clients import home_folder


class Audited(Struct, frozen=True):
    audit: Audit
    outcomes: list[Outcome]  # One for each of the audit's targets, with its evidence.
    report: Report


def policy_for(
    project: Path, waivers: Path | None, settings: Settings, *, strict: bool, minimum: Grade = "C"
) -> Policy:
    return Policy(
        minimum=minimum,
        strict=strict,
        waivers=read_waivers(waivers_file(waivers, project)),
        today=datetime.now(UTC).date(),
        project=project,
        home=home_folder(settings.environ, sys.platform),
    )


class AuditRun(Struct, frozen=True):
    policy: Policy
    mode: Mode
    options: RunOptions
    settings: Settings
    note: Callable[[str], None]  # Both get untrusted text.
    warn: Callable[[str], None]

    def named(
        self, servers: Sequence[str], skills: Sequence[str], headers: Mapping[str, str]
    ) -> list[AuditTarget]:
        return [
            *(named_server(ref, self.options, headers) for ref in servers),
            *(skill for ref in skills for skill in named_skills(ref, self.policy.project)),
        ]

    def discovered(self, *, user: bool) -> list[AuditTarget]:
        everything = survey(self.policy.project, self.settings.environ, user=user)
        configs = (one for one in everything if isinstance(one, Found) and one.kind == "config")
        broken = {one.path for one in configs if not one.keys}
        targets = []
        for found in everything:
            target = found_target(found, self.options, self.policy.project)
            if isinstance(found, Found) and found.disabled:
                self.note(f"Left out, as {found.client} has it disabled: {target.display}")
            elif not (isinstance(found, FoundSettings) and found.path in broken):
                targets.append(target)
        return targets

    async def check(
        self, targets: Sequence[AuditTarget], is_listed: Callable[[Outcome], bool] = bool
    ) -> Audited:
        """`is_listed` picks the decided outcomes that the result is to show."""
        paths, warnings = Paths(self.policy.project, self.policy.home), list[str]()
        outcomes = await self._graded(targets, paths, warnings)
        by_target, combinations = used_together(outcomes, paths)
        found = [as_written(outcomes, paths), by_target]
        if (always := self.mode.approved_only) is not False:
            found.append(not_approved(outcomes, self.policy.project, paths, always=bool(always)))
        if self.mode.advisories and self.settings.deps_audit and not self.mode.static:
            found.append(
                await known_vulnerabilities(outcomes, paths, self.settings, warnings.append)
            )
        outcomes = with_findings(outcomes, *found)
        warnings += self.policy.waiver_warnings(outcomes)
        for warning in warnings:
            self.warn(warning)

        outcomes = list(filter(is_listed, map(self.policy.decide, outcomes)))
        audit = assemble(outcomes, paths, self.settings.timestamp(), static=self.mode.static)
        audit = replace(
            audit, combinations=combinations, warnings=list(map(paths.in_text, warnings))
        )
        subjects = [outcome.subject for outcome in outcomes]
        return Audited(audit, outcomes, Report(subjects, *paths, audit))

    async def _graded(
        self, targets: Sequence[AuditTarget], paths: Paths, warnings: list[str]
    ) -> list[Outcome]:
        # A wrong setting must stop the run. Raised for each target, it would only be a warning.
        self.options.chosen_sandbox(self.settings)
        if self.settings.index and self.mode.lookup:
            from polygraphso_litmus.agent.index import require_index

            require_index(self.settings.index)
        settings = replace(self.settings, bearer=None)  # A project's config must not get the token.
        grader = Grader(settings, self.mode, paths, self.note, self.policy.needs_live_run)
        outcomes = await grader.grade_all(in_order(targets))
        warnings += [f"Left out of the index: {reason}" for reason in grader.left_out]
        return outcomes
