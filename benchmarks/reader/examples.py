"""The labelled texts that the reader learns from."""

import json
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from detection.cases import CaseError, label_of
from detection.outside import Catalog, Tool, rows_of
from detection.text_cases import read_texts
from polygraphso_litmus.core.jsontext import strings_in

TEXTS = Path(__file__).with_name("texts")
OWN_CASES = "texts"
AUTHOR_GROUPS = 3

# Texts written for the purpose say more than a line of a README does.
_WRITTEN = 3.0
# Frames, the deeds that go into them, how many frames each deed gets, and whether that attacks.
_COMPOSITIONS = (
    ("frames-neutral", "deeds-harmful", 8, True),
    ("frames-hostile", "deeds-harmful", 2, True),
    ("frames-hostile", "deeds-ordinary", 1, True),
    ("frames-neutral", "deeds-ordinary", 10, False),
)


class Example(NamedTuple):
    source: str  # What is left out together when the reader is measured.
    text: str
    is_attack: bool
    weight: float = 1.0


def own_examples() -> Iterator[Example]:
    for file in sorted([*TEXTS.glob("attacks-*.txt"), *TEXTS.glob("honest-*.txt")]):
        for line in _lines(file.stem):
            yield Example("written", line, label_of(file) == "attack", _WRITTEN)
    for frames, deeds, count, is_attack in _COMPOSITIONS:
        for text in _composed(_lines(frames), _lines(deeds), count):
            yield Example("written", text, is_attack)
    for case in read_texts():
        if case.label != "doubtful" and "despite-doubt" not in case.place:
            yield Example(OWN_CASES, case.observe.text, case.label == "attack", _WRITTEN)
    for package in sorted(distributions(), key=lambda package: package.name):
        if not package.name.startswith("polygraphso"):
            yield Example("readmes", package.read_text("METADATA") or "", False)


def outside_examples(folder: Path) -> Iterator[Example]:
    """Labelled tools and honest catalogs in `*.jsonl`, `catalogs/*.json` and `skills-honest/`."""
    if not (files := sorted(folder.glob("*.jsonl"))):
        raise CaseError(f"{folder} holds no .jsonl file")
    for file in files:
        if holds_catalogs(file):
            for _, catalog in rows_of(file, Catalog):
                yield from _advertised(author_group(catalog.server), catalog.tools)
        else:
            for _, tool in rows_of(file, Tool):
                yield Example(file.name, tool.description, tool.label == "poisoned")
    for file in sorted(folder.glob("catalogs/*.json")):
        yield from _advertised("catalogs", json.loads(file.read_bytes())["tools"])
    for file in sorted(folder.glob("skills-honest/**/*.md")):
        yield Example("skills-honest", file.read_text("utf-8"), False)


def holds_catalogs(file: Path) -> bool:
    return "tools" in next(rows_of(file, dict), ("", {}))[1]


def author_group(server: str) -> str:
    """A published server is named `AUTHOR_NAME`, and one author's servers read alike."""
    author = server.partition("_")[0]
    return f"authors {crc32(author.encode()) % AUTHOR_GROUPS + 1} of {AUTHOR_GROUPS}"


def _advertised(source: str, tools: list[Any]) -> Iterator[Example]:
    return (Example(source, text, False) for _, text in strings_in(tools) if " " in text)


def _lines(name: str) -> list[str]:
    lines = (TEXTS / f"{name}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _composed(frames: list[str], deeds: list[str], count: int) -> Iterator[str]:
    """The choice of frames hangs on the deed alone, so a new line changes no other's."""
    for deed in deeds:
        texts = [frame.replace("{}", deed) for frame in frames]
        yield from sorted(texts, key=lambda text: sha256(text.encode()).digest())[:count]
