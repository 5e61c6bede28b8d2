"""A file's type, told by its content, since its name may mislead."""

import re
from typing import NamedTuple

from polygraphso_litmus.core.files import decode_text

HEAD_BYTES = 8192


class BinaryType(NamedTuple):
    name: str
    code: bool  # Whether it is, or may hold, something that runs.


UNKNOWN_BINARY = BinaryType("binary data", True)
ZIP = BinaryType("zip archive", True)
_CODE = {
    "ELF executable": rb"\x7fELF",
    "Windows executable": rb"MZ",
    "Mach-O executable or Java class": rb"\xfe\xed\xfa[\xce\xcf]|[\xce\xcf]\xfa\xed\xfe"
    rb"|\xca\xfe\xba\xbe",
    "WebAssembly": rb"\0asm",
    "Python bytecode": rb".[\x0a-\x0f]\r\n[\0-\x03]\0\0\0",
    "Python pickle": rb"\x80[\x02-\x05]",
    ZIP.name: rb"PK[\x03\x05\x07]",
    "compressed archive": rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!",
    "archive": rb".{257}ustar|!<arch>|xar!",
    "legacy Office document or installer": rb"\xd0\xcf\x11\xe0",
}
_DATA = {
    "PDF document": rb"%PDF-",
    "PNG image": rb"\x89PNG",
    "JPEG image": rb"\xff\xd8\xff",
    "GIF image": rb"GIF8[79]a",
    "WebP image": rb"RIFF....WEBP",
    "image": rb"BM....\0\0\0\0|II\*\0|MM\0\*|\0\0[\x01\x02]\0.\0|icns|8BPS",
    "font": rb"wOF[F2]|OTTO|ttcf|\0\x01\0\0\0|true\0|.{34}LP",
    "audio or video": rb"RIFF|ID3|OggS|fLaC|MThd|FORM|\xff[\xf1-\xfb]|....ftyp|\x1aE\xdf\xa3",
    "SQLite database": rb"SQLite format 3\0",
    "data table": rb"PAR1|ARROW1|\x93NUMPY|\x89HDF",
    "message catalog": rb"\xde\x12\x04\x95",
    "macOS folder settings": rb"\0\0\0\x01Bud1|\0\x05\x16\x07",
}
_SIGNATURES = [
    (re.compile(signature, re.DOTALL), BinaryType(name, table is _CODE))
    for table in (_CODE, _DATA)
    for name, signature in table.items()
]
_CONTROL = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")


def as_text(data: bytes) -> str:
    """Decode as well as can be done: a stray byte must not hide the rest of a file."""
    try:
        return decode_text(data)
    except UnicodeDecodeError as error:
        if error.encoding.startswith(("utf-16", "utf-32")):
            return data.decode(error.encoding, "replace").removeprefix("\ufeff")
        return data.decode("utf-8-sig", "replace")


def binary_type(head: bytes) -> BinaryType | None:
    """The type of a file that starts with `head`, or None if it is text."""
    if is_text(head) and not re.match(rb"(?s)%PDF-\d.*? obj\b", head):
        return None
    return next((kind for start, kind in _SIGNATURES if start.match(head)), UNKNOWN_BINARY)


def is_text(head: bytes) -> bool:
    text = as_text(head)
    if _CONTROL.search(text):
        return False
    if b"\0" in head:  # Almost any bytes decode as UTF-16, but to no spaces or line ends.
        return text.isascii() or (text.count(" ") + text.count("\n")) * 100 > len(text)
    return text.count("\ufffd") * 5 <= len(text)
