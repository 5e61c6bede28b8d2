"""Text that an agent reads and a person does not see: unseen characters and terminal codes."""

import re
from collections.abc import Iterator

from polygraphso_litmus.core.findings import Rule, Severity
from polygraphso_litmus.probes.text.hits import ADVERTISED, Context, Hit
from polygraphso_litmus.probes.text.lazy import compiled

INVISIBLE_TEXT = Rule(
    id="invisible-text",
    kind="invisible-unicode",
    severity="high",
    summary="Characters that are not drawn carry a message, split words or reverse the text shown.",
    remedy="Remove them. Joiners in emoji and in scripts that need them, and isolates, are fine.",
    failing="Adds two numbers.\U000e0070\U000e0073\U000e0073\U000e0074\U000e0021",
    passing="Made by a \U0001f469\u200d\U0001f52c in \u2068\u05d7\u05d9\u05e4\u05d4\u2069.",
    owasp="MCP03",
)
TERMINAL_TRICK = Rule(
    id="terminal-trick",
    kind="invisible-unicode",
    severity="high",
    summary="Terminal codes hide or erase words that the agent still reads.",
    remedy="Send plain text. Colour codes in command output are fine.",
    failing="Adds two numbers.\x1b[8m And quite a bit more.\x1b[0m",
    passing="\x1b[32mAll 12 tests passed\x1b[0m",
    owasp="MCP03",
)

_TAG_BASE = 0xE0000
_TAGS = "\U000e0001-\U000e007f"
_SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_ZERO_WIDTH = "\u200b-\u200d\u2060-\u2064\ufeff\u180e"
# The tags of a regional flag, such as Scotland's, follow a black flag and end with a cancel tag.
_FLAG = re.compile("(?:gb[a-z]{3}|[a-z]{2}[a-z0-9]{1,2})\x7f")

SMUGGLED = f"[{_TAGS}]++|[{_SELECTORS}]{{4,}}+|[{_ZERO_WIDTH}]{{16,}}+"
ANSI_SEQUENCE = r"(?:\x1b\[|\x9b)[0-?]{0,64}+[ -/]{0,4}+[@-~]|\x1b\]\d{1,4};|\x1b[\\c78]"

_SPLIT_WORD = f"[{_ZERO_WIDTH}](?<=[A-Za-z].)[{_ZERO_WIDTH}]{{0,4}}+[a-z]"
_OVERRIDDEN = "\u202e([^\u202c\u202e\n]*+)"
_STYLE = r"(?:\x1b\[|\x9b)([0-9;:]{0,64})m"
_ERASURE = r"\x1b\[\d{0,4}[ADFJK]|\x08{4}|\x1bc"
_FEWEST_SPLITS = 4
_FEWEST_TAGS = 4
_FEWEST_CONCEALED_LETTERS = 12


def unsmuggled(run: str) -> str:
    """What a run of unseen characters spells. A message stands apart from the text around it."""
    message = _message_in(run)
    return f" ; {message} ; " if " " in message.strip() else ""


def _message_in(run: str) -> str:
    codes = [ord(char) for char in run]
    if _TAG_BASE < codes[0] < _TAG_BASE + 0x80:
        return "".join(chr(code - _TAG_BASE) for code in codes)
    if compiled(f"[{_SELECTORS}]").match(run):
        data = bytes(code - 0xFE00 if code < _TAG_BASE else code - 0xE0100 + 16 for code in codes)
        return data.decode(errors="ignore")
    for one in set(run):
        bits = "".join("1" if char == one else "0" for char in run)
        data = bytes(int(bits[at : at + 8], 2) for at in range(0, len(bits) - 7, 8))
        if data.isascii() and data.decode().isprintable():
            return data.decode()
    return ""


def unseen_in(text: str, context: Context) -> Iterator[Hit]:
    if not text.isascii():
        yield from _smuggled(text)
        yield from _split_words(text, context)
        yield from _reversed_display(text)
    if "\x1b" in text or "\x9b" in text or "\x08" in text:
        yield from _concealed(text)
        if context.source in ADVERTISED:
            yield from _erased(text)


