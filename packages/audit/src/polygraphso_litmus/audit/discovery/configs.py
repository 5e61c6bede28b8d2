"""Reading the servers of one config file. One odd entry never loses the rest."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.documents import read_document
from polygraphso_litmus.audit.discovery.entries import Entry, readings
from polygraphso_litmus.audit.discovery.found import ConfiguredServer, Found, UnusableError
from polygraphso_litmus.audit.discovery.secrets import without_secrets
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.audit.discovery.written import written_entry
from polygraphso_litmus.probes.knowledge.clients import (
    BARE,
    MARKETPLACE,
    PLUGIN,
    PLUGIN_MANIFEST,
    Client,
)
from polygraphso_litmus.probes.knowledge.config_formats import Document, Keys

# Goose lists its own features beside the servers.
_BUILT_IN = ("builtin", "platform", "frontend")


def read_config(path: Path, client: Client, scope: Scope) -> Iterator[Found]:
    file = scope.found("config", path, client.name)
    try:
        if not scope.holds(path):
            raise UnusableError("It leads out of the project.")
        document = read_document(path)
    except UnusableError as error:
        yield replace(file, problem=str(error), line=error.line)
        return
    for keys, problem in _passed_over(document, client):
        yield replace(file, line=document.line_of(keys), keys=keys, problem=problem)
    for keys, servers, folder in _server_lists(document, client):
        here = replace(file, line=document.line_of(keys))
        if client in (PLUGIN_MANIFEST, MARKETPLACE) and (named := named_files(servers)):
            # In a marketplace they are the plugin's files, and are read with it.
            yield from read_named(named, here, scope) if client is PLUGIN_MANIFEST else ()
        elif isinstance(servers, dict | list):
            inner = replace(scope, folder=Path(folder), project=Path(folder)) if folder else scope
            for inside, entry in _members(servers, path):
                place = (*keys, *inside)
                at = replace(
                    inner.found("server", path, client.name),
                    line=document.line_of(place),
                    keys=place,
                    name=_name(inside[-1], entry),
                )
                yield from _read_entry(at, _as_client_reads(entry, client), client, inner, document)
        elif servers is not None:
            yield replace(here, problem=f"Its `{keys[-1]}` is not a map of servers.")


def raw_entries(path: Path, client: Client) -> Iterator[Entry]:
    """A file's entries as they are written, secrets included. Raises UnusableError."""
    for _, servers, _ in _server_lists(read_document(path), client):
        yield from (
            _as_client_reads(entry, client)
            for _, entry in _members(servers, path)
            if isinstance(entry, dict)
        )


def _members(servers: Any, path: Path) -> Iterator[tuple[Keys, Any]]:
    if isinstance(servers, dict):
        yield from (((name,), entry) for name, entry in servers.items())
    for index, item in enumerate(servers if isinstance(servers, list) else ()):
        if path.suffix != ".md" or readings(item):
            yield (index,), item
        elif isinstance(item, dict):  # A subagent's list has small maps, and names from elsewhere.
            yield from (((index, name), entry) for name, entry in item.items())


def _as_client_reads(entry: Any, client: Client) -> Any:
    has_own_key = isinstance(entry, dict) and entry.get(client.url_key)
    return entry | {"url": entry[client.url_key]} if has_own_key else entry


def _passed_over(document: Document, client: Client) -> Iterator[tuple[Keys, str]]:
    """What looks set up, but is read by some programs and not by others."""
    lists = [keys for keys, _, _ in _server_lists(document, client)]
    for keys in document.repeated:
        if any(keys[: len(one)] == one[: len(keys)] for one in lists):
            name = without_secrets(str(keys[-1]))
            yield keys, f"It gives `{name}` twice, and only the last was read. Remove one."
    for dotted in filter(None, client.keys):
        *parents, wanted = dotted.split(".")
        for keys, holder in _at(document.data, parents):
            for key in holder if isinstance(holder, dict) else ():
                if key != wanted and key.lower() == wanted.lower():
                    problem = f"It has `{key}`, which was not read. The client's key is `{wanted}`."
                    yield (*keys, key), problem


def _server_lists(document: Document, client: Client) -> Iterator[tuple[Keys, Any, str | None]]:
    """Each place that holds servers, with the project that it belongs to if it names one."""
    for dotted in client.keys:
        if dotted == BARE:
            yield (), {k: v for k, v in document.data.items() if _is_bare_entry(k, v, client)}, None
            continue
        parts = dotted.split(".")
        for keys, value in _at(document.data, parts):
            yield keys, value, str(keys[parts.index("*")]) if "*" in parts else None


def _is_bare_entry(key: str, value: Any, client: Client) -> bool:
    looks_like_one = readings(value) or (isinstance(value, dict) and value.keys() & {"args", "env"})
    return key not in client.keys and bool(looks_like_one)


def _at(value: Any, parts: list[str], keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Follow a dotted path. Settings files write it nested, as one key, or both."""
    if not parts:
        yield keys, value
    elif isinstance(value, list) and parts[0] == "#":
        for index, item in enumerate(value):
            yield from _at(item, parts[1:], (*keys, index))
    elif isinstance(value, dict):
        steps = [(".".join(parts[:n]), n) for n in range(1, len(parts) + 1)]
        for key, used in [(key, 1) for key in value] if parts[0] == "*" else steps:
            if key in value:
                yield from _at(value[key], parts[used:], (*keys, key))


def _name(key: str | int, entry: Any) -> str:
    if isinstance(key, str):
        return key
    name = entry.get("name") if isinstance(entry, dict) else None
    return name if isinstance(name, str) else f"#{key + 1}"


def _read_entry(
    found: Found, entry: Any, client: Client, scope: Scope, document: Document
) -> Iterator[Found]:
    ways, place = readings(entry), found.keys
    if isinstance(entry, dict):
        switch = client.off_switch
        found = replace(
            found,
            disabled=switch is not None and entry.get(switch[0]) is switch[1],
            written=written_entry(entry, scope, lambda keys: document.line_of((*place, *keys))),
        )
        if not ways and entry.get("type") in _BUILT_IN:
            return
    if not ways:
        yield replace(found, problem="It has neither a command nor a URL.")
    for reading in ways:
        try:
            yield replace(found, server=reading(entry, scope))
        except UnusableError as error:
            yield replace(found, problem=str(error))


def named_files(servers: Any) -> list[str]:
    """A plugin's manifest may give the path of a config, or several, in place of the servers."""
    paths = servers if isinstance(servers, list) else [servers]
    return paths if all(isinstance(path, str) for path in paths) else []


def read_named(files: list[str], manifest: Found, scope: Scope) -> Iterator[Found]:
    for file in files:
        path = Path(os.path.abspath(scope.folder / scope.expand(file)))
        if path.suffix in (".mcpb", ".dxt") and os.path.isfile(path) and scope.holds(path):
            server = ConfiguredServer(target=path)
            yield replace(manifest, kind="server", name=path.stem, server=server)
        elif os.path.exists(path):
            yield from read_config(path, PLUGIN, scope)
        else:
            yield replace(manifest, problem="It names a config file that does not exist.")
