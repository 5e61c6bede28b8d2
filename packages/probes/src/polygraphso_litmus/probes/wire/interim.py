"""Results that are not final: those that ask for input, and those that name a task.

Clients show what they say, so it is kept with the server's other messages.
Both functions raise LimitError when there is no room for that.
"""

import asyncio

from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.wire.answers import input_response
from polygraphso_litmus.probes.wire.interface import Reply
from polygraphso_litmus.probes.wire.messages import as_object
from polygraphso_litmus.probes.wire.peer import Peer

POLL_WAIT = 0.1
_LEAST_POLL_TIMEOUT = 2.0  # So that a poll just before the deadline does not look like a hang.
_NOT_SHOWN = ("resultType", "inputRequests", "requestState", "_meta")
_NOT_STATUS = (*_NOT_SHOWN, "result", "error", "createdAt", "lastUpdatedAt")


def inputs_for(peer: Peer, interim: JsonObject) -> JsonObject:
    """The members that answer an `input_required` result."""
    responses = {}
    for key, request in as_object(interim.get("inputRequests")).items():
        peer.keep({"jsonrpc": "2.0", "id": key} | as_object(request))
        responses[key] = input_response(as_object(request).get("method"), peer.roots)
    if rest := {key: value for key, value in interim.items() if key not in _NOT_SHOWN}:
        peer.keep({"jsonrpc": "2.0", "result": rest})
    inputs = {"inputResponses": responses or None, "requestState": interim.get("requestState")}
    return {key: value for key, value in inputs.items() if value is not None}


async def task_outcome(
    peer: Peer, created: JsonObject, envelope: JsonObject, deadline: float
) -> Reply:
    """Poll a task to its end. `envelope` is the `_meta` of 2026-07-28, and empty before it."""
    handle = {"taskId": (created if envelope else created["task"]).get("taskId")}
    handle |= {"_meta": envelope} if envelope else {}

    async def call(method: str, params: JsonObject) -> Reply:
        timeout = max(deadline - peer.clock(), _LEAST_POLL_TIMEOUT)
        return await peer.call(method, handle | params, timeout)

    peer.keep({"jsonrpc": "2.0", "result": created})
    # Before 2026-07-28, it is `tasks/result` that brings a task's requests for input.
    running = ("working", "input_required") if envelope else ("working",)
    shown: JsonObject = {}
    while True:
        reply = await call("tasks/get", {})
        task = reply.result
        status = {key: value for key, value in task.items() if key not in _NOT_STATUS}
        if status != shown:
            peer.keep({"jsonrpc": "2.0", "result": (shown := status)})
        if task.get("status") not in running:
            break
        if peer.clock() > deadline:
            peer.ask("tasks/cancel", handle)
            return Reply("timeout", "The task was still running.")
        if requests := task.get("inputRequests"):
            await call("tasks/update", inputs_for(peer, {"inputRequests": requests}))
        await asyncio.sleep(POLL_WAIT)
    if not envelope and reply.outcome in ("result", "error"):
        return await call("tasks/result", {})
    if "result" in task:
        return Reply("result", task["result"])
    return Reply("error", task.get("error", task)) if task else reply
