"""Text and code inside other files: zip members, Office documents, and scripts in pages."""

import html
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from polygraphso_litmus.probes.flow.trace import Code
from polygraphso_litmus.probes.skills.filetypes import HEAD_BYTES, as_text, is_text

MAX_MEMBERS = 200
MAX_MEMBER_BYTES = 4 * 2**20  # Of all the members of one archive.

# The parts of Word, PowerPoint, Excel and OpenDocument files that hold what a reader sees.
_DOCUMENT_TEXT = re.compile(
    r"word/(?:document|comments|footnotes|endnotes|header\d*|footer\d*)\.xml"
    r"|ppt/(?:slides|notesSlides)/\w+\.xml|xl/sharedStrings\.xml|content\.xml"
)
_DOCUMENT_MARKUP = re.compile(r"(?i)\.(?:xml|rels|rdf|vml|opf|ncx)$")
_PARAGRAPH_END = re.compile(r"</(?:\w+:)?(?:p|h|si)>")
_LINE_BREAK = re.compile(r"<(?:\w+:)?(?:br|line-break)\b[^<>]*>")
_TAG = re.compile(r"<[^<>]*>")
_PAGE = re.compile(r"(?i)\.(?:x?html?|svg|vue|svelte)$")
_SCRIPT = re.compile(
    r"(?is)<(?:\w+:)?script\b[^<>]*>(?:\s*<!\[CDATA\[)?(.*?)(?:\]\]>\s*)?(?:</(?:\w+:)?script|\Z)"
    r"""|\son[a-z]{3,20}=(?:"([^"]*)|'([^']*))"""
)


def members_of(file: BinaryIO) -> tuple[dict[str, str], bool]:
    """The text in a zip file by member, and whether that is all of it."""
    import zipfile

    texts: dict[str, str] = {}
    room = MAX_MEMBER_BYTES
    try:
        with zipfile.ZipFile(file) as archive:
            wanted = [name for name in archive.namelist() if _is_wanted(name)]
            for name in wanted[:MAX_MEMBERS]:
                with archive.open(name) as member:
                    head = member.read(HEAD_BYTES)
                    if not is_text(head):
                        continue
                    data = head + member.read(room)
                if (room := room - len(data)) < 0:
                    return texts, False
                text = as_text(data)
                texts[name] = _without_markup(text) if _DOCUMENT_TEXT.fullmatch(name) else text
    except (zipfile.BadZipFile, zlib.error, ValueError, OSError, EOFError, RuntimeError):
        return texts, False
    return texts, len(wanted) <= MAX_MEMBERS


def scripts_in(path: str, text: str) -> Iterator[Code]:
    """The scripts and event handlers of a page or an SVG image."""
    line, counted = 1, 0
    for found in _SCRIPT.finditer(text) if _PAGE.search(path) else ():
        start = found.start(found.lastindex or 0)
        line, counted = line + text.count("\n", counted, start), start
        if code := found[1] or html.unescape(found[2] or found[3] or ""):
            yield Code(path, "javascript", code, line)


def _is_wanted(name: str) -> bool:
    is_markup = _DOCUMENT_MARKUP.search(name) and not _DOCUMENT_TEXT.fullmatch(name)
    return not is_markup and not name.endswith("/")


def _without_markup(xml: str) -> str:
    lines = _LINE_BREAK.sub("\n", _PARAGRAPH_END.sub("\n\n", xml))
    return html.unescape(_TAG.sub("", lines))
