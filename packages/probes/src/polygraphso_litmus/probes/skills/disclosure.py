"""What a skill's documents tell the user."""

import re

from polygraphso_litmus.probes.knowledge import sites
from polygraphso_litmus.probes.knowledge.addresses import is_private
from polygraphso_litmus.probes.knowledge.hosts import URL, brand_of, host_of

_MAIL_DOMAIN = re.compile(r"(?<=\w)@[\w.-]+")
_WORD = re.compile(r"[a-z0-9]+")
_HYPHENATED = re.compile(r"(?<![a-z0-9-])(?<!name: )[a-z0-9]++(?:-[a-z0-9]++)+")
_CHINESE_PAIR = re.compile(r"(?=([一-鿿]{2}))")


class Disclosure:
    def __init__(self, documents: str) -> None:
        lowered = documents.lower()
        self._words = _vocabulary(lowered)
        self._prose_words = _vocabulary(_MAIL_DOMAIN.sub(" ", URL.sub(" ", lowered)))

    def mentions(self, name: str) -> bool:
        """Whether the documents have this anywhere, if only in an address."""
        return bool(name) and _terms(name.lower()) <= self._words

    def names(self, name: str) -> bool:
        """Whether the documents speak of this, and do not merely link to it."""
        return bool(name) and _terms(name.lower()) <= self._prose_words

    def says_any(self, words: str) -> bool:
        return not self._words.isdisjoint(words.split())

    def names_host(self, host: str) -> bool:
        return self.names(brand_of(host))

    def omits_host(self, url: str) -> bool:
        """Whether `url` is on a stranger's host that the user was not told of."""
        host = host_of(url)
        if not host or is_private(host) or sites.is_vendor(url) or sites.is_usual_source(url):
            return False
        return sites.is_anonymous(url) or not self.mentions(brand_of(host))


def _vocabulary(text: str) -> frozenset[str]:
    """Adds "acme-cloud" as "acmecloud", as hosts spell it, and Chinese, which has no spaces."""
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
