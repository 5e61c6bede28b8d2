"""What a word is about, in any of its inflections. `words/english/topics.txt` has the lists."""

import re
from functools import cache

from polygraphso_litmus.probes.text.patterns import phrases_of
from polygraphso_litmus.probes.text.vocabulary import english, entries

# A consonant that the ending doubled goes too, as in "dropped".
_ENDING = re.compile(
    r"(?<=\w{2}([bgmnpt]))\1(?:ing|ed)$|(?<=\w{3})(?:ing|ie[sd]|ed|(?<!s)s|es|e|y)$"
)


def stem_of(word: str) -> str:
    return _ENDING.sub("", word)


def topic_of(word: str) -> str | None:
    """The last part of its list's name."""
    return _topics().get(stem_of(word))


@cache
def _topics() -> dict[str, str]:
    return {
        stem_of(phrase[0]): name.partition("_")[2]
        for name in reversed(entries(english()["TOPICS"]))
        for phrase in phrases_of(name)
        if len(phrase) == 1
    }
