"""Applying the set-up rules to graded targets. Each finding joins those of its target."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.reports.subject import worst_first
from polygraphso_litmus.audit.repository import Paths
from polygraphso_litmus.audit.rules import combinations, declared
from polygraphso_litmus.audit.rules.combinations import Combination, InUse
from polygraphso_litmus.audit.rules.declared import SetupFinding
from polygraphso_litmus.audit.rules.entries import entry_findings
from polygraphso_litmus.audit.rules.settings import as_setup_findings, scan_commands
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.refs import is_exactly_pinned
from polygraphso_litmus.core.skill_bundle import SkillBundle
from polygraphso_litmus.probes.plugins.hooks import Hook, Purpose

FindingsByTarget = Mapping[int, Sequence[SetupFinding]]  # By the position of the outcome.


def with_findings(outcomes: Sequence[Outcome], *found: FindingsByTarget) -> list[Outcome]:
    joined = []
    for index, outcome in enumerate(outcomes):
        added = dict.fromkeys(one for by_target in found for one in by_target.get(index, ()))
        findings = worst_first([*outcome.subject.findings, *added])
        joined.append(replace(outcome, subject=replace(outcome.subject, findings=findings)))
    return joined


def as_written(outcomes: Sequence[Outcome], paths: Paths) -> FindingsByTarget:
    return {
        index: [*_of_entries(outcome, paths), *_of_outside_plugin(outcome, paths)]
        for index, outcome in enumerate(outcomes)
    }


def used_together(
    outcomes: Sequence[Outcome], paths: Paths
) -> tuple[FindingsByTarget, list[Combination]]:
    positions: dict[int, int] = {}
    servers = []
    for index, outcome in enumerate(outcomes):
        if isinstance(bundle := outcome.subject.evidence, Bundle):
            for entry in outcome.target.entries:
                positions[id(entry)] = index
                servers.append(InUse(entry, paths.shown(entry.path), bundle, outcome.instructions))

    by_target: dict[int, list[SetupFinding]] = {}
    chains = []
    for client, session in combinations.sessions(servers):
        placed = list(combinations.conflict_findings(session))
        if (chain := combinations.chain_in(client, session)) and chain not in chains:
            chains.append(chain)
            placed += combinations.chain_findings(chain, session)
        for server, finding in placed:
            by_target.setdefault(positions[id(server.entry)], []).append(finding)
    return by_target, chains


def _of_entries(outcome: Outcome, paths: Paths) -> Iterator[SetupFinding]:
    evidence = outcome.subject.evidence
    version = evidence.resolved_version if isinstance(evidence, Bundle) else None
    for entry in outcome.target.entries:
        if entry.written:
            file = paths.shown(entry.path)
            yield from entry_findings(entry, file, version)
            if entry.written.script:
                launch = Hook(entry.line or 1, entry.written.script, Purpose.SERVER)
                scan = scan_commands([launch], file, {})
                yield from as_setup_findings(scan, f"Delete the entry `{entry.name}`.")


def _of_outside_plugin(outcome: Outcome, paths: Paths) -> Iterator[SetupFinding]:
    plugin, evidence = outcome.target.plugin, outcome.subject.evidence
    if plugin and plugin.source and not is_exactly_pinned(plugin.source):
        commit = evidence.resolved_ref if isinstance(evidence, SkillBundle) else None
        problem = f"`{plugin.name}` has no fixed commit of {plugin.source}"
        fix = f'Add "sha": "{commit or "COMMIT"}" to its source.'
        for listing in plugin.listings:
            yield declared.UNPINNED.finding(problem, fix, paths.shown(listing.path), listing.line)
