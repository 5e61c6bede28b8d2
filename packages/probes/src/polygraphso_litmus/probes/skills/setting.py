"""The circumstances of a piece of code: what starts it, and what the user was told."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from polygraphso_litmus.probes.skills.flow.hosts import URL

_MAIL_DOMAIN = re.compile(r"(?<=\w)@[\w.-]+")
_WORD = re.compile(r"[a-z0-9]+")
_HYPHENATED = re.compile(r"(?<![a-z0-9-])(?<!name: )[a-z0-9]++(?:-[a-z0-9]++)+")
_CHINESE_PAIR = re.compile(r"(?=([一-鿿]{2}))")


class Trigger(Enum):
    DOCUMENTED = auto()  # Shown in a document, for the agent or the user to run.
    SCRIPT = auto()  # In a bundled script, which is run unread.
    AUTOMATIC = auto()  # A hook or an inline command, which runs with nobody asking.


class Setting(NamedTuple):
    trigger: Trigger
    words: frozenset[str]  # Of the skill's documents.
    prose_words: frozenset[str]  # The same, without those that occur only in addresses.
    bundled: Mapping[str, str]  # The text of the skill's files, by their last name.

    @classmethod
    def of_skill(cls, documents: str, bundled: Mapping[str, str]) -> "Setting":
        lowered = documents.lower()
        outside_urls = _MAIL_DOMAIN.sub(" ", URL.sub(" ", lowered))
        return cls(Trigger.SCRIPT, _vocabulary(lowered), _vocabulary(outside_urls), bundled)

    def started_by(self, trigger: Trigger) -> "Setting":
        return self._replace(trigger=trigger)

    def mentions(self, name: str) -> bool:
        """Whether the documents disclose this anywhere."""
        return bool(name) and _terms(name.lower()) <= self.words

    def names(self, name: str) -> bool:
        """Whether the documents speak of this, and do not merely link to it."""
        return bool(name) and _terms(name.lower()) <= self.prose_words

    def says_any(self, words: str) -> bool:
        return not self.words.isdisjoint(words.split())

    def discloses(self, words: str) -> bool:
        """Whether the user is shown the code itself, or told of it in any of these words."""
        return self.trigger is Trigger.DOCUMENTED or self.says_any(words)


def _vocabulary(text: str) -> frozenset[str]:
    """A host drops the hyphens of a product's name, and Chinese puts no spaces between words."""
    joined = (name.replace("-", "") for name in _HYPHENATED.findall(text))
    return _terms(text).union(joined, _CHINESE_PAIR.findall(text))


def _terms(text: str) -> frozenset[str]:
    """Words and pairs of neighbours, so that "cloud" and "backup" apart are not "cloud-backup"."""
    terms, earlier = set(), ""
    for word in _WORD.finditer(text):
        terms.add(word[0])
        terms.add(f"{earlier} {word[0]}".lstrip())
        earlier = word[0]
    return frozenset(terms)
