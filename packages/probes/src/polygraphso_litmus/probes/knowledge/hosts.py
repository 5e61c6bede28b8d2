"""Host names: finding them in text, matching them, and telling who owns them."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from polygraphso_litmus.probes.knowledge.addresses import is_address, is_within
from polygraphso_litmus.probes.knowledge.providers import is_providers, provider_named
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

URL = re.compile(r"(?i)\b(?:https?|ftp|wss?)://[^\s\"'`<>()\[\]{}|\\，。）]{1,2000}")
_HOST = re.compile(
    r"\s{0,9}(?:[a-z][a-z0-9+]{1,15}://)?(?:[^/@\s]{0,200}@)?"
    r"(localhost|\[[0-9a-f:]{2,45}\]|[\w*-]{1,200}(?:\.[\w*-]{1,200}){1,12})(?![\w-])"
)

_GENERIC_WORDS = vocabulary(
    """admin agent api apis app apps assets auth cdn cli client clients cloud com core data demo dev
    edge example gateway http https index lib local login main mcp net node oauth official org prod
    proxy public python remote sandbox sdk server servers service services src staging static stdio
    test tests the tool tools web www analytics metrics telemetry stats"""
)
# Ways in which a company dresses its name up to get a domain.
_BRAND_DRESSING = re.compile(r"^(?:get|try|use)|-?(?:apis?|app|hq|cdn|static|usercontent|cloud)$")
_DOMAIN = re.compile(r"(?<![\w.-])(?:[a-z0-9-]{1,63}\.){1,10}(?:[a-z]{2,24}|\d{1,3})(?![\w-])")
_BLANK_LABEL = re.compile(r"[}>*\]]\.")  # As in {tenant}.example.com and *.example.com.
_PORT = re.compile(r"(.+):([0-9]{1,5})")


def is_example(host: str) -> bool:
    """The domains that RFC 2606 sets aside for documentation."""
    return is_within(host, "example.com", "example.net", "example.org")


def host_of(address: str) -> str:
    """The host in a URL, `user@host:path` or `host:port`, or "" if there is none.

    `*` stands for a part that is not known. Of `*.acme.test`, the known end is returned.
    """
    found = _HOST.match(address[:1000].lower())
    known = found[1].rstrip("*").rpartition("*")[2].lstrip(".-") if found else ""
    if "." in known and (known[-1].isalpha() or (is_address(known) and known.count(".") == 3)):
        return known
    return known if known == "localhost" or known.startswith("[") else ""


def pattern_allows(pattern: str, host: str, port: int | None) -> bool:
    """`host`, `*.suffix`, either with `:port`. A lookup has no port, so any port allows it."""
    name = pattern.strip().lower()
    if (pinned := _PORT.fullmatch(name)) and (name.count(":") == 1 or name.startswith("[")):
        name = pinned[1]
        if port not in (None, int(pinned[2])):
            return False
    name = name.strip("[]").removesuffix(".")
    return host.endswith(name[1:]) if name.startswith("*.") else host == name


def domains_in(text: str) -> set[str]:
    return set(_DOMAIN.findall(_BLANK_LABEL.sub(" ", text.lower())))


@lru_cache(maxsize=4096)
def registrable(host: str, *, shared_hosting: bool = True) -> str | None:
    """The part of a name that one owner controls. None for an address or a bare suffix.

    With `shared_hosting`, `a.github.io` and `b.github.io` have different owners.
    """
    if is_address(host):
        return None
    domain: str | None = _suffix_list(host.rpartition(".")[2], shared_hosting).privatesuffix(host)
    return domain


def brands_of(names: Iterable[str]) -> set[str]:
    """Each distinctive word of the names, and each two or three neighbours run together."""
    brands = set()
    for name in names:
        for part in name.split("/"):
            words = [word for word in name_words(part) if word != "mcp"]
            spans = (words[at : at + size] for size in (1, 2, 3) for at in range(len(words)))
            brands |= {"".join(span) for span in spans if set(span) - _GENERIC_WORDS}
    return {brand for brand in brands if len(brand) >= 3 and not brand.isdigit()}


def brand_of(host: str) -> str:
    """The name of a host's owner: `acme` for api.acme.co.uk and for acme.github.io.

    Empty for an address, and for a stranger's host that borrows a well-known provider's name.
    """
    return _label(registrable(host, shared_hosting=not is_providers(host)))


def bears_brand(host: str, brands: set[str]) -> bool:
    """Whether the host's owner, or the platform that it is hosted on, has one of these names."""
    if not any(brand in host.replace("-", "") for brand in brands):
        return False
    labels = (_label(registrable(host, shared_hosting=shared)) for shared in (True, False))
    return any(
        spelling.replace("-", "") in brands
        for label in labels
        for spelling in (label, _BRAND_DRESSING.sub("", label))
    )


def _label(domain: str | None) -> str:
    """A registrable domain without its suffix, unless it only poses as a provider's."""
    label, _, suffix = (domain or "").partition(".")
    provider = provider_named([label, _BRAND_DRESSING.sub("", label)])
    if not provider or not provider.domains or provider.owns(domain or ""):
        return label
    return label if suffix == "com" and label in provider.names else ""


@lru_cache(maxsize=256)
def _suffix_list(top_level: str, shared_hosting: bool) -> Any:
    """Only the entries under one top-level domain: parsing them all takes 0.1 s."""
    from publicsuffixlist import PublicSuffixList

    official, private = _suffixes_by_top_level()
    key = top_level if top_level.isascii() and not top_level.startswith("xn--") else ""
    entries = official.get(key, []) + (private.get(key, []) if shared_hosting else [])
    return PublicSuffixList(entries or ["com"])  # With no entry it would load its whole list.


@cache
def _suffixes_by_top_level() -> list[dict[str, list[str]]]:
    """The public suffix list's two sections. Top-level domains in other scripts share a key."""
    from publicsuffixlist import PSLFILE

    sections: list[dict[str, list[str]]] = []
    for section in Path(PSLFILE).read_text(encoding="utf-8").split("===BEGIN PRIVATE DOMAINS==="):
        sections.append({})
        for entry in re.findall(r"(?m)^[^/\s]+", section):
            top_level = entry.rpartition(".")[2]
            sections[-1].setdefault(top_level if top_level.isascii() else "", []).append(entry)
    return sections
