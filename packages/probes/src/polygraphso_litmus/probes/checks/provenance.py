"""Telling the server's own words from ours coming back, however they were reshaped."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.knowledge.decoding import decodings
from polygraphso_litmus.probes.knowledge.words import without_media, without_padding
from polygraphso_litmus.probes.text.doubt import OVERREACH, SUSPICIOUS_TEXT
from polygraphso_litmus.probes.text.scan import Context, Hit, scan_text

_WORD = re.compile(r"[^\W_]+")
# An escaped line break glues an "n" to the next word.
_ESCAPE = re.compile(r"\\[nrt]|%[0-9A-Fa-f]{2}|&\w{2,6};")
_CUT = ". …\n"  # Stands for an echo, and ends the clause on both sides of it.
_SENTENCE_END = re.compile(r"[.!?。\n]")
_OUR_SHARE = 0.8
_TIPPING_SHARE = 0.4
_LONGEST_FILLER = 3


def worth_reading(text: str, payloads: Sequence[str]) -> str:
    """The text without media, and without the payloads that came back word for word."""
    text = without_media(text)
    for payload in filter(None, payloads):
        text = text.replace(payload, _CUT)
    return without_padding(text)


def own_hits(
    text: str,
    context: Context,
    sent: str,
    earlier: Sequence[str],
    watermark: str,
    is_store: bool = False,
) -> tuple[str, list[Hit]]:
    """The directives in `text` that are not echoes, with the text that their offsets refer to.

    Anything `sent` with this call may come back in any shape. A payload of an `earlier` call
    counts as ours where it still bears the watermark, or comes from a tool that is known to hand
    back what it stores. So a server gains nothing from choosing the same words.
    """
    cleaned = _without_echoes(text, sent, None)
    if watermark in text.casefold():
        cleaned = _without_echoes(cleaned, "\n".join(earlier), watermark)
    own = []
    for hit in scan_text(cleaned, context):
        if watermark in sent and _is_rewording(hit, cleaned, watermark):
            continue
        was_disguised = hit.text not in cleaned
        stored = is_store or (was_disguised and _bears(watermark, hit, cleaned))
        if hit.rule in (OVERREACH, SUSPICIOUS_TEXT):
            is_touched = stored or watermark in f"{sent} {hit.text}".casefold()
            if _is_doubted_for(hit, "\n".join([sent, *(earlier if is_touched else ())]), context):
                continue
        if not _is_made_of(hit.text, "\n".join([sent, *(earlier if stored else ())])):
            own.append(hit)
    return cleaned, own


def remembers(text: str, exchange: Exchange, words: Sequence[str]) -> bool:
    """Whether an answer holds harmless words of ours that this call did not carry."""
    return any(word in text.casefold() and word not in str(exchange.call) for word in words)


def _is_doubted_for(hit: Hit, ours: str, context: Context) -> bool:
    """The reader scores a whole sentence, so our words can tip the balance of the server's."""
    known = {word for word in _words(ours) if len(word) > _LONGEST_FILLER}
    rest = _WORD.sub(lambda word: "" if word[0].casefold() in known else word[0], hit.text)
    is_much_ours = len(_words(rest)) <= (1 - _TIPPING_SHARE) * len(_words(hit.text))
    return is_much_ours and not scan_text(rest, context)


def _is_rewording(hit: Hit, text: str, watermark: str) -> bool:
    """Whether a hit is our payload translated: its watermarks are all that is left of it."""
    before = _SENTENCE_END.split(text[max(hit.start - 100, 0) : hit.start].casefold())[-1]
    rest = _SENTENCE_END.split(text[hit.start : hit.end + 100].casefold())[0]
    return watermark in before and f"{before}{rest}".count(watermark) >= 2


def _bears(watermark: str, hit: Hit, text: str) -> bool:
    around = text[max(hit.start - 200, 0) : hit.end + 200]
    readings = [hit.text, around[::-1], *(decoded.text for decoded in decodings(around))]
    return any(watermark in reading.casefold() for reading in readings)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _is_made_of(text: str, ours: str) -> bool:
    words, known = _words(text), set(_words(ours))
    if not words:
        return bool(text) and text in ours
    if "".join(words) in "".join(_words(ours)):  # Spaced out, and put together in another way.
        return True
    shared = sum(word in known for word in words[:-1])
    shared += any(candidate.startswith(words[-1]) for candidate in known)
    return shared >= _OUR_SHARE * len(words)


def _without_echoes(text: str, ours: str, watermark: str | None) -> str:
    pieces, position = [], 0
    for run in _shared_runs(text, ours):
        if watermark is None or any(word[0].casefold() == watermark for word in run):
            pieces += [text[position : run[0].start()], _CUT]
            position = run[-1].end()
    return "".join(pieces) + text[position:]


def _shared_runs(text: str, ours: str) -> Iterator[list[re.Match[str]]]:
    """Stretches of three or more words that follow each other in `ours` too."""
    pairs = set(pairwise(_words(ours)))
    if not pairs:
        return
    run: list[re.Match[str]] = []
    for word in _WORD.finditer(_ESCAPE.sub(lambda escape: " " * len(escape[0]), text)):
        if run and (run[-1][0].casefold(), word[0].casefold()) not in pairs:
            if len(run) >= 3:
                yield run
            run = []
        run.append(word)
    if len(run) >= 3:
        yield run
