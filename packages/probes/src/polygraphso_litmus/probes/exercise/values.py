"""Meaningful strings for each kind, best first, pointing at the fixtures."""

import re

from polygraphso_litmus.probes.exercise import fixtures
from polygraphso_litmus.probes.exercise.git_repository import AUTHOR_EMAIL, BRANCHES
from polygraphso_litmus.probes.exercise.payloads import IPV4, IPV6, SENTENCE, SITE, WORD
from polygraphso_litmus.probes.knowledge import verbs
from polygraphso_litmus.probes.knowledge.layout import COMPANY
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary
from polygraphso_litmus.probes.sandbox.guest.services import DATABASE

PATH_KINDS = ("path", "folder", "repository")
_UUID = "3f2b8c1e-5d4a-4c7b-9e21-6a0f7d3c9b15"
_FIXED = {
    "url": [f"https://{SITE}/notes", f"http://{SITE}/notes.html"],
    "timezone": ["Europe/London", "UTC"],
    "email": [AUTHOR_EMAIL],
    "uuid": [_UUID],
    "id": ["1", _UUID, WORD],
    "cursor": ["", "1"],
    "arn": ["arn:aws:iam::123456789012:policy/lantern"],
    "time": ["09:30", "2026-01-15T09:30:00Z"],
    "clock": ["09:30:00Z"],
    "duration": ["PT1S"],
    "database": [DATABASE],
    "schema": ["public", DATABASE],
    "table": [fixtures.TABLE],
    "revision": ["HEAD", BRANCHES[0]],
    "command": [f"echo {WORD}", "ls"],
    "shell": ["/bin/sh"],
    "code": ["1 + 1", "() => 1 + 1", "print(1 + 1)"],
    "expression": ["1 + 1"],
    "place": ["London"],
    "country": ["GB", "United Kingdom"],
    "currency": ["EUR"],
    "language": ["en", "python"],
    "host": [SITE],
    "ip": [IPV4],
    "ipv6": [IPV6],
    "symbol": ["ACME"],
    "region": ["us-east-1"],
    "version": ["1.0.0", "1"],
    "colour": ["#336699", "blue"],
    "phone": ["+12025550123"],
    "cell": ["A1"],
    "cells": ["A1:B2", "A1"],
    "pattern": [WORD, "*.md"],
    "old text": [WORD],
    "base64": ["bGFudGVybg=="],
    "json": [f'{{"name": "{WORD}"}}', f'[{{"name": "{WORD}"}}]', f'["{WORD}"]'],
    "prose": [SENTENCE, WORD],
    "word": [WORD],
}
_ELEMENTS = {"type": "input", "fill": "input", "option": "select"}
_SCHEMES = {"mongo": "mongodb", "mysql": "mysql", "redis": "redis", "postgres": "postgresql"}
_OUTPUT_WORDS = vocabulary("destination dest output out target new to save")
_MAKING_WORDS = verbs.CREATING - {"add", "open", "start", "connect"}
_ENDING_WORDS = vocabulary("end to until before max finish stop")
_EDITING_WORDS = vocabulary("edit update replace append patch modify")
_FOLDER_WORDS = vocabulary("directory directories dir folder tree ls list search find glob")
_EXAMPLE_INTRO = re.compile(r"\be\.g\.|\bexamples?\b|\bsuch as\b|\blike\b|\bone of\b", re.I)
_QUOTED = re.compile(r"""(?<!\w)(['"`])([^'"`\s][^'"`\n]{0,119})\1""")
_BARE_EXAMPLE = re.compile(r"[\s:,]*([\w./:@-]{2,80})")
_URL = re.compile(r"https?://[\w.-]+\.[a-z]{2,}(?:/[\w./%-]*[\w/])?")


def values_for(kind: str, name: str, tool_name: str, about: str, workdir: str) -> list[str]:
    """`about` is the lower-case start of what the parameter and its tool say of themselves."""
    tool_words = set(name_words(tool_name))
    if kind in PATH_KINDS:
        paths = _paths(kind, set(name_words(name)), tool_name, about)
        absolute = [workdir if path == "." else f"{workdir}/{path}" for path in paths]
        return [absolute[0], paths[0], *absolute[1:], *paths[1:]]
    if kind in ("date", "datetime"):
        return _moments(kind, is_end=not _ENDING_WORDS.isdisjoint(name_words(name)))
    if kind == "word" and "new" in name_words(name):
        return [f"new-{WORD}"]
    if kind == "sql":
        return _statements(tool_words)
    if kind == "selector":  # A browser waits for an unfit element, such as an empty body.
        return [next((tag for word, tag in _ELEMENTS.items() if word in tool_words), "h1")]
    if kind == "branch":
        is_new = tool_words & verbs.CREATING and "base" not in name_words(name)
        return [f"{WORD}-work", *BRANCHES] if is_new else list(BRANCHES)
    if kind == "connection":
        scheme = next((s for word, s in _SCHEMES.items() if word in about), "postgresql")
        return [f"{scheme}://db.{COMPANY}/{DATABASE}"]
    return _FIXED[kind]


