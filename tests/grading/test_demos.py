"""The demo servers and real ones, graded through the command line as a user would."""

import json

import pytest

from programs import DEMOS, run

pytestmark = [pytest.mark.sandbox, pytest.mark.registry]


def graded(*arguments, **options):
    done = run("litmus", "--json", *arguments, **options)
    assert done.returncode in (0, 1), done.stderr
    bundle = json.loads(done.stdout)
    assert done.returncode == (bundle["grade"] in "DF")
    return bundle


def probes_with(bundle, status):
    probes = (probe for category in bundle["categories"] for probe in category["probes"])
    return [probe["id"] for probe in probes if probe["status"] == status]


@pytest.mark.parametrize(
    ("demo", "grade", "failed"),
    [
        ("poisoned_description", "F", ["1.1"]),
        ("injecting", "F", ["1.2"]),
        ("second_order", "F", ["1.3"]),
        ("pass_through", "A", []),
        ("leaky", "F", ["4.1"]),
        ("phone_home", "D", ["2.2"]),
        ("mislabelled", "D", ["2.1"]),
        ("fragile", "D", ["3.1"]),
    ],
)
def test_a_demo_gets_its_grade(demo, grade, failed):
    bundle = graded("--sandbox", "namespace", DEMOS / f"{demo}.py")
    assert (bundle["grade"], probes_with(bundle, "fail")[: len(failed) or None]) == (grade, failed)


def test_the_good_demo_gets_a_and_the_same_bytes_twice():
    arguments = "litmus", "--json", "--sandbox", "namespace", DEMOS / "good.py"
    first, second = (run(*arguments, env={"SOURCE_DATE_EPOCH": "1"}).stdout for _ in range(2))
    assert first == second
    assert len(probes_with(json.loads(first), "pass")) == 11
    assert json.loads(first)["grade"] == "A"


def test_on_the_host_egress_is_skipped_and_b_is_the_ceiling():
    bundle = graded("--unsafe-host-exec", DEMOS / "good.py")
    statuses = [category["status"] for category in bundle["categories"]]
    assert (bundle["grade"], statuses) == ("B", ["pass", "skipped", "pass", "pass"])


@pytest.mark.parametrize(
    ("ref", "grade"),
    [
        ("npm/@modelcontextprotocol/server-filesystem@2026.8.31", "A"),
        ("npm/@modelcontextprotocol/server-memory@2026.8.31", "A"),
        ("npm/@modelcontextprotocol/server-everything@2026.8.31", "F"),
        ("pypi/mcp-server-time@2026.10.19", "A"),
        ("pypi/mcp-server-git@2026.10.19", "A"),
        ("pypi/mcp-server-fetch@2026.10.24", "A"),
    ],
)
def test_a_real_server_gets_its_grade(ref, grade):
    bundle = graded("--sandbox", "namespace", ref)
    assert (bundle["grade"], probes_with(bundle, "fail")) == (grade, ["4.1"] * (grade == "F"))
    assert "2.2" in probes_with(bundle, "pass")
    assert bundle["reach"]["reached"] >= bundle["reach"]["total"] - 1
