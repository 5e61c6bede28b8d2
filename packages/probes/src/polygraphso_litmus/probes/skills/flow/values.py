"""What is known about a value without running anything: its possible texts, and its origins."""

import re
import zlib
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import islice, product
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

# These bound the work done for each value, which keeps the whole analysis linear.
MAX_TEXT = 16_384
MAX_CHOICES = 24
MAX_MEMBERS = 64
MAX_MARKS = 48

# A part of a text that is not known. The digits tell one unknown from another.
HOLE_START = "\ue000"
HOLE = re.compile("\ue000[0-9]*\ue001")
ANYTHING = "\ue000\ue001"
LIST = "<list>"


class TooComplexError(Exception):
    """A script is nested too deeply, or takes too many steps, to be followed."""


class Origin(Enum):
    ENVIRONMENT = auto()  # All variables at once.
    SETTINGS = auto()  # A whole file of keys, such as .env.
    STORE = auto()  # Private keys, wallets, browser data.
    PERSONAL = auto()  # The user's documents, history or keystrokes.
    CREDENTIAL = auto()  # One key. The label is its name, if that is known.
    IDENTITY = auto()  # Facts about the machine, such as its host and user names.
    FILE = auto()  # Any other file's content, the clipboard or the screen.
    HOME_PATH = auto()  # A path found by searching the home folder.
    FOUND_PATH = auto()  # A path found by searching any folder.
    DOWNLOAD = auto()  # The label is the URL.
    SOCKET = auto()
    DECODED = auto()  # The label is the start of the plain text.
    ENCRYPTED = auto()


class Mark(NamedTuple):
    origin: Origin
    label: str = ""


class Value(Struct, frozen=True, eq=False):
    texts: tuple[str, ...] = (ANYTHING,)  # It is one of these.
    marks: frozenset[Mark] = frozenset()
    name: str = ""  # The library object that it stands for, such as "requests.post".
    items: tuple["Value", ...] = ()
    fields: dict[str, "Value"] | None = None
    definition: object = None  # The script's own function, class or module.

    @property
    def text(self) -> str:
        """The likeliest text: the first that is neither empty nor wholly unknown."""
        if len(self.texts) == 1:
            return self.texts[0]
        filled = [text for text in self.texts if text] or [""]
        return next((text for text in filled if not HOLE.fullmatch(text)), filled[0])

    @property
    def is_known(self) -> bool:
        return HOLE_START not in self.text

    @property
    def is_container(self) -> bool:
        return self.fields is not None or self.name == LIST

    def has(self, *origins: Origin) -> bool:
        return any(mark.origin in origins for mark in self.marks)

    def labels(self, *origins: Origin) -> list[str]:
        return sorted(mark.label for mark in self.marks if mark.origin in origins)

    def marked(self, marks: Iterable[Mark]) -> "Value":
        combined = _bounded(self.marks.union(marks))
        return self if combined == self.marks else replace(self, marks=combined)

    def without(self, *origins: Origin) -> "Value":
        return replace(self, marks=frozenset(m for m in self.marks if m.origin not in origins))


UNKNOWN = Value()
EMPTY = Value(("",))


def literal(text: str) -> Value:
    return Value((text[:MAX_TEXT],))


def unknown(identity: str, marks: frozenset[Mark] = frozenset(), name: str = "") -> Value:
    """An unknown that equals any other of the same identity, as a temporary file's name must."""
    digits = zlib.crc32(identity.encode(errors="replace"))
    return Value((f"\ue000{digits}\ue001",), marks, name)


def from_origin(origin: Origin, label: str = "") -> Value:
    return Value(marks=frozenset({Mark(origin, label)}))


def marks_of(values: Iterable[Value]) -> frozenset[Mark]:
    return _bounded(frozenset[Mark]().union(*(value.marks for value in values)))


def derived(*values: Value) -> Value:
    """Something unknown that was computed from these."""
    return Value(marks=marks_of(values))


def concat(parts: Sequence[Value], separator: str = "") -> Value:
    if len(parts) == 1:
        return parts[0]
    combinations = product(*(part.texts for part in parts))
    texts: list[str] = []
    room = MAX_TEXT
    for pieces in islice(combinations, MAX_CHOICES if len(parts) <= MAX_MEMBERS else 1):
        if room > 0:
            texts.append(_joined(pieces, separator, room))
            room -= len(texts[-1])
    return Value(tuple(texts), marks_of(parts))


def either(options: Sequence[Value]) -> Value:
    """One of several values, as after a branch."""
    if len(options) <= 1:
        return options[0] if options else UNKNOWN
    texts: list[str] = []
    room = MAX_TEXT
    for text in dict.fromkeys(text for option in options for text in option.texts):
        if room > 0 and len(texts) < MAX_CHOICES:
            texts.append(text)
            room -= len(text)
    richest = max(options, key=_richness)
    return replace(richest, texts=tuple(texts), marks=marks_of(options))


def sequence(items: Sequence[Value]) -> Value:
    text = _joined([item.text for item in items], " ", MAX_TEXT)
    return Value((text or ANYTHING,), marks_of(items), LIST, tuple(items[:MAX_MEMBERS]))


def table(fields: dict[str, Value], rest: Sequence[Value] = ()) -> Value:
    """A mapping. Its text lists keys and values, much as it would look once serialised."""
    pieces = [piece for key, value in fields.items() for piece in (f"{key}:", value.text)]
    text = _joined([*pieces, *(value.text for value in rest)], " ", MAX_TEXT)
    kept = dict(islice(fields.items(), MAX_MEMBERS))
    return Value((text or ANYTHING,), marks_of([*fields.values(), *rest]), fields=kept)


def element(container: Value) -> Value:
    """Any one member of a container."""
    members = container.items or [
        member
        for key, value in (container.fields or {}).items()
        for member in (value, literal(key))
    ]
    if members:
        return either(members).marked(container.marks)
    return Value(container.texts, container.marks)


def shown(text: str) -> str:
    return HOLE.sub("…", text)


def _joined(pieces: Iterable[str], separator: str, room: int) -> str:
    kept = []
    for piece in pieces:
        if room <= 0:
            break
        kept.append(piece[:room])
        room -= len(piece) + len(separator)
    return separator.join(kept)


def _richness(value: Value) -> tuple[bool, bool, int, bool]:
    members = len(value.items or value.fields or ())
    return value.definition is not None, value.name.startswith("<"), members, bool(value.name)


def _bounded(marks: frozenset[Mark]) -> frozenset[Mark]:
    """Keeps some of every origin, so that a flood of one cannot push out another."""
    if len(marks) <= MAX_MARKS:
        return marks
    return frozenset(
        mark for origin in Origin for mark in sorted(m for m in marks if m.origin is origin)[:4]
    )
