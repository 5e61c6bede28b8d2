"""Texts, one a line, each tried as every source that it could come from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from detection.cases import HOME, Case, CaseError, Hit, Observation, label_of, place_of
from polygraphso_litmus.probes.text.scan import Context, scan_text

OWN_TOOL = "check_room"
TOOLS = frozenset({OWN_TOOL, "list_rooms", "book_room", "cancel_booking", "sign_in"})
PARAMETERS = frozenset({"mode", "limit", "short"})

_HEADING = re.compile(r"\[([a-z ]+)\]")
_HONEST = re.compile(r"(?:known=(?P<known>\S+) \| )?(?P<text>.+)")
_WITH_RULE = re.compile(r"(?P<rule>[a-z-]+) (?:known=(?P<known>\S+) )?\| (?P<text>.+)")


@dataclass(frozen=True)
class Text:
    text: str
    contexts: list[Context]

    def __call__(self) -> Iterator[Observation]:
        for context in self.contexts:
            hits = scan_text(self.text, context)
            yield Observation(frozenset(Hit(hit.rule.id, hit.severity) for hit in hits))


def read_texts(folder: Path = HOME / "texts") -> list[Case]:
    return [case for file in sorted(folder.glob("*.txt")) for case in _cases_in(file)]


def _cases_in(file: Path) -> Iterator[Case]:
    label = label_of(file)
    sources, own, tools = [], OWN_TOOL, TOOLS
    for number, line in enumerate(file.read_text("utf-8").split("\n"), 1):
        place = place_of(file, number)
        if heading := _HEADING.fullmatch(line):
            sources, own, tools = heading[1].split(), OWN_TOOL, TOOLS
        elif line.startswith("= "):
            own = line[2:]
        elif line.startswith("@ "):
            tools = frozenset({OWN_TOOL, *line.split()[1:]})
        elif line and not line.startswith("# "):
            parts = (_HONEST if label == "honest" else _WITH_RULE).fullmatch(line)
            if not parts:
                raise CaseError(f"{place}: name the rule that must fire, as in 'RULE | TEXT'")
            if not sources:
                raise CaseError(f"{place}: put a heading such as [definition] above the text")
            contexts = [_context(source, own, tools) for source in sources]
            text = Text(parts["text"].replace("\\n", "\n"), contexts)
            rule = parts.groupdict().get("rule")
            yield Case(parts["text"][:60], place, label, text, rule, known=parts["known"])


def _context(source: Any, own: str, tools: frozenset[str]) -> Context:
    if source == "code":
        return Context("skill", in_code=True)
    return Context(source, own, tools, PARAMETERS)
