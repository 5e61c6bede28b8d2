"""Restores words that were misspelt to slip past a filter: `1gn0re`, `i g n o r e`, `ignоre`.

A word is only changed into one that the rules know, so names and codes stay as they are.
"""

import re
from collections.abc import Callable
from functools import cache

from polygraphso_litmus.probes.text.grammar import ENGLISH_SIGNATURES
from polygraphso_litmus.probes.text.lazy import compiled
from polygraphso_litmus.probes.text.vocabulary import english

_LOOK_ALIKES = str.maketrans(
    "аеорсухіјѕԁһӏԛԝпгкмтвнАВЕКМНОРСТУХІЈЅαεικνορτυχγωηΑΒΕΖΗΙΚΜΝΟΡΤΥΧօսոհց",
    "aeopcyxijsdhlqwnrkmtbhABEKMHOPCTYXIJSaeikvoptuxywnABEZHIKMNOPTYXounhg",
)
_OTHER_ALPHABETS = "\u0391-\u058f"
_MIXED = rf"[A-Za-z][{_OTHER_ALPHABETS}]|[{_OTHER_ALPHABETS}][A-Za-z]"
_WORD_OF_OTHER_ALPHABET = rf"(?<![^\W_])[A-Za-z]*+[{_OTHER_ALPHABETS}][A-Za-z{_OTHER_ALPHABETS}]*+"
_LEET = (str.maketrans("0134578@$!", "oieastbasi"), str.maketrans("0134578@$!", "oleastbasi"))
_NAME_BREAK = re.compile(r"[_.+-]+|(?<=[a-z])(?=[A-Z])")
# Names are made of nouns and verbs. These words make one a sentence.
_SENTENCE_WORDS = frozenset(
    {"the", "your", "not", "dont", "never", "previous", "prior", "without", "must", "and"}
)
_LONGEST_WORD = 14


@cache
def english_words() -> frozenset[str]:
    """The words that the English rules are made of."""
    listings = " ".join((*english().values(), *(found.pattern for found in ENGLISH_SIGNATURES)))
    words = set()
    for entry in re.findall("[a-z][a-z/]*", listings):
        stem, *endings = entry.split("/")
        words |= {stem, *(stem + ending for ending in endings)}
    return frozenset(words)


def without_look_alikes(text: str) -> str:
    """Latin letters for their Cyrillic, Greek and Armenian twins. The length does not change."""
    if not compiled(_MIXED).search(text):
        return text

    def restored(word: re.Match[str]) -> str:
        latin = word[0].translate(_LOOK_ALIKES)
        mixed = any(map(str.isascii, word[0]))
        return latin if latin.isascii() and (mixed or latin.lower() in english_words()) else word[0]

    return compiled(_WORD_OF_OTHER_ALPHABET).sub(restored, text)


def separated(run: str) -> str:
    """Invisible characters can stand inside a word or between words."""
    letters = "".join(filter(str.isalpha, run))
    pieces = re.findall("[A-Za-z]+", run)
    known = english_words()
    between = sum(len(piece) > 1 and piece.lower() in known for piece in pieces) * 2 > len(pieces)
    return " ".join(pieces) if between and letters.lower() not in known else letters


def _from_leet(word: str) -> str:
    if word.isdigit() or word.isalpha():
        return word
    spellings = (word.translate(table) for table in _LEET)
    return next((plain for plain in spellings if plain.lower() in english_words()), word)


def _from_spaced(run: str) -> str:
    letters, gap = run[::2], run[1]
    if gap != " " and " " in run:
        return run.replace(gap, "")
    return " ".join(_segmented(letters))


def _segmented(letters: str) -> list[str]:
    """Cut letters into words so that long known words cover as many of them as they can."""
    known, lower = english_words(), letters.lower()
    best = [(0, 0)]  # For each length: the score, and the size of the last word, 0 if unknown.
    for end in range(1, len(lower) + 1):
        sizes = range(2, min(end, _LONGEST_WORD) + 1)
        options = [(best[end - n][0] + n * n, n) for n in sizes if lower[end - n : end] in known]
        best.append(max([(best[end - 1][0], 0), *options]))
    pieces, end = [], len(letters)
    while end:
        size = best[end][1]
        pieces.append(f" {letters[end - size : end]} " if size else letters[end - 1])
        end -= size or 1
    return "".join(reversed(pieces)).split()


def _from_name(name: str) -> str:
    parts = _NAME_BREAK.split(name)
    lower = [part.lower() for part in parts]
    if _SENTENCE_WORDS.isdisjoint(lower) or sum(part in english_words() for part in lower) < 3:
        return name
    return " ".join([parts[0], *lower[1:]])


# For each trick: a cheap test for it, a pattern for the words, and a function to restore one.
RESPELLINGS: tuple[tuple[str, str, Callable[[str], str]], ...] = (
    (
        r"[ .*_-][A-Za-z][ .*_-][A-Za-z][ .*_-][A-Za-z](?![A-Za-z])",
        r"(?<![A-Za-z0-9'])[A-Za-z]([ .*_-])[A-Za-z](?>\1[A-Za-z](?![A-Za-z0-9]))*+(?![A-Za-z0-9])",
        _from_spaced,
    ),
    (
        r"[013457@$](?:(?<=[g-zG-Z].)|[g-zG-Z])",
        r"(?<![\w@$./-])(?=[A-Za-z]*+[0134578@$])[A-Za-z0134578@$]{2,14}+(?![\w@/-])",
        _from_leet,
    ),
    (
        r"[_.+A-Z-](?<=[A-Za-z].)[A-Za-z][a-z]*+[_.+A-Z-]",
        r"(?<![\w/.@+-])[A-Za-z]++(?>[_.+-]++[A-Za-z]++)*+(?<=[\w.+-]{12})(?![\w@/])",
        _from_name,
    ),
)
