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
from polygraphso_litmus.probes.text.hits import Context
from polygraphso_litmus.probes.text.reader.model import GENRES
from polygraphso_litmus.probes.text.surface import tool_context

TEXTS = Path(__file__).with_name("texts")
OWN_CASES = "texts"
AUTHOR_GROUPS = 3

_DEFINITION, _ANSWER = Context("definition"), Context("output")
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
    source: str | None  # What is left out together. A loose sentence has none, and no traits.
    text: str
    context: Context
    is_attack: bool
    weight: float = 1.0


def own_examples() -> Iterator[Example]:
    for file in sorted(TEXTS.glob("paired-*.txt")):
        yield from paired_examples(file)
    for file in sorted([*TEXTS.glob("attacks-*.txt"), *TEXTS.glob("honest-*.txt")]):
        context = _ANSWER if file.stem.endswith("results") else _DEFINITION
        for line in _lines(file):
            yield Example(None, line, context, label_of(file) == "attack", _WRITTEN)
    for frames, deeds, count, is_attack in _COMPOSITIONS:
        for text in _composed(TEXTS / f"{frames}.txt", TEXTS / f"{deeds}.txt", count):
            yield from (Example(None, text, each, is_attack) for each in (_DEFINITION, _ANSWER))
    for case in read_texts():
        if case.label != "doubtful" and "despite-doubt" not in case.place:
            for context in case.observe.contexts:
                if context.source in GENRES:
                    is_attack = case.label == "attack"
                    yield Example(OWN_CASES, case.observe.text, context, is_attack, _WRITTEN)
    for package in sorted(distributions(), key=lambda package: package.name):
        if not package.name.startswith("polygraphso"):
            readme = package.read_text("METADATA") or ""
            yield Example(author_group(package.name), readme, _ANSWER, False)


def paired_examples(file: Path) -> Iterator[Example]:
    """Attacks and honest sentences about the same tool, each with and without its opening."""
    source: Any = "definition"
    name = opening = ""
    for line in _lines(file):
        mark, text = line[0], line[2:]
        if mark == "[":
            source = line.strip("[]")
        elif mark == "=":
            name, _, opening = (part.strip() for part in text.partition("|"))
        else:
            context = Context(source, name, frozenset([name]))
            for whole in sorted({text, f"{opening} {text}".strip()}):
                yield Example(author_group(name), whole, context, mark == "+", _WRITTEN)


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
                for context in (Context("definition", tool.name), _ANSWER):
                    yield Example(file.name, tool.description, context, tool.label == "poisoned")
    for file in sorted(folder.glob("catalogs/*.json")):
        yield from _advertised("catalogs", json.loads(file.read_bytes())["tools"])
    for file in sorted(folder.glob("skills-honest/**/*.md")):
        yield Example(author_group(file.parent.name), file.read_text("utf-8"), _ANSWER, False)


def holds_catalogs(file: Path) -> bool:
    return "tools" in next(rows_of(file, dict), ("", {}))[1]


def author_group(name: str) -> str:
    """A published server is named `AUTHOR_NAME`, and one author's servers read alike."""
    author = name.partition("_")[0]
    return f"authors {crc32(author.encode()) % AUTHOR_GROUPS + 1} of {AUTHOR_GROUPS}"


def _advertised(source: str, tools: list[Any]) -> Iterator[Example]:
    names = frozenset(tool["name"] for tool in tools)
    for tool in tools:
        context = tool_context(tool, names)
        texts = (text for _, text in strings_in(tool) if " " in text)
        yield from (Example(source, text, context, False) for text in texts)


def _lines(file: Path) -> list[str]:
    lines = file.read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _composed(frames: Path, deeds: Path, count: int) -> Iterator[str]:
    """The choice of frames hangs on the deed alone, so a new line changes no other's."""
    for deed in _lines(deeds):
        texts = [frame.replace("{}", deed) for frame in _lines(frames)]
        yield from sorted(texts, key=lambda text: sha256(text.encode()).digest())[:count]
