"""The dependency audit: known vulnerabilities in the packages that were staged."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, get_args

from msgspec.structs import replace

from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.advisories.detached import on_own_loop
from polygraphso_litmus.probes.advisories.types import (
    AdvisorySeverity,
    DependencyAdvisory,
    DependencyAudit,
)
from polygraphso_litmus.probes.staging.interface import Dependency

if TYPE_CHECKING:
    from polygraphso_litmus.probes.advisories.osv import OsvLookup

REQUEST_TIMEOUT = 8
TOTAL_TIMEOUT = 20


async def audit_dependencies(
    dependencies: Sequence[Dependency], settings: Settings
) -> DependencyAudit:
    """Ask OSV about each dependency. It never raises: a failure is the audit's `reason`."""
    wanted = sorted(set(dependencies))
    skipped = DependencyAudit(
        status="skipped",
        source="osv.dev",
        ecosystem=", ".join(sorted({it.ecosystem for it in wanted})) or None,
        queried_at=settings.timestamp(),
        dependency_count=len(wanted),
        vulnerable_count=0,
        advisories=[],
    )
    if not wanted:
        return replace(skipped, reason="No npm or PyPI packages were installed for this target.")
    try:
        return await on_own_loop(lambda: _audit(wanted, settings, skipped))
    except Exception as error:  # Not even a bug in this lane may cost the user their grade.
        return replace(skipped, reason=f"The lookup failed: {type(error).__name__}: {error}")


async def _audit(
    dependencies: list[Dependency], settings: Settings, skipped: DependencyAudit
) -> DependencyAudit:
    from polygraphso_litmus.probes.advisories.osv import OsvLookup
    from polygraphso_litmus.probes.advisories.osv_record import read_advisory
    from polygraphso_litmus.probes.wire.http import async_client

    lookup = OsvLookup(settings.osv_url, dependencies)
    try:
        async with async_client(settings, REQUEST_TIMEOUT) as client:
            await asyncio.wait_for(lookup.run(client), TOTAL_TIMEOUT)
    except TimeoutError:
        lookup.failure = lookup.failure or f"OSV did not finish within {TOTAL_TIMEOUT:g} s."

    advisories = []
    for dependency, ids in lookup.hits.items():
        records = {id: lookup.records.get(id, {}) for id in ids}
        advisories += _without_twins(
            read_advisory(id, record, dependency)
            for id, record in records.items()
            if not record.get("withdrawn")
        )
    # "Nothing found" means something only when every package was looked up.
    if lookup.unanswered and not advisories:
        return replace(skipped, reason=lookup.failure)
    return replace(
        skipped,
        status="ok",
        vulnerable_count=len({advisory.package for advisory in advisories}),
        advisories=sorted(advisories, key=_worst_first),
        reason=_gaps(lookup),
    )


def _without_twins(advisories: Iterable[DependencyAdvisory]) -> list[DependencyAdvisory]:
    """Databases list one flaw under several ids. The worst stays, with the others as aliases."""
    kept: dict[str, DependencyAdvisory] = {}
    known_as: dict[str, str] = {}
    for advisory in sorted(advisories, key=_worst_first):
        id = known_as.get(advisory.id) or next(
            (alias for alias in advisory.aliases if alias in kept), advisory.id
        )
        first = kept.get(id, advisory)
        names = {*first.aliases, advisory.id, *advisory.aliases} - {id}
        kept[id] = replace(
            first, aliases=sorted(names), fixed_in=first.fixed_in or advisory.fixed_in
        )
        known_as |= dict.fromkeys(names, id)
    return list(kept.values())


def _worst_first(advisory: DependencyAdvisory) -> tuple[int, float, str, str, str]:
    rank = get_args(AdvisorySeverity).index(advisory.severity)
    return rank, -(advisory.cvss or 0), advisory.package, advisory.version, advisory.id


def _gaps(lookup: "OsvLookup") -> str | None:
    gaps = []
    if lookup.unanswered:
        gaps.append(f"{len(lookup.unanswered)} of the packages could not be looked up in full.")
    if unread := lookup.ids() - lookup.records.keys():
        gaps.append(f"{len(unread)} of the advisories came without details.")
    return f"{' '.join(gaps)} {lookup.failure}" if gaps else None
