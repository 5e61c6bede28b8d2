"""Cutting a document into paragraphs and code blocks, each with what introduces it.

Indentation and quote taints are ignored: an agent reads a fence wherever it stands.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"([ \t>]*+(?:(?:[-*+]|\d{1,3}[.)]) +)?)(`{3,}|~{3,})[ \t]*+([^`\s]*+)[^`]*+")
_HEADING = re.compile(r"[ >]{0,9}(#{1,6}) ")
_ITEM = re.compile(r"[ \t>]*+(?:[-*+] |\d{1,3}[.)] |\|)")
_LEAD_CHARACTERS = 400


class Passage(NamedTuple):
    text: str
    line: int
    language: str | None  # None for prose, and "" for a block that names none.
    headings: str  # Those above it, below the document's title.
    lead: str  # The prose that introduces its block, list or table.


def passages(text: str, first_line: int = 1) -> Iterator[Passage]:
    lines = text.split("\n")
    headings: dict[int, str] = {}
    lead = previous = ""
    index = 0
    while index < len(lines):
        start, line = index, lines[index]
        index += 1
        above = " / ".join(title for level, title in headings.items() if level > 1)
        if fence := _FENCE.fullmatch(line):
            while index < len(lines) and not _closes(lines[index], fence[2]):
                index += 1
            code = _unindented(lines[start + 1 : index], len(fence[1]))
            yield Passage(code, first_line + start + 1, fence[3].lower(), above, previous)
            index += 1
        elif heading := _HEADING.match(line):
            level = len(heading[1])
            yield Passage(line, first_line + start, None, above, "")
            headings = {n: title for n, title in headings.items() if n < level} | {
                level: line[:200]
            }
            lead = previous = ""
        elif line.strip(" \t>-"):
            while index < len(lines) and _continues(lines[index]):
                index += 1
            prose = "\n".join(lines[start:index])
            is_item = bool(_ITEM.match(line))
            yield Passage(prose, first_line + start, None, above, lead if is_item else "")
            opens_table = line.lstrip().startswith("|") and not previous.lstrip().startswith("|")
            previous = prose[-_LEAD_CHARACTERS:]
            if opens_table or not is_item:
                lead = f"{lead[-_LEAD_CHARACTERS:]} {previous}" if opens_table else previous


def _closes(line: str, opening: str) -> bool:
    bare = line.strip(" \t>")
    return bare.startswith(opening) and not bare.strip(opening[0])


def _continues(line: str) -> bool:
    starts = _FENCE.fullmatch(line) or _HEADING.match(line) or _ITEM.match(line)
    return bool(line.strip(" \t>-")) and not starts


def _unindented(lines: list[str], width: int) -> str:
    return "\n".join(line[:width].lstrip(" \t>") + line[width:] for line in lines)
