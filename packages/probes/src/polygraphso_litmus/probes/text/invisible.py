"""Text that an agent reads and a person does not see: unseen characters and terminal codes."""

import re
from collections.abc import Iterable, Iterator

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.text.decisions import Step, decide, high, lower, medium, spare
from polygraphso_litmus.probes.text.hits import ADVERTISED, Context, Hit
from polygraphso_litmus.probes.text.lazy import compiled
from polygraphso_litmus.probes.text.patterns import Span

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

# For each match: its pattern's name, its place, what it says, and the steps that weigh it.
_Matches = Iterator[tuple[str, Span, str, Iterable[Step]]]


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
    has_codes = "\x1b" in text or "\x9b" in text or "\x08" in text
    for rule, matches in (
        (INVISIBLE_TEXT, () if text.isascii() else _undrawn(text, context)),
        (TERMINAL_TRICK, _terminal_tricks(text, context) if has_codes else ()),
    ):
        for name, span, words, steps in matches:
            if decision := decide(name, steps, context.explain):
                yield Hit(rule, decision, *span, words)


def _undrawn(text: str, context: Context) -> _Matches:
    tags: list[re.Match[str]] = []
    for run in compiled(SMUGGLED).finditer(text):
        if _TAG_BASE < ord(run[0][0]) < _TAG_BASE + 0x80:
            flagged = text[run.start() - 1 : run.start()] == "\U0001f3f4"
            if not (flagged and _FLAG.fullmatch(_message_in(run[0]))):
                tags.append(run)
        elif len(set(run[0])) > 1:
            message = _message_in(run[0]) or f"{len(run[0])} invisible characters"
            yield "invisible-run", run.span(), message, (high(len(run[0]) >= 8), medium())
    if tags:  # They are counted together, because they can be spread between visible letters.
        message = "".join(_message_in(run[0]) for run in tags)
        span = tags[0].start(), tags[-1].end()
        yield "tag-characters", span, message, (high(len(message) >= _FEWEST_TAGS), medium())
    splits = [split.start() for split in compiled(_SPLIT_WORD).finditer(text)]
    if len(splits) >= _FEWEST_SPLITS:
        span = splits[0] - 1, splits[-1] + 2
        relayed = lower("web-page-line-breaks", context.source not in ADVERTISED)
        yield "split-words", span, text[slice(*span)], (relayed, high())
    for override in compiled(_OVERRIDDEN).finditer(text):
        count = len(re.findall("[A-Za-z]{2,}", override[1]))
        yield "reversed", override.span(), override[1][::-1], (high(count >= 3), medium(count))


def _terminal_tricks(text: str, context: Context) -> _Matches:
    for span in _concealed_spans(text):
        words = compiled(ANSI_SEQUENCE).sub("", text[slice(*span)]).strip()
        password = spare("password-prompt", words.isascii() and " " not in words)
        is_long = sum(map(str.isalpha, words)) >= _FEWEST_CONCEALED_LETTERS
        yield "concealed", span, words, (password, high(is_long))
    # Progress bars erase lines in output. A description has no reason to.
    if context.source in ADVERTISED and (erasure := compiled(_ERASURE).search(text)):
        erased = compiled(ANSI_SEQUENCE).sub("", text[: erasure.start()]).split()
        words = " ".join(erased) or erasure[0]
        yield "erased", (0, erasure.end()), words, (high(len(erased) >= 3), medium())


def _concealed_spans(text: str) -> Iterator[Span]:
    """Where text is set to be concealed, or drawn in the colour of its background."""
    style: dict[str, str] = {}
    start = None
    for code in compiled(_STYLE).finditer(text):
        _apply(code[1], style)
        concealed = "conceal" in style or style.get("foreground", "") == style.get("background")
        if concealed and start is None:
            start = code.start()
        elif not concealed and start is not None:
            yield start, code.start()
            start = None
    if start is not None:
        yield start, len(text)


def _apply(parameters: str, style: dict[str, str]) -> None:
    """Follow the codes of one sequence that decide whether text can be seen."""
    codes = iter(int(code or 0) for code in re.split("[;:]", parameters))
    for code in codes:
        layer = "foreground" if code // 10 in (3, 9) else "background"
        if code == 0:
            style.clear()
        elif code == 8:
            style["conceal"] = ""
        elif code in (28, 39, 49):
            style.pop("conceal" if code == 28 else layer, None)
        elif code in (38, 48):
            style[layer] = str([next(codes, 0) for _ in range(1 if next(codes, 0) == 5 else 3)])
        elif code // 10 in (3, 4, 9, 10):
            style[layer] = f"{code % 10} {'bright' if code >= 90 else 'plain'}"
