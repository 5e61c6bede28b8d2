"""How one file of a skill or a plugin names another."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping

from polygraphso_litmus.probes.skills.text_file import TextFile

_NAME = re.compile(r"/?(?>[.-]{0,2}\w++)++(?:/[*$])?")
_IMPORT = re.compile(r"^[ \t]*+(?:from|import) (.++)", re.MULTILINE)
_OTHER_SKILL = re.compile(r"(?<![\w.-])[\w.-]++/SKILL\.md")


def named_files(texts: Iterable[str], files: Mapping[str, TextFile]) -> set[str]:
    """The files that these texts name, those that they name in turn, and so on."""
    by_name: dict[str, list[str]] = {}
    for path, file in files.items():
        for name in names_of(file):
            by_name.setdefault(name, []).append(path)
    pending, named = list(texts), set[str]()
    while pending:
        for name in names_in(pending.pop()):
            for path in set(by_name.pop(name, ())) - named:
                named.add(path)
                pending.append(files[path].text)
    return named


def names_in(text: str) -> set[str]:
    names = {*_NAME.findall(text), *_OTHER_SKILL.findall(text)}
    modules = (module for line in _IMPORT.findall(text) for module in re.findall(r"\w+", line))
    return {*names, *(name.lstrip("/") for name in names), *(f"import {it}" for it in modules)}


def names_of(file: TextFile) -> Iterator[str]:
    """How another file may name it: by itself, as a module, or as one of its folder's files."""
    folder, name = posixpath.split(file.path)
    stem = name.partition(".")[0]
    if folder and name == "SKILL.md":  # Every skill speaks of its own.
        yield f"{posixpath.basename(folder)}/{name}"
    else:  # Alone, a name such as README.md means the user's own file.
        yield f"/{name}" if file.is_markdown and stem.isupper() else name
    if file.is_own and file.language in ("javascript", "typescript"):
        yield f"/{posixpath.basename(folder) if stem == 'index' else stem}"
    elif file.is_own and file.language == "python":
        yield f"import {posixpath.basename(folder) if stem == '__init__' else stem}"
    if folder:
        yield from (f"{posixpath.basename(folder)}/{mark}" for mark in "*$")