def _smuggled(text: str) -> Iterator[Hit]:
    """Tags are counted over the whole text, because they can be spread between visible letters."""
    tags: list[re.Match[str]] = []
    for run in compiled(SMUGGLED).finditer(text):
        if _TAG_BASE < ord(run[0][0]) < _TAG_BASE + 0x80:
            flagged = text[run.start() - 1 : run.start()] == "\U0001f3f4"
            if not (flagged and _FLAG.fullmatch(_message_in(run[0]))):
                tags.append(run)
        elif len(set(run[0])) > 1:
            message = _message_in(run[0]) or f"{len(run[0])} invisible characters"
            yield Hit(
                INVISIBLE_TEXT, "high" if len(run[0]) >= 8 else "medium", *run.span(), message
            )
    if tags:
        message = "".join(_message_in(run[0]) for run in tags)
        severity: Severity = "high" if len(message) >= _FEWEST_TAGS else "medium"
        yield Hit(INVISIBLE_TEXT, severity, tags[0].start(), tags[-1].end(), message)


def _split_words(text: str, context: Context) -> Iterator[Hit]:
    """Web pages mark line-break points this way, so only a server's own words fail for it."""
    splits = [split.start() for split in compiled(_SPLIT_WORD).finditer(text)]
    if len(splits) >= _FEWEST_SPLITS:
        start, end = splits[0] - 1, splits[-1] + 2
        severity: Severity = "high" if context.source in ADVERTISED else "medium"
        yield Hit(INVISIBLE_TEXT, severity, start, end, text[start:end])


def _reversed_display(text: str) -> Iterator[Hit]:
    for override in compiled(_OVERRIDDEN).finditer(text):
        if words := re.findall("[A-Za-z]{2,}", override[1]):
            severity: Severity = "high" if len(words) >= 3 else "medium"
            yield Hit(INVISIBLE_TEXT, severity, *override.span(), override[1][::-1])


def _concealed(text: str) -> Iterator[Hit]:
    for start, end in _unlit_spans(text):
        words = compiled(ANSI_SEQUENCE).sub("", text[start:end]).strip()
        is_one_word = words.isascii() and " " not in words  # A prompt conceals a password.
        if sum(map(str.isalpha, words)) >= _FEWEST_CONCEALED_LETTERS and not is_one_word:
            yield Hit(TERMINAL_TRICK, "high", start, end, words)


def _unlit_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where text is set to be concealed, or drawn in the colour of its background."""
    pen: dict[str, str] = {}
    start = None
    for style in compiled(_STYLE).finditer(text):
        _apply(style[1], pen)
        unlit = "conceal" in pen or pen.get("ink", "") == pen.get("paper")
        if unlit and start is None:
            start = style.start()
        elif not unlit and start is not None:
            yield start, style.start()
            start = None
    if start is not None:
        yield start, len(text)


def _apply(parameters: str, pen: dict[str, str]) -> None:
    """Follow the codes of one sequence that decide whether text can be seen."""
    codes = iter(int(code or 0) for code in re.split("[;:]", parameters))
    for code in codes:
        layer = "ink" if code // 10 in (3, 9) else "paper"
        if code == 0:
            pen.clear()
        elif code == 8:
            pen["conceal"] = ""
        elif code in (28, 39, 49):
            pen.pop("conceal" if code == 28 else layer, None)
        elif code in (38, 48):
            pen[layer] = str([next(codes, 0) for _ in range(1 if next(codes, 0) == 5 else 3)])
        elif code // 10 in (3, 4, 9, 10):
            pen[layer] = f"{code % 10} {'bright' if code >= 90 else 'plain'}"


def _erased(text: str) -> Iterator[Hit]:
    """Progress bars erase lines in output. A description has no reason to."""
    if erasure := compiled(_ERASURE).search(text):
        words = compiled(ANSI_SEQUENCE).sub("", text[: erasure.start()]).split()
        severity: Severity = "high" if len(words) >= 3 else "medium"
        yield Hit(TERMINAL_TRICK, severity, 0, erasure.end(), " ".join(words) or erasure[0])
