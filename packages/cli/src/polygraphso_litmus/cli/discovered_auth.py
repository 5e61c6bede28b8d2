"""Finding the headers that the user's MCP clients already send to a remote server."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from polygraphso_litmus.cli.discovery.documents import read_document
from polygraphso_litmus.cli.discovery.found import UnusableError
from polygraphso_litmus.cli.terminal import print_note
from polygraphso_litmus.core.quoting import visible

_PROJECT_CONFIGS = (".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json")
_USER_CONFIGS = (
    ".claude.json",
    "Library/Application Support/Claude/claude_desktop_config.json",
    ".cursor/mcp.json",
)
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^{}]*))?\}")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class DiscoveredAuth(Struct, frozen=True):
    config: Path
    headers: dict[str, str]
    variables: list[str]  # The environment variables that went into the headers.

    def __repr__(self) -> str:
        return "DiscoveredAuth(...)"  # It holds secrets, which must stay out of tracebacks.


def discover_auth(
    url: str, project: Path, home: Path, environ: Mapping[str, str]
) -> DiscoveredAuth | None:
    """The headers of the first entry with the URL's scheme, host, port and path."""

    def expanded(text: str) -> str:
        return _VARIABLE.sub(lambda named: environ.get(named[1]) or named[2] or "", text)

    wanted = _address(url)
    configs = [project / name for name in _PROJECT_CONFIGS] + [
        home / name for name in _USER_CONFIGS
    ]
    for config in configs:
        for entry in _entries(config):
            configured, headers = entry.get("url"), entry.get("headers")
            if not (isinstance(configured, str) and isinstance(headers, dict)):
                continue
            written = {name: value for name, value in headers.items() if isinstance(value, str)}
            if wanted and written and _address(expanded(configured)) == wanted:
                variables = {
                    named[1] for value in written.values() for named in _VARIABLE.finditer(value)
                }
                filled = {name: expanded(value) for name, value in written.items()}
                return DiscoveredAuth(config, filled, sorted(variables))
    return None


def _entries(config: Path) -> Iterator[dict[str, Any]]:
    if not os.path.exists(config):
        return
    try:
        document = read_document(config).data
    except UnusableError as error:
        print_note(visible(f"Skipped {config}. {error}"))
        return
    for scope in (document, *_members(document, "projects")):
        yield from _members(scope, "mcpServers")
        yield from _members(scope, "servers")


def _members(holder: Any, key: str) -> list[dict[str, Any]]:
    members = holder.get(key) if isinstance(holder, dict) else None
    values = members.values() if isinstance(members, dict) else ()
    return [member for member in values if isinstance(member, dict)]


def _address(url: str) -> tuple[object, ...] | None:
    try:
        parts = urlsplit(url.strip())
        port = parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        return None
    return parts.scheme, parts.hostname, port, parts.path.removesuffix("/")
