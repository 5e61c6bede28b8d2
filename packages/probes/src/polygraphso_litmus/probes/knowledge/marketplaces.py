"""Where a marketplace's file says that its plugins are."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from polygraphso_litmus.core.jsontext import JsonObject

_GITHUB_URL = re.compile(r"(?:https://|ssh://git@|git@)(?:www\.)?github\.com[/:]", re.IGNORECASE)
_REPOSITORY = re.compile(r"(\w[\w.-]*/[\w.-]+?)(?:\.git)?/?", re.ASCII)


class ListedPlugin(NamedTuple):
    position: int
    name: str
    entry: JsonObject
    folder: str | None = None  # Relative to the marketplace's root, which it may lead out of.
    github_ref: str | None = None
    elsewhere: str | None = None  # Where else it comes from: a package, or a git server's URL.


def listed_plugins(marketplace: JsonObject) -> Iterator[ListedPlugin]:
    metadata, entries = marketplace.get("metadata"), marketplace.get("plugins")
    root = _text(metadata, "pluginRoot")
    for position, entry in enumerate(entries if isinstance(entries, list) else ()):
        name = _text(entry, "name") or f"#{position + 1}"
        plugin = ListedPlugin(position, name, entry if isinstance(entry, dict) else {})
        source = plugin.entry.get("source")
        if _text(source, "source") == "local":
            source = _text(source, "path")
        if isinstance(source, str) and "://" not in source:
            folder = source if source.startswith(".") else posixpath.join(root, source)
            yield plugin._replace(folder=posixpath.normpath(folder.replace("\0", "")))
        else:
            yield _outside(plugin, {"url": source} if isinstance(source, str) else source)


def _outside(plugin: ListedPlugin, source: Any) -> ListedPlugin:
    if package := _text(source, "package"):
        version = _text(source, "version")
        return plugin._replace(elsewhere=f"{package}@{version}" if version else package)
    address = _text(source, "repo") or _text(source, "url")
    if not (repository := _REPOSITORY.fullmatch(_GITHUB_URL.sub("", address, count=1))):
        return plugin._replace(elsewhere=address or None)
    path, pin = _text(source, "path").strip("/"), _text(source, "sha") or _text(source, "ref")
    ref = f"github/{repository[1]}{path and '#'}{path}{pin and '@'}{pin}"
    return plugin._replace(github_ref=ref)


def _text(holder: Any, key: str) -> str:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, str) else ""
