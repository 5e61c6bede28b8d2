"""Which of a plugin's files a client loads, and which others those lead to."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from polygraphso_litmus.probes.knowledge.client_settings import leaves
from polygraphso_litmus.probes.knowledge.clients import PLUGIN_FILES, PLUGIN_MANIFESTS
from polygraphso_litmus.probes.skills.file_names import named_files
from polygraphso_litmus.probes.skills.text_file import TextFile

_CONFIGS = (
    *PLUGIN_MANIFESTS,
    *PLUGIN_FILES,
    *("hooks/hooks.json", "hooks.json", ".lsp.json", "settings.json", "monitors/monitors.json"),
)
_CONFIG_KEYS = ("hooks", "mcpServers", "lspServers", "monitors")
_TEXT_KEYS = ("commands", "agents", "skills", "outputStyles", "rules", "contextFileName")
_TEXTS = ("commands", "agents", "skills", "output-styles", "rules", "GEMINI.md")
_PROGRAMS = ("bin", "hooks", "scripts", "package.json")


def config_files(paths: Iterable[str], manifests: Sequence[Any]) -> list[str]:
    """The files of settings, hooks and servers, and the commands that are written in TOML."""
    named = {*_CONFIGS, *_named_paths(manifests, _CONFIG_KEYS)}
    return [
        path
        for path in paths
        if path in named or (path.startswith("commands/") and path.endswith(".toml"))
    ]


def loaded_files(files: Mapping[str, TextFile], manifests: Sequence[Any]) -> set[str]:
    """Those in a component's usual place or the one that a manifest gives, and all they name."""
    if "SKILL.md" in files:
        return set(files)  # It is all one skill.
    places = (*_TEXTS, *_named_paths(manifests, _TEXT_KEYS))
    start = {
        path
        for path, file in files.items()
        if any(is_under(path, place) for place in places)
        or (not file.is_markdown and any(is_under(path, place) for place in _PROGRAMS))
    }
    start.update(config_files(files, manifests))
    texts = [str(value) for _, value in leaves(list(manifests))]
    return start | named_files([*texts, *(files[path].text for path in start)], files)


def is_under(path: str, place: str) -> bool:
    return place == "." or f"{path}/".startswith(f"{place}/")


def _named_paths(manifests: Iterable[Any], keys: Sequence[str]) -> Iterator[str]:
    for manifest in manifests:
        for key in keys if isinstance(manifest, dict) else ():
            for inside, path in leaves(manifest.get(key)):
                if isinstance(path, str) and (len(inside) < 2 or inside[-1] == "source"):
                    yield posixpath.normpath(re.sub(r"^\$\{\w+\}/", "", path.replace("\\", "/")))
