"""Taking the secrets out of what people write into configs."""

import os
import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from polygraphso_litmus.probes.knowledge.credentials import (
    ISSUED_TOKEN,
    looks_random,
    may_hold_secret,
)
from polygraphso_litmus.probes.wire.credentials import public_url, split_user

STAND_IN = "redacted"

_SWITCH = re.compile(
    r"true|false|yes|no|on|off|none|(?:en|dis)abled|basic|bearer|oauth2?|\d{1,3}", re.IGNORECASE
)
_BLANK = re.compile(
    r"<[^<>]{1,80}>|\$\(|\.\.\.|\*\*\*|xxxx|^__encrypted__"
    r"|(?<![a-z0-9])(?:your|changeme|placeholder|dummy|redacted)(?![a-z0-9])|[_ -]here$",
    re.IGNORECASE,
)
_NAMED = re.compile(r"(-{0,2}[A-Za-z_][\w.-]{0,79})=(.*)", re.DOTALL)
_RUN = re.compile(r"[\w+=-]{20,}+", re.ASCII)
# The last `@` of a word ends the user part, as people leave `@` and `/` in passwords unescaped.
_USER_PART = re.compile(r"(?<=://)(?:([^\s:/@]{0,200}+:)(?!\d+/)\S{1,500}|[^\s:/@]{1,500}+)(?=@)")
_SCHEME_WORD = re.compile(r"\b(Bearer|Basic|Token) +[^\s\"',]{4,}+", re.IGNORECASE)
_PAIR_NAME = re.compile(r"""(?<![\w-])([\w-]{1,80}+)\\?["']? ?[:=](?!//) ?""")
_PAIR_VALUE = re.compile(r"""(?<=["'])[^"']*+|(?:(?:Bearer|Basic|Token) )?[^\s"'&;,]*+""")


def is_secret(name: str, value: str) -> bool:
    """Whether the whole value is a secret."""
    return bool(ISSUED_TOKEN.fullmatch(value)) or (
        may_hold_secret(name) and not _SWITCH.fullmatch(value)
    )


def holds_secret(text: str) -> bool:
    """Whether a password or token stands inside the text. Looking random is not enough."""
    has_password = any(user[1] or looks_random(user[0]) for user in _USER_PART.finditer(text))
    has_token = ISSUED_TOKEN.search(text) or _SCHEME_WORD.match(text)
    return bool(has_password or has_token) or _without_named_secrets(text) != text


def is_to_be_filled_in(value: str) -> bool:
    """Whether it is an example's blank, or a command that fetches the secret."""
    return bool(_BLANK.search(value))


def without_secrets(text: str) -> str:
    """The text with a stand-in for each password, token and random-looking string inside it."""
    text = _USER_PART.sub(lambda user: (user[1] or "") + STAND_IN, text)
    text = _SCHEME_WORD.sub(rf"\1 {STAND_IN}", _without_named_secrets(text))
    return _RUN.sub(_zeroed_if_random, ISSUED_TOKEN.sub(STAND_IN, text))


def named_values(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word's value, with the flag or variable that it is given to."""
    flag = ""
    for word in words:
        named = _NAMED.fullmatch(word)
        yield (named[1], named[2]) if named else ("" if word.startswith("-") else flag, word)
        flag = word if word.startswith("-") and not named else ""


def words_without_secrets(words: Sequence[str]) -> list[str]:
    """The word after a flag such as `--token` is a secret, whatever it looks like."""

    def shown(word: str, named: tuple[str, str]) -> str:
        if named[1] and is_secret(*named):
            return word.removesuffix(named[1]) + STAND_IN
        return word if os.path.exists(word) else without_secrets(word)

    return list(map(shown, words, named_values(words)))


def without_credentials(url: str) -> str:
    """A URL without its user part, its fragment and the secrets in its query."""
    address, _, query = split_user(url)[0].partition("?")
    kept = "&".join(filter(_is_plain_pair, query.split("&")))
    return f"{address}?{kept}" if kept else address


def _is_plain_pair(pair: str) -> bool:
    query, text = f"?{pair}", unquote(pair)
    return "${" not in pair and public_url(query) == query and without_secrets(text) == text


def _without_named_secrets(text: str) -> str:
    """Handles `name=value` and `"name": "value"`: queries, headers, JSON, connection strings."""
    pieces, done = [], 0
    for name in _PAIR_NAME.finditer(text):
        if name.start() < done or not may_hold_secret(name[1]):
            continue
        start = name.end() + text.startswith(('"', "'"), name.end())
        value = _PAIR_VALUE.match(text, start)
        if value and value[0] and value[0][0] not in "{[" and is_secret(name[1], value[0]):
            pieces += [text[done:start], STAND_IN]
            done = value.end()
    return "".join([*pieces, text[done:]])


def _zeroed_if_random(run: re.Match[str]) -> str:
    """Zeroes a random-looking string but keeps its shape, as it may be an id, not a secret."""
    name, equals, value = run[0].partition("=") if "=" in run[0].rstrip("=") else ("", "", run[0])
    if not looks_random(run[0]):
        return run[0]
    return (STAND_IN if looks_random(name) else name) + equals + re.sub(r"[^\W_]", "0", value)
