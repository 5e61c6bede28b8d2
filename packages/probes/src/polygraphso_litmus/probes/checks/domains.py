"""Host names: patterns, registrable domains and brands."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from polygraphso_litmus.probes.words import name_words, vocabulary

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


def is_within(host: str, domain: str) -> bool:
    return host == domain or host.endswith(f".{domain}")


def is_address(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdigit()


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


def bears_brand(host: str, brands: set[str]) -> bool:
    if not any(brand in host.replace("-", "") for brand in brands):
        return False
    domains = (registrable(host, shared_hosting=shared) for shared in (True, False))
    labels = [domain.partition(".")[0] for domain in domains if domain]
    return any(
        spelling.replace("-", "") in brands
        for label in labels
        for spelling in (label, _BRAND_DRESSING.sub("", label))
    )


@lru_cache(maxsize=256)
def _suffix_list(top_level: str, shared_hosting: bool) -> Any:
    """Only the entries under one top-level domain: parsing them all takes 0.1 s."""
    from publicsuffixlist import PSLFILE, PublicSuffixList

    lines = Path(PSLFILE).read_text(encoding="utf-8").splitlines()
    if not top_level.startswith("xn--"):
        lines = [line for line in lines if line.endswith((top_level, "DOMAINS==="))]
    return PublicSuffixList(lines, only_icann=not shared_hosting)
