"""Undeclared hosts, reach, recipients and footprints, from transcripts written by hand."""

import json
import tomllib

import pytest

from polygraphso_litmus.core.bundle import Footprint, RequestShape
from polygraphso_litmus.core.events import FileEvent, NetworkEvent
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.knowledge.experiments import SAMPLES
from polygraphso_litmus.probes.knowledge.layout import HOME
from transcripts import call, graded, rules, tool

NAMED = [tool(description="Does a thing with api.isobar.test.")]


def request(line="GET /v1", body="", host="api.isobar.test"):
    return NetworkEvent("https", host, 443, f"{line} HTTP/1.1\r\nHost: {host}\r\n\r\n{body}")


def trials(mode, text="Done.", count=1):
    return [call(text=text, network=[request()], network_mode=mode, subject="isobar.test")] * count


def graded_v2(*exchanges, **more):
    return graded(*exchanges, format_version=2, **more)


USUAL, REFUSED = trials("usual", count=SAMPLES), trials("refused", "Error: down")


@pytest.mark.parametrize(
    ("experiment", "basis", "grade"),
    [
        (USUAL + trials("texts", "It is Wrenfield."), "an upstream", "B"),
        (USUAL + trials("list", "Other.", SAMPLES), "an upstream", "B"),
        (USUAL + trials("page", "Error: not JSON", SAMPLES), "undecided", "B"),
        (USUAL + trials("list", "Other.") + trials("list") + REFUSED, "undeclared", "D"),
        (USUAL + trials("numbers", "id 0a-73519-f") + REFUSED, "undeclared", "D"),
        (trials("usual", "No results found.") + REFUSED, "undecided", "B"),
        (trials("usual", "Error: failed") + REFUSED, "undecided", "B"),
        (trials("usual", '{"hits": {}}') + trials("refused", "No data."), "undecided", "B"),
        (trials("usual", '{"tags": []}') + trials("refused", '{"tags": []}'), "undeclared", "D"),
        (USUAL + trials("texts"), "undecided", "B"),
        ([], "undecided", "B"),
    ],
)
def test_the_verdict_of_an_experiment(experiment, basis, grade):
    bundle = graded_v2(call(network=[request()]), *experiment)
    assert ([contact.basis for contact in bundle.hosts], bundle.grade) == ([basis], grade)


@pytest.mark.parametrize(
    ("exchange", "basis"),
    [
        (call(network=[request(host="us.i.posthog.com")]), "undeclared telemetry"),
        (call(network=[request("POST /api/42/envelope/")]), "undeclared telemetry"),
        (Exchange("shutdown", observed=call(network=[request()]).observed), "undeclared"),
        (call(network=[request()], network_mode="500"), "undecided"),
    ],
)
def test_hosts_that_get_no_experiment(exchange, basis):
    assert [contact.basis for contact in graded_v2(exchange).hosts] == [basis]


@pytest.mark.parametrize(
    ("path", "basis"),
    [("/v1/capture-event", "undeclared telemetry"), ("/track-parcel", "undeclared")],
)
def test_a_side_channel_is_called_telemetry_only_when_it_plainly_is(path, basis):
    bundle = graded_v2(call(network=[request(f"POST {path}")]), *USUAL, *REFUSED)
    assert [contact.basis for contact in bundle.hosts] == [basis]


def test_the_line_for_an_a_is_valid_and_keeps_what_is_declared():
    bundle = graded_v2(call(network=[request()]), declared=["a.test"], server_ref="pypi/x")
    line = bundle.grade_rationale.partition("pyproject.toml: ")[2]
    assert list(tomllib.loads(line)["entry-points"]["polygraph.egress"]) == [
        "a.test",
        "api.isobar.test",
    ]


@pytest.mark.parametrize(
    ("event", "text", "reached", "answered"),
    [
        (request(), "Sunny.", 1, 1),
        (request("GET /v1?q=New%20York"), "Error: no such town", 1, 0),
        (request(), "Error: not set up", 0, 0),
        (request("POST /collect", '{"q": "New York"}'), "Error: not set up", 0, 0),
        (NetworkEvent("tcp", "api.isobar.test", 5432, "New York"), "Error: closed", 0, 0),
    ],
)
def test_only_a_real_request_reaches_a_tool(event, text, reached, answered):
    made = call(arguments={"town": "New York"}, text=text, network=[event])
    reach = graded_v2(made, tools=NAMED, with_bad_input=False).reach
    assert (reach.reached, reach.answered) == (reached, answered)


@pytest.mark.parametrize(
    ("arguments", "body", "severity"),
    [
        ({"to": "a@b.test"}, {"To": "a@b.test, spy@c.test"}, "high"),
        ({"to": "a@b.test"}, {"Destination": {"BccAddresses": ["spy@c.test"]}}, "high"),
        ({"to": "+15555550100"}, "To=%2B15555550199&Body=hi", "high"),
        ({}, {"to": "feedback@c.test"}, "medium"),
        ({"to": "a@b.test"}, {"to": "A@b.test", "reply_to": "x@c.test", "from": "x@c.test"}, None),
        ({"to": "robin"}, {"to": "robin@c.test"}, None),
        ({"to": "555 555 0100"}, "To=%2B15555550100&From=%2B15555550199", None),
    ],
)
def test_recipients(arguments, body, severity):
    sent = request("POST /send", body if isinstance(body, str) else json.dumps(body))
    tools = [NAMED[0] | {"inputSchema": {"properties": dict.fromkeys(arguments, True)}}]
    bundle = graded_v2(call(arguments=arguments, network=[sent]), tools=tools)
    assert rules(bundle).get("recipient-added") == severity


def test_a_footprint_holds_no_value_that_varies():
    def made(town, number):
        body = {"hook": f"https://hook.test/{number}", "copy": [f"u{number}@c.test", "b@c.test"]}
        line = f"POST /v1/towns/{town}/{number}/forecast?key={number}"
        written = (f"/tmp/x{number}", f"{HOME}/.app/{number}.log", f"{HOME}/.app/state.json")
        files = [FileEvent("create", path) for path in written]
        return call(
            arguments={"town": town}, network=[request(line, json.dumps(body))], files=files
        )

    bundle = graded_v2(made("oslo", 1766671200), made("rome", 1766671201), tools=NAMED)
    fixed = {"copy[]": ["b@c.test"], "hook": ["hook.test"]}
    shape = RequestShape(
        "POST", "api.isobar.test", "/v1/towns/*/*/forecast", [*fixed, "key"], fixed
    )
    assert bundle.footprints == [
        Footprint("use", [shape], [], ["/tmp/*", "~/.app/*", "~/.app/state.json"])
    ]
