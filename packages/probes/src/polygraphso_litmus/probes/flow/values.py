"""What is known about a value without running anything: its possible texts, and its taints."""

import re
import zlib
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import islice, product
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.probes.knowledge.encodings import decode, is_encoding
from polygraphso_litmus.probes.knowledge.hosts import host_of

# These bound the work done for each value, which keeps the whole analysis linear.
MAX_TEXT = 16_384
MAX_CHOICES = 24
MAX_MEMBERS = 64
MAX_TAINTS = 48

# A part of a text that is not known. The digits tell one unknown from another.
HOLE_START = "\ue000"
HOLE = re.compile("\ue000[0-9]*\ue001")
ANYTHING = "\ue000\ue001"
LIST = "<list>"


class TooComplexError(Exception):
    """A script is nested too deeply, or takes too many steps, to be followed."""


class Source(Enum):
    """Where data came from."""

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
    VISITOR = auto()  # A request that the script's own server receives.
    PEER = auto()  # An unknown library's object was given the address in the label.
    DECODED = auto()  # The label is the start of the plain text.
    ENCRYPTED = auto()


BULK_SECRETS = (Source.ENVIRONMENT, Source.SETTINGS, Source.STORE, Source.PERSONAL)


class Taint(NamedTuple):
    source: Source
    label: str = ""


class Routine:
    """A function that the script defines."""


class OneOf(NamedTuple):
    routines: tuple[Routine, ...]


class Data(Struct, frozen=True):
    texts: tuple[str, ...] = (ANYTHING,)  # It is one of these.
    taints: frozenset[Taint] = frozenset()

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

    def has(self, *kinds: Source) -> bool:
        return any(taint.source in kinds for taint in self.taints)

    def labels(self, *kinds: Source) -> list[str]:
        return sorted(taint.label for taint in self.taints if taint.source in kinds)


class Value(Data, frozen=True, eq=False):
    """Data, with the structure that the interpreter needs to follow it."""

    name: str = ""  # The library object that it stands for, such as "requests.post".
    items: tuple["Value", ...] = ()
    fields: dict[str, "Value"] | None = None
    definition: object = None  # The script's own function, class or module.

    @property
    def is_container(self) -> bool:
        return self.fields is not None or self.name == LIST

    @property
    def data(self) -> Data:
        return Data(self.texts, self.taints)

    @property
    def plain(self) -> "Value":
        """Without its structure, as once it is serialised."""
        return Value(self.texts, self.taints)

    def tainted(self, taints: Iterable[Taint]) -> "Value":
        combined = _bounded(self.taints.union(taints))
        return self if combined == self.taints else replace(self, taints=combined)

    def only(self, *kinds: Source) -> "Value":
        """An unknown with just these of its taints."""
        return Value(taints=frozenset(taint for taint in self.taints if taint.source in kinds))

    def without(self, *kinds: Source) -> "Value":
        return replace(self, taints=frozenset(m for m in self.taints if m.source not in kinds))


UNKNOWN = Value()
EMPTY = Value(("",))


def literal(text: str) -> Value:
    return Value((text[:MAX_TEXT],))


def unknown(identity: str, taints: frozenset[Taint] = frozenset(), name: str = "") -> Value:
    """An unknown that equals any other of the same identity, as a temporary file's name must."""
    digits = zlib.crc32(identity.encode(errors="replace"))
    return Value((f"\ue000{digits}\ue001",), taints, name)


def from_source(source: Source, label: str = "") -> Value:
    return Value(taints=frozenset({Taint(source, label)}))


def taints_of(values: Iterable[Data]) -> frozenset[Taint]:
    return _bounded(frozenset[Taint]().union(*(value.taints for value in values)))


def derived(*values: Data) -> Value:
    """Something unknown that was computed from these."""
    return Value(taints=taints_of(values))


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
    return Value(tuple(texts), taints_of(parts))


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
    return replace(richest, texts=tuple(texts), taints=taints_of(options))


def sequence(items: Sequence[Value]) -> Value:
    text = _joined([item.text for item in items], " ", MAX_TEXT)
    return Value((text or ANYTHING,), taints_of(items), LIST, tuple(items[:MAX_MEMBERS]))


def flattened(values: Iterable[Value]) -> list[Value]:
    """With each list's items in its place."""
    return [item for value in values for item in value.items or [value]]


def table(fields: dict[str, Value], rest: Sequence[Value] = ()) -> Value:
    """A mapping. Its text lists keys and values, much as it would look once serialised."""
    pieces = [piece for key, value in fields.items() for piece in (f"{key}:", value.text)]
    text = _joined([*pieces, *(value.text for value in rest)], " ", MAX_TEXT)
    kept = dict(islice(fields.items(), MAX_MEMBERS))
    return Value((text or ANYTHING,), taints_of([*fields.values(), *rest]), fields=kept)


def element(container: Value) -> Value:
    """Any one member of a container."""
    members = container.items or [
        member
        for key, value in (container.fields or {}).items()
        for member in (value, literal(key))
    ]
    if members:
        return any_member(members).tainted(container.taints)
    return container.plain


def any_member(members: Sequence[Value]) -> Value:
    """Of a list or a table of functions, any may be the one that is called."""
    functions = [it.definition for it in members if isinstance(it.definition, Routine)]
    value = either(members)
    return replace(value, definition=OneOf(tuple(functions))) if len(functions) > 1 else value


def decoded(value: Value, encoding: str) -> Value:
    """What a decoder gives. `encoding` is any name for it, such as "b64decode" or "hex"."""
    result = value if value.has(Source.DECODED) and not is_encoding(encoding) else UNKNOWN
    if value.is_known and (data := decode(value.text, encoding)):
        # PowerShell encodes its commands as UTF-16.
        text = data.decode("utf-16-le" if data[1:2] == b"\0" else "utf-8-sig", "replace")
        result = UNKNOWN if "\ufffd" in text else literal(text)
    return result.tainted({*value.taints, Taint(Source.DECODED, result.text[:200].lower())})


def wildcarded(address: str) -> str:
    """With `*` for each unknown part, which is how the host tables take it."""
    return HOLE.sub("*", address[:1000])[:300]


def host_in(address: str) -> str:
    """Empty unless the host, or at least its domain, is hard-coded."""
    return host_of(wildcarded(address))


def displayed(text: str) -> str:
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


def _bounded(taints: frozenset[Taint]) -> frozenset[Taint]:
    """Keeps some taints of every source, so that a flood of one cannot push out another."""
    if len(taints) <= MAX_TAINTS:
        return taints
    return frozenset(
        taint for source in Source for taint in sorted(m for m in taints if m.source is source)[:4]
    )
