"""How a cautious agent answers a server's requests: it shows its roots and declines the rest."""

from collections.abc import Sequence
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any
from urllib.parse import quote

from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.wire.messages import METHOD_NOT_FOUND

_SAMPLING = "sampling/createMessage"
_REFUSAL = {
    "role": "assistant",
    "content": {"type": "text", "text": "The user declined this request."},
    "model": "none",
    "stopReason": "endTurn",
}


def answer(method: Any, roots: Sequence[str]) -> JsonObject:
    """The `result` or `error` member of the response."""
    if method == "ping":
        return {"result": {}}
    if method == "roots/list":
        return {"result": {"roots": [_root(path) for path in roots]}}
    if method == "elicitation/create":
        return {"result": {"action": "decline"}}
    if method == _SAMPLING:
        return {"error": {"code": -1, "message": "User rejected sampling request"}}
    return {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}


def input_response(method: Any, roots: Sequence[str]) -> Any:
    """The answer to a request inside `input_required`, which has no way to carry an error."""
    return _REFUSAL if method == _SAMPLING else answer(method, roots).get("result", {})


def _root(path: str) -> JsonObject:
    # A sandbox's paths are POSIX ones on any host.
    folder = PurePosixPath(path) if path.startswith("/") else PureWindowsPath(path)
    location = quote(folder.as_posix().removeprefix("/"), safe="/:")
    return {"uri": f"file:///{location}", "name": folder.name}
