"""Putting a failed request into words."""

from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.wire.interface import Reply


def describe_failure(reply: Reply, step: str, timeout: float) -> str:
    """A sentence on why `step`, such as "the handshake", got no usable result."""
    match reply.outcome:
        case "timeout":
            return f"The server did not answer {step} within {timeout:g} s."
        case "error":
            said = reply.body.get("message") if isinstance(reply.body, dict) else None
            return f'The server refused {step}: "{visible(str(said or reply.body), 300)}".'
        case "result":
            return f"The server's answer to {step} is not what MCP prescribes."
        case _:
            return f"{str(reply.body).removesuffix('.')} during {step}."
