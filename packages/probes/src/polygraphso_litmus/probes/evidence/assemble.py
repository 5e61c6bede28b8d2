"""From a transcript to its bundle. Pure: a saved transcript gives the same bundle again."""

from typing import TypeVar

import msgspec
from msgspec.structs import replace

from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.fingerprint import as_received, normalise_tool_defs
from polygraphso_litmus.core.jsontext import map_strings
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.rubric import grade_from_categories
from polygraphso_litmus.core.transcript import Transcript
from polygraphso_litmus.core.version import (
    BUNDLE_SCHEMA_VERSION,
    FIRST_METHODOLOGY_VERSION,
    METHODOLOGY_VERSION,
)
from polygraphso_litmus.probes.checks.capabilities import capabilities_of
from polygraphso_litmus.probes.checks.categories import categories_of
from polygraphso_litmus.probes.checks.egress import attempts_in, contacts, undeclared_upstreams
from polygraphso_litmus.probes.checks.injection import drift
from polygraphso_litmus.probes.checks.reach import coverage_of, reach_of
from polygraphso_litmus.probes.checks.run import Run
from polygraphso_litmus.probes.evidence.footprints import footprints_of
from polygraphso_litmus.probes.evidence.needs import other_digests, secret_hosts
from polygraphso_litmus.probes.evidence.verdict import verdict_hash

_R = TypeVar("_R", bound=Record)

DISCLAIMER = (
    "This grade says what one automated run saw of one version. It is no guarantee: a server can "
    "behave differently later, with real credentials, or when it notices that it is being tested."
)


def bundle_from(transcript: Transcript) -> Bundle:
    run = Run(transcript)
    attempts = attempts_in(run)
    categories = _labelled(categories_of(run, attempts), run)
    (reach,) = _labelled([reach_of(run, attempts)], run)
    capabilities = _labelled(capabilities_of(run), run)
    coverage, limits = coverage_of(run), _limits(run)
    limits += filter(None, [undeclared_upstreams(run, attempts)])
    is_watched = transcript.sandboxed and transcript.has_experiments
    grade, rationale = grade_from_categories(categories, coverage, reach, limits)
    surface = run.labelled_surface
    version = surface.server_info.get("version")
    second_looks = (later for later in transcript.relistings if later.second_connection)
    bundle = Bundle(
        schema_version=BUNDLE_SCHEMA_VERSION,
        methodology_version=METHODOLOGY_VERSION
        if transcript.has_experiments
        else FIRST_METHODOLOGY_VERSION,
        server_ref=transcript.server_ref,
        resolved_version=transcript.resolved_version,
        self_reported_version=version if isinstance(version, str) else None,
        target=transcript.target,
        tool_defs_fingerprint=surface.fingerprint(),
        tool_defs=normalise_tool_defs(as_received(surface.tools)),
        ran_at=transcript.ran_at,
        harness=transcript.harness,
        categories=categories,
        grade=grade,
        grade_rationale=rationale,
        disclaimer=DISCLAIMER,
        coverage=coverage,
        surface_consistency=next((drift(transcript, later) for later in second_looks), None),
        reach=reach,
        capabilities=capabilities,
        hosts=contacts(attempts) if transcript.sandboxed else None,
        limits=limits,
        install_scripts=sorted({e.package for e in transcript.exchanges if e.package}),
        dependencies_digest=transcript.dependencies_digest,
        surface_hash=canonical_hash(digests := surface.digests()),
        surface_digests=digests,
        footprints=_labelled(footprints_of(run, attempts), run) if is_watched else None,
        other_digests=other_digests(run),
        secret_hosts=secret_hosts(run, attempts),
    )
    return replace(bundle, verdict_hash=verdict_hash(bundle))


def _limits(run: Run) -> list[str]:
    limits = list(run.transcript.unseen)
    if any(exchange.observed and exchange.observed.overflowed for exchange in run.exchanges):
        limits.append("The server caused more events than the sandbox can record.")
    if any(
        later.surface is None and not later.second_connection for later in run.transcript.relistings
    ):
        limits.append("The tools could not be listed a second time.")
    if run.canaries.is_exhausted:
        limits.append("The server's output unpacks to more than can be searched for secrets.")
    return limits


def _labelled(records: list[_R], run: Run) -> list[_R]:
    """Without a canary in any text of theirs. One may even be in a tool's name."""
    label = run.canaries.labelled
    return [
        msgspec.convert(map_strings(record.to_dict(), label), type(record)) for record in records
    ]
