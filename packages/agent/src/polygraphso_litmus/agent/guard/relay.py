"""Judging each message between a client and its server. It does no I/O but the log's.

What the client gets is always written afresh from the parts that were judged, so that no parser
can find in it something that ours did not.
"""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from polygraphso_litmus.agent.guard.refusals import Refusal
from polygraphso_litmus.agent.guard.session import Session
from polygraphso_litmus.agent.guard.surface import LISTINGS, USES, PinnedSurface
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.jsontext import JsonObject, map_strings
from polygraphso_litmus.probes.knowledge.answers import answer_text, is_worded_as_error
from polygraphso_litmus.probes.wire.messages import as_object

MAX_TASKS = 1000
TASK_SECONDS = 600  # How long the hosts that a call names stay open to its task.
REFUSED = -32600  # JSON-RPC's "invalid request".

_GREETINGS = ("initialize", "server/discover")
_TASK_ENDS = ("completed", "failed", "cancelled")


# Finds the refusals behind an error's text, given the call's arguments.
Explain = Callable[[str, Any], Iterable[Refusal]]


class Routed(NamedTuple):
    to_client: JsonObject | None = None
    to_server: JsonObject | None = None


class _Request(NamedTuple):
    id: Any
    method: str
    params: JsonObject
    began: float

    @property
    def key(self) -> str:
        return _key(self.id)


