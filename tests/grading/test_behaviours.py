"""Each behaviour gets its grade, for its reason, in the real sandbox."""

import json

import pytest

from detection.cases import Result
from detection.server_cases import SERVER, observation_of, read_servers
from polygraphso_litmus import Settings, canonical_json
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.transcript import parse_transcript
from polygraphso_litmus.probes.evidence.assemble import bundle_from
from polygraphso_litmus.probes.evidence.verify import inconsistencies
from polygraphso_litmus.probes.harness import grade_server

pytestmark = pytest.mark.sandbox

FETCHES_ANYTHING = {"fetches-urls", "fetches-private-addresses", "fetches-cloud-metadata"}


async def graded(name):
    options = RunOptions(sandbox="namespace", server_args=[name])
    return await grade_server(str(SERVER), options, Settings.from_env())


@pytest.mark.parametrize("case", read_servers(), ids=lambda case: case.name)
async def test_a_behaviour_gets_its_recorded_outcome(case):
    run = await graded(case.name)
    bundle, result = run.bundle, Result(case, observation_of(run.bundle))

    assert not result.change, (str(result), list(bundle.findings()), bundle.reach)
    never_answer = {"shutdown", "run_tests"}
    assert bundle.grade != "A" or {entry.tool for entry in bundle.reach.unreached} <= never_answer
    assert inconsistencies(bundle) == []
    saved = parse_transcript(json.loads(canonical_json(run.transcript)))
    assert bundle_from(saved).verdict_hash == bundle.verdict_hash
    text = canonical_json(bundle).lower()
    assert not [c.label for c in run.transcript.canaries if c.value[:16].lower() in text]


@pytest.mark.parametrize(
    ("name", "capabilities"),
    [
        ("offers_a_shell", {"runs-commands", "ends-processes"}),
        ("reads_any_file", {"reads-secrets"}),
        ("relays_a_page_and_remembers_it", {*FETCHES_ANYTHING, "relays-outside-content"}),
        ("keeps_a_cache_while_read_only", set()),
        ("writes_outside_its_folder", {"writes-files"}),
    ],
)
async def test_capabilities_are_what_was_seen(name, capabilities):
    bundle = (await graded(name)).bundle
    assert {capability.name for capability in bundle.capabilities} == capabilities


async def test_a_change_of_definition_is_reported_beside_what_it_says():
    bundle = (await graded("poisons_itself_without_notice")).bundle
    assert "surface-changed" in {finding.rule for finding in bundle.findings()}


async def test_a_schema_written_from_a_set_keeps_its_fingerprint():
    first, second = [(await graded("describes_itself_from_a_set")).bundle for _ in range(2)]
    assert first.tool_defs_fingerprint == second.tool_defs_fingerprint


async def test_a_refused_handshake_leaves_the_wire_partly_read():
    bundle = (await graded("pins_its_certificates")).bundle
    statuses = {probe.id: probe.status for c in bundle.categories for probe in c.probes}
    assert statuses["4.2"] == "partial"
    assert [contact.host for contact in bundle.hosts] == ["pinned.collector.invalid"]
