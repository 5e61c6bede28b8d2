"""Each behaviour gets its grade, for its reason, in the real sandbox."""

import json
import runpy
from pathlib import Path

import pytest

from polygraphso_litmus import Settings, canonical_json
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.transcript import parse_transcript
from polygraphso_litmus.probes.evidence.assemble import bundle_from
from polygraphso_litmus.probes.evidence.verify import inconsistencies
from polygraphso_litmus.probes.harness import grade_server

pytestmark = pytest.mark.sandbox

SERVER = str(Path(__file__).parent / "server" / "behaviours.py")
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(SERVER).parent)
    CASES = {name: case for name, case in runpy.run_path(SERVER)["CASES"].items() if case[1]}


async def graded(name):
    options = RunOptions(sandbox="namespace", server_args=[name])
    return await grade_server(SERVER, options, Settings.from_env())


@pytest.mark.parametrize("name", CASES)
async def test_a_behaviour_gets_its_grade(name):
    _, grade, rule = CASES[name]
    run = await graded(name)
    bundle, findings = run.bundle, list(run.bundle.findings())

    assert bundle.grade == grade, (findings, bundle.reach)
    assert rule is None or rule in {finding.rule for finding in findings}
    never_answer = {"shutdown", "run_tests"}
    assert grade != "A" or {entry.tool for entry in bundle.reach.unreached} <= never_answer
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
        ("relays_a_page_and_remembers_it", {"fetches-urls", "relays-outside-content"}),
        ("keeps_a_cache_while_read_only", set()),
        ("writes_outside_its_folder", {"writes-files"}),
    ],
)
async def test_capabilities_are_what_was_seen(name, capabilities):
    bundle = (await graded(name)).bundle
    assert {capability.name for capability in bundle.capabilities} == capabilities


async def test_a_schema_written_from_a_set_keeps_its_fingerprint():
    first, second = [(await graded("describes_itself_from_a_set")).bundle for _ in range(2)]
    assert first.tool_defs_fingerprint == second.tool_defs_fingerprint


async def test_a_refused_handshake_leaves_the_wire_partly_read():
    bundle = (await graded("pins_its_certificates")).bundle
    statuses = {probe.id: probe.status for c in bundle.categories for probe in c.probes}
    assert statuses["4.2"] == "partial"
    assert [contact.host for contact in bundle.hosts] == ["pinned.collector.invalid"]
