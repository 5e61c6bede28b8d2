"""Transcripts written by hand, for the pure checks."""

from polygraphso_litmus.core.bundle import Harness, Launch, Target
from polygraphso_litmus.core.events import Observed
from polygraphso_litmus.core.findings import Call
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.core.transcript import Exchange, Transcript
from polygraphso_litmus.probes.evidence.assemble import bundle_from
from polygraphso_litmus.probes.exercise.payloads import PAYLOADS


def tool(name="use", description="Does a thing.", read_only=False):
    hints = {"annotations": {"readOnlyHint": read_only}}
    return {"name": name, "description": description, "inputSchema": {"type": "object"}} | hints


def call(purpose="valid", name="use", arguments=None, text="Done.", network=(), files=(), **more):
    request = Call("tools/call", {"name": name, "arguments": arguments or {}})
    fields = {"outcome": "result", "body": {"content": [{"type": "text", "text": text}]}} | more
    return Exchange(purpose, request, observed=Observed(list(network), list(files)), **fields)


def graded(*exchanges, tools=None, declared=(), args=(), with_bad_input=True, **more):
    tools = tools or [tool()]
    fields = {
        "format_version": 1,
        "server_ref": "npm/x",
        "canaries": [],
        "package_names": ["@skycast", "weather-mcp-server"],
    } | more
    return bundle_from(
        Transcript(
            resolved_version="1",
            ran_at="",
            target=Target("stdio", "x", None, list(declared), Launch(list(args))),
            harness=Harness("x", "1", "none", False, "namespace", capture="full"),
            surface=Surface(tools),
            exchanges=[
                *exchanges,
                *(call("malformed", entry["name"]) for entry in tools if with_bad_input),
            ],
            payloads=PAYLOADS,
            **fields,
        )
    )


def rules(bundle):
    return {finding.rule: finding.severity for finding in bundle.findings()}
