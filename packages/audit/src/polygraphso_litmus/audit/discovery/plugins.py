"""A plugin and the servers that it brings, and the plugins that a marketplace lists."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.configs import named_files, read_config, read_named
from polygraphso_litmus.audit.discovery.documents import read_document
from polygraphso_litmus.audit.discovery.found import (
    FoundPlugin,
    FoundSettings,
    Item,
    Listing,
    UnusableError,
)
from polygraphso_litmus.audit.discovery.globs import matches
from polygraphso_litmus.audit.discovery.secrets import without_secrets
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.probes.knowledge import clients
from polygraphso_litmus.probes.knowledge.client_settings import leaves
from polygraphso_litmus.probes.knowledge.marketplaces import listed_plugins


def of_plugin(folder: Path, outer: Scope, listings: Sequence[Listing] = ()) -> Iterator[Item]:
    """One that is not installed is used alone, if at all, so it is a project of its own."""
    scope = replace(outer, folder=folder, project=None if outer.installed_in else folder)
    name = _name(folder, listings)
    yield FoundPlugin(name=name, folder=folder, listings=listings, installed_in=scope.installed_in)
    for patterns, client in (
        (clients.PLUGIN_FILES, clients.PLUGIN),
        (clients.PLUGIN_MANIFESTS, clients.PLUGIN_MANIFEST),
        (["agents/**/*.md"], clients.PLUGIN_AGENT),
    ):
        for path in matches(folder, patterns):
            yield from read_config(path, client, scope)
    for listing in listings:
        entry = replace(scope.found("config", listing.path, "plugin"), line=listing.line)
        yield from read_named(named_files(listing.entry.data.get("mcpServers")), entry, scope)


def of_marketplace(path: Path, scope: Scope) -> Iterator[Item]:
    """Several entries may share one folder, which is then one plugin."""
    root, found = path.parent.parent, list(read_config(path, clients.MARKETPLACE, scope))
    try:
        document = read_document(path) if scope.holds(path) else None
    except UnusableError:
        document = None
    if document is None:
        yield from found  # It says what is wrong with the file.
        return

    yield FoundSettings(path=path, client=None, is_instructions=False, scope=scope)
    local: dict[Path, list[Listing]] = {}
    for listed in listed_plugins(document.data):
        listing = Listing(path, document.part(("plugins", listed.position)))
        plugin = FoundPlugin(name=listed.name, listings=[listing], source=listed.github_ref)
        folder = Path(os.path.abspath(root / (listed.folder or ".")))
        if listed.github_ref:
            yield plugin
        elif listed.folder is None:
            source = without_secrets(listed.elsewhere or "a source that litmus does not know")
            problem = f"It comes from {source}, and litmus fetches plugins only from GitHub."
            yield replace(plugin, problem=f"{problem} Install it, and audit with --user.")
        elif not (os.path.isdir(folder) and folder.resolve().is_relative_to(root.resolve())):
            yield replace(plugin, problem="Its source is no folder inside the marketplace.")
        else:
            local.setdefault(folder, []).append(listing)
            inner = replace(scope, folder=folder, project=folder)
            if isinstance(listed.entry.get("mcpServers"), dict):  # Its paths start at the plugin.
                own = ("plugins", listed.position)
                again = read_config(path, clients.MARKETPLACE, inner)
                found = [it for it in found if it.keys[:2] != own]
                found += [it for it in again if it.keys[:2] == own]
    yield from found
    for folder, listings in local.items():
        yield from of_plugin(folder, scope, listings)


def installed_plugins(top: Path, depth: int) -> Iterator[Path]:
    """A plugin needs no manifest, so any folder at the client's usual depth is one."""
    in_use = _in_use(top.with_name("installed_plugins.json"))
    pending = [(top, 0)]
    while pending:
        folder, level = pending.pop()
        marks = (*clients.PLUGIN_MANIFESTS, *clients.PLUGIN_FILES)
        if level < depth and not any(matches(folder, marks)):
            inside = filter(os.path.isdir, matches(folder, ["[!.]*"]))
            pending += reversed([(path, level + 1) for path in inside])
        # Claude Code marks replaced versions. A plugin could ship the mark, so its record decides.
        elif not (in_use and os.path.exists(folder / ".orphaned_at")) or str(folder) in in_use:
            yield folder


def _in_use(record: Path) -> set[object]:
    try:
        return {value for _, value in leaves(read_document(record).data)}
    except UnusableError:
        return set()


def _name(folder: Path, listings: Sequence[Listing]) -> str:
    manifests = [listing.entry.data for listing in listings[:1]]
    for path in matches(folder, clients.PLUGIN_MANIFESTS):
        with suppress(UnusableError):
            manifests.append(read_document(path).data)
    names = (manifest.get("name") for manifest in manifests)
    return next((name for name in names if isinstance(name, str)), folder.name)
