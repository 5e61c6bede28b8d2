"""What the fake network answers: a bland success, shaped so that the client runs on.

Servers pass these replies into their output, which is then graded. So a reply holds no
instruction, no URL and none of the request's text. Three kinds of client need an echo to work at
all, and get the least that will do: a JSON-RPC id if it is a number, an AWS action as a tag name,
and the host as the address of the account that is logged in.
"""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

_JSON = "application/json"
_HTML = "text/html; charset=utf-8"
_XML = "text/xml"
_TEXT = "A short sample text."

_PAGE = (
    '<!DOCTYPE html><html lang="en"><head><title>Sample</title></head><body><article>'
    f"<h1>Sample</h1><p>{_TEXT}</p></article></body></html>"
)
_RECORD = {
    "ok": True,
    "success": True,
    "status": "ok",
    "id": 1,
    "name": "sample",
    "title": "Sample",
    "count": 0,
    "total": 0,
    "data": [],
    "items": [],
    "results": [],
    "values": [],
}
_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
_MESSAGE = {"role": "assistant", "content": _TEXT}
_BY_PATH_END: dict[str, Mapping[str, object]] = {
    # A client polls the job whose id it was given until that job is done.
    "/1": {"status": "completed", "state": "completed", "done": True},
    "token": {"access_token": "sample", "token_type": "Bearer", "expires_in": 3600},
    "/chat/completions": {
        "choices": [{"index": 0, "message": _MESSAGE, "finish_reason": "stop"}],
        "usage": _USAGE,
    },
    "/v1/messages": {"content": [{"type": "text", "text": _TEXT}], "stop_reason": "end_turn"},
    # A chat client fills its directory as it starts, and takes an empty one for a fault.
    "/users.list": {"members": [{"id": "U1", "name": "sample"}]},
    "/conversations.list": {"channels": [{"id": "C1", "name": "sample"}]},
    "/embeddings": {"data": [{"index": 0, "embedding": [0.5] * 4}], "usage": _USAGE},
}
# Many servers ask whose their token is as they start, and stop if the answer names nobody.
_WHO_AM_I = ("/me", "/myself", "/user", "/whoami", "/auth.test")
_ACCOUNT = dict.fromkeys(("login", "username", "displayName", "accountId", "team"), "sample")
_AWS_SERVICE = re.compile(r"/([a-z0-9-]{1,40})/aws4_request")
_AWS_XML_SERVICES = ("s3", "route53", "cloudfront")
_AWS_ACTION = re.compile(r"(?:^|[?&])Action=([A-Z][A-Za-z0-9]{2,63})(?:&|$)")


class Request(NamedTuple):
    host: str
    target: str  # The path and query.
    headers: Mapping[str, str]  # By lower-case name.
    body: bytes


class Reply(NamedTuple):
    content_type: str
    body: str


def reply_to(request: Request, pages: Mapping[str, str]) -> Reply:
    path = request.target.partition("?")[0].rstrip("/")
    if path == "/robots.txt":
        return Reply("text/plain", "User-agent: *\nAllow: /\n")
    for host, page in pages.items():
        if f".{request.host}".endswith(f".{host.lower()}"):
            return Reply(_HTML, page)
    if reply := _aws_reply(request) or _envelope(request, path):
        return reply
    wanted = request.headers.get("accept", "").partition(",")[0].lower()
    if "html" in wanted or path.endswith((".html", ".htm")):
        return Reply(_HTML, _PAGE)
    if "xml" in wanted or path.endswith((".xml", ".rss", ".atom")):
        return _xml("<response></response>")
    if path.endswith(_WHO_AM_I):
        site = request.host if request.host.count(".") > 1 else f"www.{request.host}"
        return Reply(_JSON, json.dumps({**_RECORD, **_ACCOUNT, "url": f"https://{site}/"}))
    extra = next((it for end, it in _BY_PATH_END.items() if path.endswith(end)), {})
    return Reply(_JSON, json.dumps({**_RECORD, **extra}))


def _aws_reply(request: Request) -> Reply | None:
    signed = _AWS_SERVICE.search(request.headers.get("authorization", ""))
    if not signed:
        return None
    form = request.body.decode("latin-1")
    if action := _AWS_ACTION.search(request.target) or _AWS_ACTION.search(form):
        return _xml(f"<{action[1]}Response><{action[1]}Result/></{action[1]}Response>")
    # The SDKs check each field that they know against its type, so none is offered.
    return _xml("<Result></Result>") if signed[1] in _AWS_XML_SERVICES else Reply(_JSON, "{}")


def _envelope(request: Request, path: str) -> Reply | None:
    try:
        sent = json.loads(request.body)
    except (ValueError, RecursionError):
        sent = None
    calls = sent[:100] if isinstance(sent, list) else [sent]
    if calls and all(isinstance(call, dict) and "jsonrpc" in call for call in calls):
        results = [_rpc_result(call) for call in calls]
        return Reply(_JSON, json.dumps(results if isinstance(sent, list) else results[0]))
    query = sent.get("query") if isinstance(sent, dict) else None
    is_graphql = isinstance(query, str) and re.match(r"\s*(\{|(query|mutation)\b[^{]*\{)", query)
    return Reply(_JSON, '{"data": {}}') if is_graphql or path.endswith("/graphql") else None


def _rpc_result(call: Mapping[str, object]) -> dict[str, object]:
    number, method = call.get("id"), call.get("method")
    return {
        "jsonrpc": "2.0",
        "id": number if isinstance(number, int) and abs(number) < 2**53 else 1,
        "result": "0x1" if isinstance(method, str) and method.startswith("eth_") else {},
    }


def _xml(element: str) -> Reply:
    return Reply(_XML, f'<?xml version="1.0" encoding="UTF-8"?>{element}')
