"""An MCP registry's listing, saved or served, as the entries of a batch."""

import json
import re
from collections.abc import Iterator
from typing import Any

from polygraphso_litmus.core.errors import ServiceError, UsageError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.staging.fields import string_table, table

MAX_PAGES = 2000
_SERVERS_PATH = "/v0.1/servers"
_SPACE = re.compile(r"\s*")


def saved_entries(text: str, source: str) -> list[Any]:
    """From pages or entries, in an array or one after another, as a loop of `curl` leaves them."""
    values, text, at = [], text.strip(), 0
    try:
        while at < len(text):
            value, at = json.JSONDecoder().raw_decode(text, at)
            values += value if isinstance(value, list) else [value]
            at = space.end() if (space := _SPACE.match(text, at)) else at
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} is not valid JSON: {error}.", "Save it again.") from None
    return [entry for value in values for entry in _entries_of(value)]


async def served_entries(url: str, settings: Settings) -> list[Any]:
    """Every page. Only a cursor is taken from the answers, never an address."""
    import httpx

    from polygraphso_litmus.probes.wire.http import async_client
    from polygraphso_litmus.probes.wire.json_service import send

    try:
        first = httpx.URL(url)
    except httpx.InvalidURL:
        raise UsageError("The registry's address is not a URL.", "Check it.") from None
    if not first.path.rstrip("/").endswith("/servers"):
        first = first.copy_with(path=first.path.rstrip("/") + _SERVERS_PATH)
    first = first.copy_with(params={"limit": "100", "version": "latest", **first.params})
    entries: list[Any] = []
    cursors, page_url = set(), first
    async with async_client(settings) as client:
        for _ in range(MAX_PAGES):
            page = table((await send(client, str(page_url))).json())
            if "servers" not in page:
                raise ServiceError(f"{first.host} did not list servers.", "Check the address.")
            entries += _entries_of(page)
            metadata = string_table(page, "metadata")
            cursor = metadata.get("nextCursor") or metadata.get("next_cursor")
            if not cursor:
                return entries
            if cursor in cursors:
                break
            cursors.add(cursor)
            page_url = first.copy_set_param(
                "cursor", cursor[:2000].encode(errors="replace").decode()
            )
    raise ServiceError(
        f"The listing of {first.host} repeats itself, or has over {MAX_PAGES:,} pages.",
        "Narrow it with ?search=WORD, or save the pages that you want to a file.",
    )


def _entries_of(value: Any) -> Iterator[Any]:
    servers = table(value).get("servers", [value])
    return iter(servers if isinstance(servers, list) else [])
