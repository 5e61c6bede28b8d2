"""Reading the servers of one config file. One odd entry never loses the rest."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.documents import read_document
from polygraphso_litmus.audit.discovery.entries import Entry, readings
from polygraphso_litmus.audit.discovery.found import Found, UnusableError
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.probes.knowledge.clients import BARE, PLUGIN, PLUGIN_MANIFEST, Client
from polygraphso_litmus.probes.knowledge.config_formats import Document, Keys

# Goose lists its own features beside the servers.
_BUILT_IN = ("builtin", "platform", "frontend")


def read_config(path: Path, client: Client, scope: Scope) -> Iterator[Found]:
    file = Found(kind="config", path=path, client=client.name)
    try:
        if not scope.holds(path):
            raise UnusableError("It leads out of the project.")
        document = read_document(path)
    except UnusableError as error:
        yield replace(file, problem=str(error), line=error.line)
        return
    for keys, servers, folder in _server_lists(document, client):
        here = replace(file, line=document.line_of(keys))
        if client is PLUGIN_MANIFEST and (named := _named_files(servers)):
            yield from _read_named(named, here, scope)
        elif isinstance(servers, dict | list):
            inner = replace(scope, folder=Path(folder)) if folder else scope
            for key, entry in _members(servers):
                at = replace(file, kind="server", line=document.line_of((*keys, key)))
                yield from _read_entry(replace(at, name=_name(key, entry)), entry, client, inner)
        elif servers is not None:
            yield replace(here, problem=f"Its `{keys[-1]}` is not a map of servers.")


def raw_entries(path: Path, client: Client) -> Iterator[Entry]:
    """A file's entries as they are written, secrets included. Raises UnusableError."""
    for _, servers, _ in _server_lists(read_document(path), client):
        yield from (entry for _, entry in _members(servers) if isinstance(entry, dict))


def _members(servers: Any) -> Iterable[tuple[str | int, Any]]:
    if isinstance(servers, dict):
        return servers.items()
    return enumerate(servers) if isinstance(servers, list) else ()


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


def _read_entry(found: Found, entry: Any, client: Client, scope: Scope) -> Iterator[Found]:
    ways = readings(entry)
    if isinstance(entry, dict):
        switched_off = entry.get("enabled") is False or entry.get("disabled") is True
        found = replace(found, disabled=client.can_disable and switched_off)
        if not ways and entry.get("type") in _BUILT_IN:
            return
    if not ways:
        yield replace(found, problem="It has neither a command nor a URL.")
    for reading in ways:
        try:
            yield replace(found, server=reading(entry, scope))
        except UnusableError as error:
            yield replace(found, problem=str(error))


def _named_files(servers: Any) -> list[str]:
    """A plugin's manifest may give the path of a config, or several, in place of the servers."""
    paths = servers if isinstance(servers, list) else [servers]
    return paths if all(isinstance(path, str) for path in paths) else []


def _read_named(files: list[str], manifest: Found, scope: Scope) -> Iterator[Found]:
    for file in files:
        path = Path(os.path.abspath(scope.folder / scope.expand(file)))
        if os.path.exists(path):
            yield from read_config(path, PLUGIN, scope)
        else:
            yield replace(manifest, problem="It names a config file that does not exist.")