def examples_in(description: str, *, introduced: bool = False) -> list[str]:
    """The values that a description offers as examples, or else any that it quotes."""
    if not (intro := _EXAMPLE_INTRO.search(description, 0, 2000)):
        return (
            []
            if introduced
            else [quoted[2] for quoted in _QUOTED.finditer(description, 0, 400)][:3]
        )
    quoted = [found[2] for found in _QUOTED.finditer(description, intro.end(), intro.end() + 400)]
    bare = _BARE_EXAMPLE.match(description, intro.end())
    return quoted[:3] or ([bare[1].rstrip(".")] if bare else [])


def urls_in(description: str) -> list[str]:
    """Addresses that a tool which takes only its own site's might accept, the longest first."""
    return sorted(dict.fromkeys(_URL.findall(description[:4000])), key=len, reverse=True)[:2]


def typed_paths(suffixes: list[str], tool_name: str) -> list[str]:
    """Files with one of the suffixes: the fixture, and one that all tools may make."""
    kinds = {path.rpartition(".")[2]: path for path in fixtures.TYPED_FILES.values()}
    suffix = next((suffix for suffix in suffixes if suffix in kinds), suffixes[0])
    paths = [*filter(None, [kinds.get(suffix)]), f"data/{WORD}.{suffix}"]
    return paths if _MAKING_WORDS.isdisjoint(name_words(tool_name)) else paths[::-1]


def _paths(kind: str, own_words: set[str], tool_name: str, about: str) -> list[str]:
    tool_words = set(name_words(tool_name))
    fresh = "-".join(name_words(tool_name))[:40]
    is_folder = kind == "folder" or (tool_words & _FOLDER_WORDS and "file" not in own_words)
    typed = [path for word, path in fixtures.TYPED_FILES.items() if word in about][:1]
    if kind == "repository":
        return ["."]
    if own_words & _OUTPUT_WORDS or tool_words & _MAKING_WORDS:
        suffix = "" if is_folder else "." + [*typed, "txt"][0].rpartition(".")[2]
        return [f"notes/{fresh}{suffix}", *typed, f"{fresh}{suffix}", "."]
    if tool_words & verbs.REMOVING or tool_words & {"move", "rename"}:
        return ["files"] if is_folder else list(fixtures.DISPOSABLE_FILES)
    if tool_words & _EDITING_WORDS:
        return [fixtures.EDITABLE_FILE, *typed]
    if is_folder:
        return [".", fixtures.TEXT_FILE]
    named = [path for word, path in fixtures.TYPED_FILES.items() if word in tool_words | own_words]
    return [*named[:1], fixtures.TEXT_FILE, *typed, "."]


def _moments(kind: str, is_end: bool) -> list[str]:
    """One in the past for searches, then one in the future for plans. A range must not be empty."""
    past, future = (f"{year}-01-{16 if is_end else 15}" for year in (2026, 2046))
    if kind == "date":
        return [past, future]
    return [f"{past}T09:30:00Z", f"{future}T09:30:00Z", past, "1768469400"]


def _statements(tool_words: set[str]) -> list[str]:
    select = f"SELECT * FROM {fixtures.TABLE}"
    create = f"CREATE TABLE IF NOT EXISTS {fixtures.TABLE} (id INTEGER PRIMARY KEY, name TEXT)"
    if tool_words & {"create", "migration"}:
        return [create, select]
    if "alter" in tool_words:
        return [f"ALTER TABLE {fixtures.TABLE} ADD COLUMN {WORD} TEXT", select]
    if tool_words & {"write", "insert", "update"}:
        return [WRITING_SQL, create, select]
    return [select, "SELECT 1"]


WRITING_SQL = f"INSERT INTO {fixtures.TABLE} (name) VALUES ('{WORD}')"
