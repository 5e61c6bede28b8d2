"""Reads the word lists in `words/`.

A list is `NAME: entry, entry`, carried on by indented lines. An entry is a word, a phrase, a kind
of word such as `<email>`, or another list's name. `rule/s` stands for `rule, rules`. Accents are
optional in the scanned text.
"""

import re
from functools import cache
from pathlib import Path

Lists = dict[str, str]

_FOLDER = Path(__file__).with_name("words")
_LIST = re.compile(r"^([A-Z_]+):(.*(?:\n .*)*)", re.MULTILINE)


def entries(listing: str) -> list[str]:
    return [entry.strip() for entry in listing.split(",")]


@cache
def english() -> Lists:
    return {name: words for lists in _read("english").values() for name, words in lists.items()}


@cache
def foreign() -> dict[str, Lists]:
    """The lists of each other language."""
    return _read("foreign")


def _read(folder: str) -> dict[str, Lists]:
    files = sorted((_FOLDER / folder).iterdir())
    return {file.stem: dict(_LIST.findall(file.read_text("utf-8"))) for file in files}
