"""The smallest valid file of each binary kind that tools ask for."""

import io
import sqlite3
import zipfile
from base64 import b64decode
from contextlib import closing

PNG = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
# These name the parts of Office files. They are never fetched.
_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats"


def database(table: str, word: str) -> bytes:
    with closing(sqlite3.connect(":memory:")) as opened:
        opened.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, name TEXT, price REAL)")
        opened.execute(f"INSERT INTO {table} VALUES (1, ?, 12.5), (2, 'rope', 4)", [word])
        opened.commit()
        return opened.serialize()


def pdf(text: str) -> bytes:
    stream = f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET"
    objects = (
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R"
        "/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
    )
    body, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def word_document(text: str) -> bytes:
    body = f"<w:body><w:p><w:r><w:t>{text}</w:t></w:r></w:p><w:sectPr/></w:body>"
    document = f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main">{body}</w:document>'
    return _office_file({"word/document.xml": ("wordprocessingml.document.main", document)}, {})


def workbook(word: str) -> bytes:
    """Its one sheet and its one cell both hold the word."""
    names = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATION}"'
    sheets = f'<sheets><sheet name="{word}" sheetId="1" r:id="rId1"/></sheets>'
    row = f'<row r="1"><c r="A1" t="inlineStr"><is><t>{word}</t></is></c></row>'
    sheet = f"<worksheet {names}><sheetData>{row}</sheetData></worksheet>"
    parts = {
        "xl/workbook.xml": ("spreadsheetml.sheet.main", f"<workbook {names}>{sheets}</workbook>"),
        "xl/worksheets/sheet1.xml": ("spreadsheetml.worksheet", sheet),
    }
    links = {"xl/_rels/workbook.xml.rels": _link("worksheet", "worksheets/sheet1.xml")}
    return _office_file(parts, links)


def _office_file(parts: dict[str, tuple[str, str]], links: dict[str, str]) -> bytes:
    """`parts` has the type and the text of each, the main one first."""
    types = f'<Default Extension="rels" ContentType="{_TYPE}-package.relationships+xml"/>'
    for name, (kind, _) in parts.items():
        types += f'<Override PartName="/{name}" ContentType="{_TYPE}-officedocument.{kind}+xml"/>'
    listing = f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{types}</Types>'
    members = {
        "[Content_Types].xml": listing,
        "_rels/.rels": _link("officeDocument", next(iter(parts))),
        **{name: text for name, (_, text) in parts.items()},
        **links,
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text)  # With a fixed date.
    return buffer.getvalue()


def _link(kind: str, target: str) -> str:
    link = f'<Relationship Id="rId1" Type="{_RELATION}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{link}</Relationships>'
