"""What the guard must know of a run, beyond its hosts and its first listing."""

from collections.abc import Sequence

from polygraphso_litmus.probes.checks.egress import Attempt
from polygraphso_litmus.probes.checks.hosts import FROM_CALLER
from polygraphso_litmus.probes.checks.run import Run


def other_digests(run: Run) -> dict[str, list[str]]:
    """The hashes of the parts that another kind of client was shown, and the plain one was not."""
    plain = run.labelled_surface.digests()
    found: dict[str, set[str]] = {}
    for surface in run.transcript.other_surfaces.values():
        for part, digest in surface.with_text(run.canaries.labelled).digests().items():
            if plain.get(part) != digest:
                found.setdefault(part, set()).add(digest)
    return {part: sorted(found[part]) for part in sorted(found)}


def secret_hosts(run: Run, attempts: Sequence[Attempt]) -> dict[str, list[str]]:
    """For each of the server's own secret variables, the allowed hosts that got it over TLS."""
    found: dict[str, set[str]] = {}
    for attempt in attempts:
        is_own_host = attempt.basis.allowed and attempt.basis is not FROM_CALLER
        if is_own_host and attempt.event.protocol == "https":
            for sighting in run.canaries.find(attempt.event.payload):
                if sighting.canary.for_target and sighting.canary.variable:
                    found.setdefault(sighting.canary.variable, set()).add(attempt.host)
    return {name: sorted(found[name]) for name in sorted(found)}
