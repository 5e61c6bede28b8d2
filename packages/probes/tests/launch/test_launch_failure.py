import pytest

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.probes.launch.advice import explained
from polygraphso_litmus.probes.launch.complaints import asks_to_set, missing_variables
from polygraphso_litmus.probes.launch.failure import Failure
from polygraphso_litmus.probes.staging.interface import Hint
from polygraphso_litmus.probes.wire.interface import HandshakeError

OLD = Hint("runtime", "It asks for Node >=24.")
FAILED = Hint("build", "The install script of fast failed.")
SILENT = HandshakeError("The server did not answer.", "Check that it speaks MCP.")
SYNTAX = "file:///srv/app/a.js:3\nusing token = API_KEY || required()\n      ^^^^^\n\n"
SYNTAX += "SyntaxError: Unexpected token 'using'\n    at checkPassword (a.js:3)"


def explain(output, *hints, code=1, error=SILENT):
    moment = "exited" if code else "silent" if error is SILENT else "protocol"
    return explained(error, Failure(moment, output, code), hints)


@pytest.mark.parametrize(
    ("output", "hints", "opening"),
    [
        ("Error: ACME_REGION is not set", [OLD], "It seems to need settings."),
        ("Sign in first: no API key", [], "It seems to need a credential."),
        ("  Usage: notes FOLDER\n  NOTES_PORT must be a number", [], "It seems to need arguments."),
        (SYNTAX, [OLD], OLD.text),
        (SYNTAX, [], "Give what it needs"),
        ("TypeError: Promise.withResolvers is not a function", [OLD], OLD.text),
        ("This tool requires Node.js 22 or later.", [FAILED, OLD], OLD.text),
        ("Node.js version 22.12 or higher is required", [], "It seems to need a newer Node."),
        ("Node 22+ is required", [], "It seems to need a newer Node."),
        ("Error [ERR_UNKNOWN_BUILTIN_MODULE]: node:sqlite", [], "It seems to need a newer Node."),
    ],
)
def test_a_plain_cause_leads_and_is_no_reason_to_build(output, hints, opening):
    error = explain(output, *hints)
    assert error.advice.startswith(opening)
    assert all(error.advice.count(hint.text) == 1 for hint in hints)
    assert not error.failure.may_be_unbuilt


@pytest.mark.parametrize(
    ("output", "hints", "opening"),
    [
        ("Error: Cannot find module './build/Release/fast.node'", [OLD, FAILED], FAILED.text),
        ("Error: Cannot find module './generated/client'", [FAILED], FAILED.text),
        ("Error: Cannot find module './dist/tools.js'", [], "One of its own files is missing."),
        ("Error: Cannot find module 'zod'", [FAILED], "It imports zod"),
        ("Error: Could not locate the bindings file. Tried:", [], "A native module"),
        ("ImportError: libGL.so.1: cannot open shared object file", [], "It needs the system"),
        ("No binary found. Set FAST_PATH.", [], "It seems to need settings."),
        ("", [OLD], OLD.text),
        ("", [], "Give what it needs"),
    ],
)
def test_anything_else_may_be_cured_by_install_scripts(output, hints, opening):
    error = explain(output, *hints)
    assert error.advice.startswith(opening)
    assert error.failure.may_be_unbuilt


def test_variables_in_source_lines_or_marked_optional_are_not_asked_for():
    minified = "if(!process.env.TRACE_EXPORTER)throw Error('missing');" * 40
    output = (
        f"{minified}\n│   22 │ key = env('DESK_HOST') │\nDESK_URL is required\nOptional: DESK_MODE"
    )
    assert explain(output).advice.endswith("Give them with --server-env DESK_URL=VALUE.")


def test_a_variable_that_was_made_up_is_not_said_to_be_missing():
    failure = Failure("exited", "DESK_TOKEN is set, and must be valid", 1)
    advice = explained(SILENT, failure, [], made_up=["DESK_TOKEN"]).advice
    assert advice.startswith("It may not accept made-up settings")


def test_a_tool_that_only_suspects_a_setting_does_not_ask_for_it():
    assert asks_to_set("No address. Set DESK_URL.", "DESK_URL")
    assert asks_to_set("No address. Pass one, or configure the server with DESK_URL.", "DESK_URL")
    assert not asks_to_set("The reply was missing a field. Check DESK_URL.", "DESK_URL")


def test_a_silent_server_that_listens_on_a_port_is_asked_for_stdio():
    error = explain("Listening on http://localhost:3000", code=None)
    assert (error.message, error.failure.may_be_unbuilt) == (SILENT.message, False)
    assert error.advice.startswith("It seems to serve HTTP.")
    assert explain("Listening on stdio", code=None).advice == SILENT.advice
    assert explain("We recommend a restricted API key", code=None).advice == SILENT.advice


def test_a_server_that_needs_what_the_sandbox_lacks_is_not_told_to_change_its_settings():
    relay = explain("Forwarding requests to https://desk.test/v1/mcp (v2)", code=None)
    assert relay.advice.startswith("It seems only to relay to https://desk.test/v1/mcp,")
    assert not explain("Connecting to https://desk.test/v1", code=None).failure.relays_to

    error = explain("Could not connect to service.larkspur-cloud.test:443")
    assert error.advice.startswith("It connects to its service")


def test_the_source_lines_of_an_exception_group_are_not_read():
    output = '    |   File "a.py", line 1\n    |     need(DESK_TOKEN)\n    | OSError: no space'
    assert Failure("exited", output, 1).said == "OSError: no space"


def test_a_server_that_started_and_then_broke_the_protocol_keeps_its_own_advice():
    broken = TargetError("A tool is invalid.", "Report it.")
    error = explain("no token was given", OLD, code=None, error=broken)
    assert (error.message, error.advice) == ("A tool is invalid.", "Report it.")


def test_a_long_stack_does_not_push_the_error_out_of_sight():
    frames = [f"    at step{number} (a.js:1)" for number in range(30)]
    error = explain("\n".join(["Error: no luck", *frames, "Node.js v20"]))
    assert error.last_lines(20) == ["Error: no luck", *frames[:3], "Node.js v20"]


@pytest.mark.parametrize(
    "said", ["Cannot find module './build/vault.node'", "Failed to load vault native addon"]
)
def test_a_native_module_is_known_by_its_file_or_its_name(said):
    assert Failure("exited", said, 1).missing_addons == ["vault.node"]


def test_a_placeholder_is_not_taken_for_a_setting():
    assert missing_variables("Set DESK_KEY=YOUR_API_KEY") == ["DESK_KEY"]
