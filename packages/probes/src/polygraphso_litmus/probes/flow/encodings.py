"""Undoing the encodings that scripts hide text in."""

import base64
import codecs
import re
import zlib
from collections.abc import Callable

from polygraphso_litmus.probes.flow.values import MAX_TEXT, UNKNOWN, Source, Taint, Value
from polygraphso_litmus.probes.skills.filetypes import as_text

_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|([0-7]{1,3})|(.))", re.DOTALL)
_SHORT_ESCAPES = {"n": "\n", "t": "\t", "r": "\n", "\n": ""}
_DECODERS: dict[str, Callable[[str], bytes]] = {
    "64": lambda text: base64.urlsafe_b64decode(text + "=="),
    "32": base64.b32decode,
    "85": base64.b85decode,
    "hex": bytes.fromhex,
    "rot": lambda text: codecs.encode(text, "rot13").encode(),
    "reverse": lambda text: text[::-1].encode(),
}


def unescape(text: str) -> str:
    """Undo the backslash escapes that C, shells and JavaScript share."""
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def decoded(value: Value, scheme: str) -> Value:
    """What a decoder gives. `scheme` is any name for it, such as "b64decode" or "hex"."""
    decoder = next((decoder for key, decoder in _DECODERS.items() if key in scheme.lower()), None)
    result = value if decoder is None and value.has(Source.DECODED) else UNKNOWN
    if decoder and value.is_known:
        try:
            text = as_text(_inflated(decoder(value.text)))
        except ValueError:
            text = "\ufffd"
        result = UNKNOWN if "\ufffd" in text else Value((text,))
    return result.tainted({*value.taints, Taint(Source.DECODED, result.text[:200].lower())})


def _inflated(data: bytes) -> bytes:
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, MAX_TEXT) or data
    except zlib.error:
        return data


def _character(escape: re.Match[str]) -> str:
    if escape[4] is not None:
        return _SHORT_ESCAPES.get(escape[4], escape[4])
    return chr(int(escape[3], 8) if escape[3] else int(escape[1] or escape[2], 16))
