import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraphso_litmus.probes.staging.missing import advice_for_missing_import


@pytest.mark.parametrize(
    ("output", "ending"),
    [
        ("ModuleNotFoundError: No module named 'yaml'", "--with pyyaml."),
        ("No module named 'uvloop'; going on\nNo module named 'httpx'", "--with httpx."),
        ("No module named 'mcp.server.fastmcp'", "--with 'mcp<2'."),
        ("No module named 'utils'", "--with REQUIREMENT."),
        ("No module named 'google.cloud'", "--with REQUIREMENT."),
        ("Error: Cannot find module '@acme/sdk/server/stdio.js'", "--with @acme/sdk."),
        ("Cannot find package 'zod' imported from /srv/app/a.js", "--with zod."),
        ("Cannot find module '/srv/node_modules/zod/v4.js'", "Pin another with --with."),
        ("Cannot find module '/srv/node_modules/zod/v4'", "Tell its author."),
        ("Cannot find module './dist/tools.js'", "with --entry."),
        ("Cannot find package '@/tools'", "with --entry."),
    ],
)
def test_only_a_name_that_is_known_to_be_right_is_offered(output, ending):
    assert advice_for_missing_import(output).endswith(ending)


def test_other_failures_get_no_advice():
    assert advice_for_missing_import("Error: API_KEY is not set") is None


@given(st.sampled_from(["No module named 'a", "Cannot find module 'a"]), st.text())
def test_the_servers_own_text_cannot_ride_along(opening, name):
    advice = advice_for_missing_import(f"{opening}{name}'") or ""
    assert advice.isascii()
    assert advice.isprintable()
    assert not set(advice) & set("$`;|&")
