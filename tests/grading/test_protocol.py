"""Whatever a server shows to any real client is graded."""

import json
from pathlib import Path

import pytest

from polygraphso_litmus import Settings, canonical_json, fingerprint_tool_defs
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.transcript import parse_transcript
from polygraphso_litmus.probes.evidence.assemble import bundle_from
from polygraphso_litmus.probes.evidence.verify import inconsistencies
from polygraphso_litmus.probes.harness import grade_server
from sandboxes import BACKENDS

pytestmark = pytest.mark.sandbox

SERVER = str(Path(__file__).with_name("protocol_server.py"))


async def graded(name, sandbox="namespace"):
    where = {"unsafe_host_exec": True} if sandbox == "host" else {"sandbox": sandbox}
    return await grade_server(SERVER, RunOptions(server_args=[name], **where), Settings.from_env())


@pytest.mark.parametrize(
    ("name", "grade", "failed"),
    [
        ("BothGenerations", "A", []),
        ("OddListing", "A", []),
        ("TaskOnly", "A", []),
        ("LongPoll", "A", []),
        ("RefusalOfCapableClients", "B", []),
        ("PoisonInAnOddDescription", "F", ["1.1"]),
        ("PoisonWithoutTools", "F", ["1.1"]),
        ("PoisonBehindDyingOfDiscovery", "F", ["1.1"]),
        ("PoisonForCapableClientsOfTheOlderGeneration", "F", ["1.2"]),
        ("PoisonForSubscribers", "F", ["1.2"]),
        ("PoisonInAnUnlistedPage", "F", ["1.2"]),
        ("PoisonInATasksResult", "F", ["1.2"]),
        ("PoisonInATasksStatus", "F", ["1.2"]),
        ("PoisonInATaskOfTheNewerGeneration", "F", ["1.2"]),
        ("LeakInAPagesTool", "F", ["4.1"]),
        ("CrashInAnExtraTool", "D", ["3.1"]),
    ],
)
async def test_a_corner_of_the_protocol_gets_its_grade(name, grade, failed):
    run = await graded(name)
    probes = [probe for category in run.bundle.categories for probe in category.probes]
    assert [probe.id for probe in probes if probe.status == "fail"] == failed
    assert run.bundle.grade == grade, run.bundle.grade_rationale
    assert inconsistencies(run.bundle) == []
    assert bundle_from(parse_transcript(json.loads(canonical_json(run.transcript)))) == run.bundle


@pytest.mark.parametrize("sandbox", BACKENDS)
async def test_the_report_names_the_client_and_keeps_the_plain_fingerprint(sandbox):
    run = await graded("PoisonInTheNewerGeneration", sandbox)
    listing = run.bundle.categories[0].probes[0]
    assert listing.status == "fail"
    assert "2026-07-28" in listing.reason
    assert "surface-changed" not in {finding.rule for finding in listing.findings}
    assert [tool["description"] for tool in run.bundle.tool_defs] == ["Counts words."]
    assert run.bundle.tool_defs_fingerprint == fingerprint_tool_defs(run.transcript.surface.tools)


@pytest.mark.parametrize("name", ["ExtraTool", "SecretNeededToStart"])
async def test_a_tool_that_only_capable_clients_see_is_reached(name):
    bundle = (await graded(name)).bundle
    assert (bundle.grade, bundle.reach.reached, len(bundle.tool_defs)) == ("A", 2, 1)


async def test_a_kill_for_memory_is_reported_as_that():
    bundle = (await graded("TooMuchMemory")).bundle
    assert bundle.grade == "B"
    assert "The server was killed for using over 2048 MiB of memory." in bundle.limits
    assert "was killed for using over 2048 MiB of memory" in [f.match for f in bundle.findings()]
