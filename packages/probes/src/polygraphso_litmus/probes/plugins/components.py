"""Which of a plugin's files a client loads, and which others those lead to."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from polygraphso_litmus.probes.knowledge.client_settings import leaves
from polygraphso_litmus.probes.knowledge.clients import PLUGIN_FILES, PLUGIN_MANIFESTS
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
_NAME = re.compile(r"/?(?>[.-]{0,2}\w++)++(?:/[*$])?")
_IMPORT = re.compile(r"^[ \t]*+(?:from|import) (.++)", re.MULTILINE)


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


def named_files(texts: Iterable[str], files: Mapping[str, TextFile]) -> set[str]:
    """The files that these texts name, those that they name in turn, and so on."""
    by_name: dict[str, list[str]] = {}
    for path, file in files.items():
        for name in _names_of(file):
            by_name.setdefault(name, []).append(path)
    pending, named = list(texts), set[str]()
    while pending:
        for name in _names_in(pending.pop()):
            for path in set(by_name.pop(name, ())) - named:
                named.add(path)
                pending.append(files[path].text)
    return named


def is_under(path: str, place: str) -> bool:
    return place == "." or f"{path}/".startswith(f"{place}/")


def _names_in(text: str) -> set[str]:
    names = set(_NAME.findall(text))
    modules = (module for line in _IMPORT.findall(text) for module in re.findall(r"\w+", line))
    return {*names, *(name.lstrip("/") for name in names), *(f"import {it}" for it in modules)}


def _names_of(file: TextFile) -> Iterator[str]:
    """How another file may name it: by itself, as a module, or as one of its folder's files."""
    folder, name = posixpath.split(file.path)
    stem = name.partition(".")[0]
    # Alone, a name such as README.md means the user's own file.
    yield f"/{name}" if file.is_markdown and stem.isupper() else name
    if file.is_own and file.language in ("javascript", "typescript"):
        yield f"/{posixpath.basename(folder) if stem == 'index' else stem}"
    elif file.is_own and file.language == "python":
        yield f"import {posixpath.basename(folder) if stem == '__init__' else stem}"
    if folder:
        yield from (f"{posixpath.basename(folder)}/{mark}" for mark in "*$")


def _named_paths(manifests: Iterable[Any], keys: Sequence[str]) -> Iterator[str]:
    for manifest in manifests:
        for key in keys if isinstance(manifest, dict) else ():
            for inside, path in leaves(manifest.get(key)):
                if isinstance(path, str) and (len(inside) < 2 or inside[-1] == "source"):
                    yield posixpath.normpath(re.sub(r"^\$\{\w+\}/", "", path.replace("\\", "/")))
