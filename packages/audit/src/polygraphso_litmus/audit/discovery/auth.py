"""Finding the headers that the user's MCP clients already send to a remote server."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from polygraphso_litmus.audit.discovery.configs import raw_entries
from polygraphso_litmus.audit.discovery.entries import Entry, configured_url
from polygraphso_litmus.audit.discovery.found import UnusableError
from polygraphso_litmus.audit.discovery.search import project_configs, user_configs
from polygraphso_litmus.probes.knowledge.clients import Client, user_folders
from polygraphso_litmus.probes.staging.registry_proxy import origin_of

_VARIABLE = re.compile(r"(?:\$\{(?:env:)?|\{env:)(\w+)(?::-([^{}]*))?\}")


class DiscoveredAuth(Struct, frozen=True):
    config: Path
    headers: dict[str, str]
    variables: list[str]  # The environment variables that went into the headers.

    def __repr__(self) -> str:
        return "DiscoveredAuth(...)"  # It holds secrets, which must stay out of tracebacks.


def discover_auth(
    url: str, project: Path, home: Path, environ: Mapping[str, str], note: Callable[[str], None]
) -> DiscoveredAuth | None:
    """The headers of the first entry with the URL's scheme, host, port and path.

    `note` is told, in untrusted text, of each config that cannot be read.
    """

    def expanded(text: str) -> str:
        return _VARIABLE.sub(lambda named: environ.get(named[1]) or named[2] or "", text)

    wanted = _address(url)
    folders = user_folders(home, environ, sys.platform)
    for config, client in (*project_configs(project), *user_configs(folders)):
        for entry in _entries(config, client, note):
            configured = configured_url(entry)
            headers = entry.get("headers") or entry.get("http_headers")  # The latter is Codex's.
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


def _entries(config: Path, client: Client, note: Callable[[str], None]) -> Iterator[Entry]:
    try:
        yield from raw_entries(config, client)
    except UnusableError as error:
        note(f"Skipped {config}. {error}")


def _address(url: str) -> str | None:
    origin = origin_of(url.strip())
    return origin and origin + urlsplit(url.strip()).path.removesuffix("/")
