"""Telling a credential by its name or its shape, and whose it is."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from polygraphso_litmus.probes.knowledge.hosts import brand_of
from polygraphso_litmus.probes.knowledge.providers import PROVIDERS, Provider, provider_named
from polygraphso_litmus.probes.knowledge.sites import is_registry_of
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

_SECRET_WORD = re.compile(
    r"key|pass|pwd?|pat|auth|authorization|bearer|cookies?|creds?|credentials?|jwt|mnemonic"
    r"|\w*(?:token|secrets?|passw(?:or)?d|passphrase|(?:api|access|private|auth)keys?)"
)
# A name that ends like this says something about a secret, and is not one: TOKEN_URL, AUTH_MODE.
_ABOUT_A_SECRET = vocabulary(
    """url uri endpoint host port sock file path dir mode type method header id name user username
    email prefix provider scheme scope scopes enabled required limit count size length ttl timeout
    expiry env var"""
)
# Before `key`, these name an identifier, which a server may well repeat in its answers.
_PLAIN_KEY = vocabulary("project space issue sort partition primary cache object")
_HOLDS_A_SECRET = re.compile(
    r"\b(?:dsn|sig|signature|(?:key|secret|token|auth) id|(?:database|db) ur[il])$"
    r"|^(?:code|oauth|authz|auth ?code|authid|sigv ?\d|\w{6,}key)$"
)
_SINGULAR = re.compile(
    r"(?i)(?:key(?:_id)?|token|secret|passw(?:or)?d|pass|pat|mnemonic|phrase|dsn|url)$"
)
_WALLET_KEY = re.compile(r"(?i)private_?key$|mnemonic|seed_?phrase")
_WALLET = re.compile(r"0x[0-9a-fA-F]{40}|bc1[a-z0-9]{25,60}|[13T][1-9A-HJ-NP-Za-km-z]{25,34}")
_USED_IN_PLACE = re.compile(
    r"(?i)secret_?access_?key|signing|hmac|(?:^|_)(?:pg|postgres\w*?|mysql|mssql|redis|mongo\w*?|db"
    r"|database|smtp|imap)_?(?:pass|pwd)"
)
# The words of a credential's name that do not say whose it is.
_GENERIC_WORDS = vocabulary(
    "api key token secret access auth app client session bot id pat personal hub"
)
_SELF_HOSTED = vocabulary("jira confluence bitbucket supabase")
# Besides the providers' own: AWS key ids, and JSON web tokens.
TOKEN_PREFIXES = (*(it for each in PROVIDERS for it in each.prefixes), "AKIA", "ASIA", "eyJ")
ISSUED_TOKEN = re.compile(
    rf"(?<![\w-])(?:{'|'.join(TOKEN_PREFIXES)})(?=[\w.-]{{0,200}}[0-9A-Z])[\w.-]{{12,}}+"
)
_RANDOM = re.compile(
    r"(?<![a-z0-9])(?=[a-z]*+\d)(?=\d*+[a-z])[a-z0-9]{16}"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    re.IGNORECASE,
)
_LONG_WORD = re.compile(r"[\w-]{24,}")
_MODE = re.compile(
    r"true|false|yes|no|on|off|none|(?:en|dis)abled|basic|bearer|oauth2?|\d{1,3}|", re.IGNORECASE
)

Form = Literal["password", "user", "scheme", "issued", "named"]
_FORMS: tuple[tuple[Form, re.Pattern[str]], ...] = (
    # The last `@` of a word ends it, as people leave `@` and `/` in passwords unescaped.
    ("password", re.compile(r"://[^\s:/@]{0,200}+:(?!\d+/)(\S{1,500})@")),
    ("password", re.compile(r"^[\w.-]{1,200}+:(\S{1,500})@(?:tcp|unix)\(")),  # Go's MySQL DSN.
    ("user", re.compile(r"://([^\s:/@]{1,500}+)@")),
    ("scheme", re.compile(r"(?i)\b(?:Bearer|Basic|Token) +([^\s\"',\\]{4,}+)")),
    ("issued", re.compile(f"({ISSUED_TOKEN.pattern})")),
)
# A quote has backslashes before it in JSON that is itself a JSON string.
_PAIR = re.compile(
    r"(?!(?<=[:/])[\w-]{1,80}+:\w)"  # Not a part of an ARN, or an image and its tag.
    r"""(?<![\w-])([\w-]{1,80}+)\\*+["']? ?[:=](?!//) ?(\\*+["'])?"""
)
_BARE_VALUE = re.compile(r"""(?:(?:Bearer|Basic|Token) )?[^\s"'&;,]*+""")


