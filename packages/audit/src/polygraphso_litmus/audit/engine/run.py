"""One run of the gate, from what the user named to a verdict on each target."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.agent.index import require_index
from polygraphso_litmus.audit.discovery.search import discover
from polygraphso_litmus.audit.engine.grading import Grader, Outcome
from polygraphso_litmus.audit.engine.policy import Policy
from polygraphso_litmus.audit.engine.targets import (
    AuditTarget,
    found_target,
    in_order,
    named_server,
    named_skills,
)
from polygraphso_litmus.audit.fleet.pools import default_jobs
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings

_DISCOVERY_WARNING = (
    "Discovery is on, so this project's configs choose what runs in the sandbox. "
    "For pull requests from strangers, name the targets and add --no-discover."
)


class AuditRun(Struct, frozen=True):
    policy: Policy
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
        everything = discover(self.policy.project, self.settings.environ, user=user)
        if not user and any(found.server for found in everything):
            self.warn(_DISCOVERY_WARNING)
        targets = []
        for found in everything:
            target = found_target(found, self.options, self.policy.project)
            if found.disabled:
                self.note(f"Left out, as {found.client} has it disabled: {target.display}")
            else:
                targets.append(target)
        return targets

    async def check(
        self, targets: Sequence[AuditTarget], jobs: int | None, *, lookup: bool
    ) -> list[Outcome]:
        # A wrong setting must stop the run. Raised for each target, it would only be a warning.
        self.options.chosen_sandbox(self.settings)
        if self.settings.index and lookup:
            require_index(self.settings.index)
        if not targets:
            self.warn("There is nothing to grade. Name targets with --server or --skill.")
        grader = Grader(
            replace(self.settings, bearer=None),  # A project's config must not get the token.
            jobs or default_jobs(),
            self.note,
            lookup=lookup,
            needs_live_run=self.policy.needs_live_run,
        )
        results = await grader.grade_all(in_order(targets))
        for reason in grader.left_out:
            self.warn(f"Left out of the index: {reason}")
        for warning in self.policy.waiver_warnings(results):
            self.warn(warning)
        return [self.policy.decide(result) for result in results]
