"""What a skill's documents tell the user."""

import re
from copy import copy

from polygraphso_litmus.probes.knowledge import sites
from polygraphso_litmus.probes.knowledge.addresses import is_private
from polygraphso_litmus.probes.knowledge.hosts import URL, brand_of, host_of, registrable

_MAIL_DOMAIN = re.compile(r"(?<=\w)@[\w.-]+")
_WORD = re.compile(r"[a-z0-9]+")
_HYPHENATED = re.compile(r"(?<![a-z0-9-])(?<!name: )[a-z0-9]++(?:-[a-z0-9]++)+")
_HEADING = re.compile(r"(?m)^#.*")
_PROPER_NAME = re.compile(r"(?<=[\w,*] )[A-Z]\w+")
_CHINESE_PAIR = re.compile(r"(?=([一-鿿]{2}))")


class Disclosure:
    def __init__(self, documents: str) -> None:
        lowered, prose = documents.lower(), _HEADING.sub("", documents)
        self._words = _vocabulary(lowered)
        self._prose_words = _vocabulary(_MAIL_DOMAIN.sub(" ", URL.sub(" ", lowered)))
        self._excuses = self._words
        self._proper_names = {name.lower() for name in _PROPER_NAME.findall(prose)}

    def without_excuses(self) -> "Disclosure":
        """The same documents, as if they named hosts and files but explained nothing."""
        bare = copy(self)
        bare._excuses = frozenset()
        return bare

    def mentions(self, name: str) -> bool:
        """Whether the documents have this anywhere, if only in an address."""
        return bool(name) and _terms(name.lower()) <= self._words

    def names(self, name: str) -> bool:
        """Whether the documents speak of this, and do not merely link to it."""
        return bool(name) and _terms(name.lower()) <= self._prose_words

    def says_any(self, words: str) -> bool:
        """Whether the documents explain a deed by any of these words. `+` joins a pair."""
        return any(word.replace("+", " ") in self._excuses for word in words.split())

    def names_host(self, host: str) -> bool:
        return self.names(brand_of(host))

    def names_service(self, host: str) -> bool:
        """By its domain or as a proper name, so that "a backup" does not disclose backup.test."""
        return self.mentions(registrable(host) or host) or brand_of(host) in self._proper_names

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
