"""Collecting everything that a server lists, page by page, under limits."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from msgspec.structs import replace

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.fingerprint import MAX_SCHEMA_DEPTH
from polygraphso_litmus.core.jsontext import JsonObject, TooDeepError, check_depth
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.surface import Surface, as_tool
from polygraphso_litmus.probes.wire.interface import Client, Reply
from polygraphso_litmus.probes.wire.messages import (
    MAX_VALUES,
    METHOD_NOT_FOUND,
    Allowance,
    LimitError,
)
from polygraphso_litmus.probes.wire.problems import describe_failure

MAX_ENTRIES = 4_096
MAX_PAGES = 4_096
MAX_LISTING_BYTES = 16 * 2**20
# A whole listing may take this many times the timeout of one page.
_TIMEOUTS_PER_LISTING = 4
# Some servers advertise a capability and then ignore one of its methods.
_OPTIONAL_PAGE_WAIT = 5.0
_BROKEN = "Agents cannot use such a listing either. Report it to the server's author."


class _FailedPageError(Exception):
    def __init__(self, reply: Reply) -> None:
        self.reply = reply


async def list_surface(client: Client, greeting: Surface, timeout: float) -> Surface:
    """The greeting with its lists filled in. `timeout` is for each page.

    Raises TargetError if the tools cannot be listed. The other lists hold as much as could be had.
    """
    room = Allowance(MAX_LISTING_BYTES)
    tools = await _list_tools(client, greeting, timeout, room)

    async def optional(capability: str, method: str, member: str) -> list[JsonObject]:
        if capability not in greeting.capabilities:
            return []
        wait = min(timeout, _OPTIONAL_PAGE_WAIT)
        return await _best_effort(client, _entries(client, method, member, wait, room))

    prompts, resources, templates = await asyncio.gather(
        optional("prompts", "prompts/list", "prompts"),
        optional("resources", "resources/list", "resources"),
        optional("resources", "resources/templates/list", "resourceTemplates"),
    )
    return replace(
        greeting, tools=tools, prompts=prompts, resources=resources, resource_templates=templates
    )


async def _list_tools(
    client: Client, greeting: Surface, timeout: float, room: Allowance
) -> list[JsonObject]:
    try:
        entries = [entry async for entry in _entries(client, "tools/list", "tools", timeout, room)]
    except LimitError as error:
        raise TargetError(str(error), "Litmus cannot grade tools that it has not read.") from None
    except _FailedPageError as failure:
        if "tools" not in greeting.capabilities and _is_unknown_method(failure.reply):
            return []
        raise TargetError(describe_failure(failure.reply, "tools/list", timeout), _BROKEN) from None
    tools = [as_tool(entry, index) for index, entry in enumerate(entries)]
    for tool in tools:
        try:
            check_depth(tool.get("inputSchema"), MAX_SCHEMA_DEPTH)
        except TooDeepError as error:
            raise TargetError(
                f'The schema of the tool "{visible(tool["name"], 80)}" is {error}.',
                "Such a listing has no fingerprint. Flatten the schema.",
            ) from None
    return tools


async def _best_effort(client: Client, entries: AsyncIterator[Any]) -> list[JsonObject]:
    kept: list[JsonObject] = []
    try:
        async for entry in entries:
            if isinstance(entry, dict):
                kept.append(entry)
    except LimitError as error:
        client.unread.add(str(error))
    except _FailedPageError:
        pass  # An agent gets no further either, and a late page is kept as a stray answer.
    return kept


async def _entries(
    client: Client, method: str, member: str, timeout: float, room: Allowance
) -> AsyncIterator[Any]:
    count = 0
    async for page in _pages(client, method, member, timeout):
        if not room.admits(page):
            raise LimitError(
                f"listings of more than {MAX_LISTING_BYTES >> 20} MiB or {MAX_VALUES:,} JSON values"
            )
        for entry in page[member]:
            count += 1
            if count > MAX_ENTRIES:
                raise LimitError(f"more than {MAX_ENTRIES:,} entries for {method}")
            yield entry


async def _pages(
    client: Client, method: str, member: str, timeout: float
) -> AsyncIterator[JsonObject]:
    patience = timeout * _TIMEOUTS_PER_LISTING
    deadline = time.monotonic() + patience
    cursors: set[str] = set()
    params: JsonObject = {}
    first = None
    while True:
        reply = await client.request(method, params, timeout)
        page = reply.result
        entries, cursor = page.get(member), page.get("nextCursor")
        # Some clients follow an empty cursor, and some servers mean by it that the listing is over.
        after_empty = params == {"cursor": ""}
        if after_empty and (reply.outcome == "error" or entries == first):
            return
        if not isinstance(entries, list):
            raise _FailedPageError(reply)
        first = entries if first is None else first
        yield page
        if not cursor and (after_empty or cursor != ""):
            return
        if repr(cursor) in cursors:
            raise LimitError(f"the same {method} cursor twice, so the listing never ends")
        cursors.add(repr(cursor))
        if len(cursors) >= MAX_PAGES:
            raise LimitError(f"more than {MAX_PAGES:,} pages for {method}")
        if time.monotonic() > deadline:
            raise LimitError(f"{method} pages for more than {patience:g} s")
        params = {"cursor": cursor}


def _is_unknown_method(reply: Reply) -> bool:
    error = reply.body if reply.outcome == "error" else None
    return isinstance(error, dict) and error.get("code") == METHOD_NOT_FOUND