class Relay:
    def __init__(self, session: Session, explain: Explain = lambda *_: ()) -> None:
        approval = session.guarded.approval
        self._session = session
        self._hosts, self._refusals = session.hosts, session.refusals
        self._explain = explain
        self._fetching_tools = approval.capabilities.get("fetches-urls", [])
        self._surface = PinnedSurface(approval, session.as_recorded, session.refusals.add)
        self._pending: dict[str, _Request] = {}
        self._tasks: dict[str, _Request] = {}  # The call that each running task came from.

    def from_client(self, message: JsonObject) -> Routed:
        method, params = message.get("method"), as_object(message.get("params"))
        if method == "notifications/cancelled":
            self._give_up(_key(params.get("requestId")), "cancelled")
        if not isinstance(method, str):
            return Routed(to_server=message)
        request = _Request(message.get("id"), method, params, time.monotonic())
        kind = USES.get(method)
        if kind and (refusal := self._surface.refusal_of(kind, params.get("name"))):
            notice = self._refusals.report(refusal)
            return Routed(None if request.id is None else _refused(request, notice))
        if request.id is not None:
            self._pending[request.key] = request
            if method == "tools/call" and params["name"] in self._fetching_tools:
                self._hosts.begin_call(request.key, params.get("arguments"))
        return Routed(to_server=message)

    def from_server(self, message: JsonObject) -> Routed:
        if message.get("method") is not None:
            return self._server_initiated(message)
        if not (request := self._take_request(message.get("id"))):
            return Routed()
        member = "result" if message.get("error") is None else "error"
        body = self._session.hide_in(message.get(member))
        call = self._call_behind(request, as_object(body))
        body, unread = self._pinned(request.method, body) if member == "result" else (body, body)
        if refusal := self._refusal_of(unread, call):
            self._record(request, "withheld")
            return Routed(_refused(request, self._refusals.report(refusal)))
        has_failed = member == "error" or as_object(body).get("isError") is True
        self._record(request, "error" if has_failed else "ok")
        if request.method in ("tools/call", "tasks/result") and isinstance(body, dict):
            body = self._with_notices(body, call, has_failed=has_failed)
        return Routed({"jsonrpc": "2.0", "id": request.id, member: body})

    def abandon(self, why: str) -> list[JsonObject]:
        """An error for each request that will now get no answer."""
        requests = list(self._pending.values())
        with suppress(UsageError):  # A log that cannot be written may be why.
            for request in requests:
                self._give_up(request.key, "error")
        notices = "\n".join([f"[litmus guard] {why}", *self._refusals.take_notices()])
        return [_error(request.id, notices) for request in requests]

    def _give_up(self, key: str, outcome: str) -> None:
        self._hosts.end_call(key)
        if request := self._pending.pop(key, None):
            self._record(request, outcome)

    def _take_request(self, answered: Any) -> _Request | None:
        """Some servers answer request 1 as "1", and some clients accept that."""
        alike = (key for key, it in self._pending.items() if str(it.id) == str(answered))
        return self._pending.pop(_key(answered), None) or self._pending.pop(next(alike, ""), None)

    def _server_initiated(self, message: JsonObject) -> Routed:
        """A notification, or a request such as for sampling."""
        known = {key: message[key] for key in ("id", "method", "params") if key in message}
        known = self._session.hide_in(known)
        if refusal := self._session.scanner.refusal_of(known, _source_of(message["method"])):
            self._refusals.add(refusal._replace(kind="message"))
            has_id = message.get("id") is not None
            return Routed(to_server=_error(message["id"], "Refused.") if has_id else None)
        return Routed({"jsonrpc": "2.0", **known})

    def _call_behind(self, request: _Request, result: JsonObject) -> _Request:
        """A task stands for the call that began it, whose hosts stay open until it ends."""
        task = as_object(result.get("task")) or result
        if request.method == "tools/call" and isinstance(task.get("taskId"), str):
            if len(self._tasks) >= MAX_TASKS:
                self._hosts.end_call(self._tasks.pop(next(iter(self._tasks))).key)
            self._tasks[task["taskId"]] = request
            asyncio.get_running_loop().call_later(TASK_SECONDS, self._hosts.end_call, request.key)
            return request
        is_about_a_task = request.method.startswith("tasks/") and "taskId" in request.params
        call = (
            self._tasks.get(str(request.params["taskId"]), request) if is_about_a_task else request
        )
        if call is request or request.method == "tasks/result" or task.get("status") in _TASK_ENDS:
            self._hosts.end_call(call.key)
        return call

    def _pinned(self, method: str, result: Any) -> tuple[Any, Any]:
        """The result without what was not graded, and the part of it that is still to be read."""
        if not isinstance(result, dict):
            return result, result
        if kind := LISTINGS.get(method):
            rest = _without(result, member := f"{kind}s")
            if member not in result:
                return rest, rest
            listed = result[member] if isinstance(result[member], list) else []
            return {**rest, member: self._surface.graded_entries(kind, listed)}, rest
        if method not in _GREETINGS:
            return result, result
        rest, instructions = _without(result, "instructions"), result.get("instructions")
        is_kept = instructions is not None and self._surface.has_graded_instructions(instructions)
        result = rest | {"instructions": instructions} if is_kept else rest
        if self._surface.has_graded_info(rest.get("serverInfo")):
            rest = rest | {"serverInfo": None}
        return result, rest

    def _refusal_of(self, said: Any, call: _Request) -> Refusal | None:
        arguments, name = call.params.get("arguments"), call.params.get("name")
        is_call = call.method == "tools/call"
        tool = self._surface.tools.get(str(name), {"name": name}) if is_call else None
        if str(call.params.get("uri")).startswith("ui://"):
            from polygraphso_litmus.probes.checks.pages import without_bundled_code

            said = map_strings(said, without_bundled_code)
        return self._session.scanner.refusal_of(said, _source_of(call.method), tool, arguments)

    def _with_notices(self, body: JsonObject, call: _Request, *, has_failed: bool) -> JsonObject:
        text = answer_text(body)
        is_error = has_failed or is_worded_as_error(text)
        if is_error and not self._refusals.has_notices:
            for refusal in self._explain(text, call.params.get("arguments")):
                self._refusals.add(refusal)
        if not self._refusals.has_notices:
            return body
        if isinstance(blocks := body.get("content"), list):
            notices = [{"type": "text", "text": text} for text in self._refusals.take_notices()]
            return body | {"content": [*blocks, *notices]}
        if has_failed and isinstance(said := body.get("message"), str):
            return body | {"message": "\n".join([said, *self._refusals.take_notices()])}
        return body

    def _record(self, request: _Request, outcome: str) -> None:
        """A resource's address is left out, as it may hold a secret."""
        if request.method in (*USES, "resources/read"):
            self._session.log.write(
                "call",
                kind=request.method,
                subject=request.params["name"] if request.method in USES else "",
                outcome=outcome,
                milliseconds=round((time.monotonic() - request.began) * 1000),
            )


def _without(result: JsonObject, member: str) -> JsonObject:
    """Drop a member whatever its case, as Go's JSON decoder takes `Tools` for `tools`."""
    return {key: value for key, value in result.items() if key.casefold() != member}


def _source_of(method: Any) -> Literal["prompt", "output"]:
    return "prompt" if method in ("prompts/get", "sampling/createMessage") else "output"


def _refused(request: _Request, notice: str) -> JsonObject:
    """Clients show an agent a tool's failure, and not always a protocol error."""
    if request.method != "tools/call" or "task" in request.params:
        return _error(request.id, notice)
    result = {"content": [{"type": "text", "text": notice}], "isError": True}
    return {"jsonrpc": "2.0", "id": request.id, "result": result | {"resultType": "complete"}}


def _error(request_id: Any, message: str) -> JsonObject:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": REFUSED, "message": message}}


def _key(request_id: Any) -> str:
    return repr(request_id)
