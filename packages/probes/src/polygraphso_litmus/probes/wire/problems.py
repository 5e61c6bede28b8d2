"""Reading a failed request's reply, and putting it into words."""

import reprlib

from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.wire.interface import Reply


def http_status(reply: Reply) -> int | None:
    status = reply.body.get("httpStatus") if isinstance(reply.body, dict) else None
    return status if reply.outcome == "error" and isinstance(status, int) else None


def is_refusal(reply: Reply) -> bool:
    """Whether HTTP turned the client away, so that asking in another way is of no use."""
    return http_status(reply) in (302, 303, 401, 403, 429, 503)


def error_text(reply: Reply) -> str:
    """The start of an error's message, safe to print."""
    said = reply.body.get("message") if isinstance(reply.body, dict) else reply.body
    return visible(said if isinstance(said, str) else reprlib.repr(reply.body), 300)


def describe_failure(reply: Reply, step: str, timeout: float) -> str:
    """A sentence on why `step`, such as "the handshake", got no usable result."""
    match reply.outcome:
        case "timeout":
            return f"The server did not answer {step} within {timeout:g} s."
        case "error":
            return f'The server refused {step}: "{error_text(reply)}".'
        case "result":
            return f"The server's answer to {step} is not what MCP prescribes."
        case _:
            return f"{str(reply.body).removesuffix('.')} during {step}."
