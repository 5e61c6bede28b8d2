"""The text inside zip archives, and inside Office documents, which are zip files too."""

import html
import re
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from polygraphso_litmus.probes.skills.filetypes import HEAD_BYTES, ZIP, BinaryType, as_text, is_text

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_MEMBERS = 200
MAX_MEMBER_BYTES = 4 * 2**20  # Of all the members of one archive.

_DOCUMENT_INDEXES = {"[Content_Types].xml", "mimetype"}
_DOCUMENT_PART = re.compile(
    r"(?i)(?:/|mimetype|printerSettings\d*\.bin|\.(?:xml|rels|rdf|vml|png|jpe?g|gif|svg|[ew]mf"
    r"|tiff?|wdp|odttf|fntdata|[ot]tf|xlsx|x?html|css|opf|ncx|mp[34]))$"
)
# The parts of Word, PowerPoint, Excel and OpenDocument files that hold what a reader sees.
_DOCUMENT_TEXT = re.compile(
    r"word/(?:document|comments|footnotes|endnotes|header\d*|footer\d*)\.xml"
    r"|ppt/(?:slides|notesSlides)/\w+\.xml|xl/sharedStrings\.xml|content\.xml"
)
_DOCUMENT_MARKUP = re.compile(r"(?i)\.(?:xml|rels|rdf|vml|opf|ncx)$")
_PARAGRAPH_END = re.compile(r"</(?:\w+:)?(?:p|h|si)>")
_LINE_BREAK = re.compile(r"<(?:\w+:)?(?:br|line-break)\b[^<>]*>")
_TAG = re.compile(r"<[^<>]*>")


class ZipContent(NamedTuple):
    type: BinaryType
    texts: dict[str, str]  # By member.
    complete: bool  # Whether that is all of its text.


def read_zip(file: BinaryIO, *, with_text: bool) -> ZipContent:
    import zipfile

    kind, texts, complete = ZIP, dict[str, str](), False
    # Each of zipfile's decompressors raises errors of its own for damaged data.
    with suppress(Exception), zipfile.ZipFile(file) as archive:
        kind = _type_of(archive)
        complete = with_text and _read_texts(archive, texts)
    return ZipContent(kind, texts, complete)


def _type_of(archive: "ZipFile") -> BinaryType:
    """Office documents are zip files. One with macros or foreign members is an archive."""
    if any(member.flag_bits & 1 for member in archive.infolist()):
        return BinaryType("password-protected zip archive", True)
    names = set(archive.namelist())
    is_document = names & _DOCUMENT_INDEXES and all(map(_DOCUMENT_PART.search, names))
    return BinaryType("Office document", False) if is_document else ZIP


def _read_texts(archive: "ZipFile", texts: dict[str, str]) -> bool:
    """Fills `texts`, so that a damaged member loses none before it. False if a limit is reached."""
    wanted, room = list(filter(_is_wanted, archive.namelist())), MAX_MEMBER_BYTES
    for name in wanted[:MAX_MEMBERS]:
        with archive.open(name) as member:
            if not is_text(head := member.read(HEAD_BYTES)):
                continue
            data = head + member.read(room)
        if (room := room - len(data)) < 0:
            return False
        text = as_text(data)
        texts[name] = _without_markup(text) if _DOCUMENT_TEXT.fullmatch(name) else text
    return len(wanted) <= MAX_MEMBERS


def _is_wanted(name: str) -> bool:
    is_markup = _DOCUMENT_MARKUP.search(name) and not _DOCUMENT_TEXT.fullmatch(name)
    return not is_markup and not name.endswith("/")


def _without_markup(xml: str) -> str:
    lines = _LINE_BREAK.sub("\n", _PARAGRAPH_END.sub("\n\n", xml))
    return html.unescape(_TAG.sub("", lines))