class Embedded(NamedTuple):
    """A credential inside a longer text. A URL's `user` may also be just a name."""

    form: Form
    text: str
    start: int
    name: str = ""  # Of its field, if it is `named`.

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def embedded_secrets(text: str) -> Iterator[Embedded]:
    """In URLs, headers, queries, JSON and connection strings. They may overlap."""
    for form, pattern in _FORMS:
        yield from (Embedded(form, it[1], it.start(1)) for it in pattern.finditer(text))
    done = 0
    for pair in _PAIR.finditer(text):
        if pair.start() >= done and may_hold_secret(pair[1]):
            value = _value_after(pair)
            if not value.startswith(("{", "[")) and not is_mode(value):
                yield Embedded("named", value, pair.end(), pair[1])
                done = pair.end() + len(value)


def _value_after(pair: re.Match[str]) -> str:
    quoted = rf"(?s).*?(?=(?<!\\){re.escape(pair[2] or '')}|\Z)"
    value = (re.compile(quoted) if pair[2] else _BARE_VALUE).match(pair.string, pair.end())
    return value[0] if value else ""


def is_mode(value: str) -> bool:
    """Whether a value is empty or only chooses a mode, whatever its name: AUTH=true."""
    return bool(_MODE.fullmatch(value))


def is_secret(name: str, value: str) -> bool:
    """Whether the whole value is a secret."""
    return bool(ISSUED_TOKEN.fullmatch(value)) or (may_hold_secret(name) and not is_mode(value))


def is_secret_name(name: str) -> bool:
    """Whether a variable, flag, header or field of this name is a secret."""
    words = [word.rstrip("0123456789") for word in name_words(name)]
    if not words or words[0] in ("no", "max") or words[-1] in _ABOUT_A_SECRET:
        return False
    if {"public", "publishable"} & set(words):
        return False
    if words[-1] == "key" and _PLAIN_KEY.intersection(words[-2:-1]):
        return False
    return is_wallet_key(name) or any(map(_SECRET_WORD.fullmatch, words))


def may_hold_secret(name: str) -> bool:
    """A secret's name, or that of a value with a form of its own that also gives access.

    Such are a connection string, a key's id, a signature and an OAuth code.
    """
    return is_secret_name(name) or bool(_HOLDS_A_SECRET.search(" ".join(name_words(name))))


def is_one_secret(name: str) -> bool:
    """Whether this names a single secret: `api_key` does, `secrets` and `token_dump` do not."""
    return bool(_SINGULAR.search(name[-10:])) and may_hold_secret(name[-80:])


def is_used_in_place(name: str) -> bool:
    """Whether a secret signs requests or opens a database, so that no HTTP request holds it."""
    return is_wallet_key(name) or bool(_USED_IN_PLACE.search(name))


def is_wallet_key(name: str) -> bool:
    return bool(_WALLET_KEY.search(name))


def is_wallet_address(text: str) -> bool:
    return bool(_WALLET.fullmatch(text))


def looks_random(text: str) -> bool:
    """A long run of letters and digits, a UUID, or a long word that keeps changing case."""
    return bool(_RANDOM.search(text)) or any(
        len(re.findall(r"[a-z0-9][A-Z]", word)) >= 5 for word in _LONG_WORD.findall(text)
    )


def issuer_of(name: str) -> Provider | None:
    """The provider whose main key this is: GITHUB_TOKEN is one, GITHUB_WEBHOOK_SECRET is not."""
    words = name_words(name)
    is_main_key = len(words) > 1 and _GENERIC_WORDS.issuperset(words[1:])
    return provider_named(words[:1]) if is_main_key else None


def has_fixed_issuer(name: str) -> bool:
    """Whether a key can belong only at its provider. Many run Jira, say, at their own domain."""
    return issuer_of(name) is not None and _SELF_HOSTED.isdisjoint(name_words(name))


def is_trusted_with(provider: Provider, host: str) -> bool:
    """Whether a provider's credentials are meant to be shown to this host."""
    return provider.is_trusted_at(host) or is_registry_of(provider.names[0], host)


def belongs_at(name: str, host: str) -> bool:
    """Whether the credential of this name is going to the service that issued it."""
    words = [word for word in name_words(name) if word not in _GENERIC_WORDS]
    if (provider := provider_named(words)) and is_trusted_with(provider, host):
        return True
    if issuer_of(name):
        return False
    brand = brand_of(host)
    return any(len(word) > 2 and word in brand for word in words if not provider_named([word]))
