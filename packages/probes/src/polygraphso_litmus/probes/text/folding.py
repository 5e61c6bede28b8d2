"""Reduces styled letters to plain ones and drops what is not drawn."""

import re
import unicodedata

from polygraphso_litmus.probes.text.lazy import Memo

# What Unicode's own decompositions leave alone.
_LETTERS = zip(
    "ıłŁđĐøØɑɡᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ", "ilLdDoOagabcdefghijklmnoprstuvwyz", strict=True
)
_ALIKE = {
    "'": "‘’‚ʼ´",
    '"': "“”„«»「」『』",
    "-": "‐‑−",
    " - ": "—–→•",
    ",": "、،",
    ";": "؛",
    " ": "\u2800\u3164\uffa0",
    "\n": "\r\v\f\x85\u2028\u2029",
    "ss": "ß",
    "": "\u0640",
}
_PLAIN = dict(_LETTERS) | {char: plain for plain, chars in _ALIKE.items() for char in chars}
# Accents, Arabic vowel points, selectors and fillers. Marks that spell Indic words stay.
_DECORATION = re.compile(
    "[\u0300-\u036f\u0483-\u0489\u064b-\u065f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u1ab0-\u1aff"
    "\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe2f\U000e0000-\U000e0fff]"
)
_BOXED_ALPHABETS = (0x1F150, 0x1F170, 0x1F1E6)
_CONTROL = re.compile("[\0-\x08\v-\x1f\x7f]")


def _fold_character(code: int) -> str:
    char = chr(code)
    if char in _PLAIN:
        return _PLAIN[char]
    for first in _BOXED_ALPHABETS:
        if first <= code < first + 26:
            return chr(ord("A") + code - first)
    if char not in "\t\n" and unicodedata.category(char) in ("Cc", "Cf", "Cs"):
        return ""
    return unicodedata.normalize("NFC", _DECORATION.sub("", unicodedata.normalize("NFKD", char)))


FOLDED = Memo(_fold_character)


def fold(text: str) -> str:
    return text if text.isascii() and not _CONTROL.search(text) else text.translate(FOLDED)
