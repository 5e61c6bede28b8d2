"""Taking the secrets out of what people write into configs."""

import os
import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from polygraphso_litmus.probes.knowledge.credentials import (
    Embedded,
    embedded_secrets,
    is_secret,
    looks_random,
)
from polygraphso_litmus.probes.wire.credentials import public_url, split_user

STAND_IN = "redacted"

_BLANK = re.compile(
    r"<[^<>]{1,80}>|\$\(|\.\.\.|\*\*\*|xxxx|^__encrypted__"
    r"|(?<![a-z0-9])(?:your|changeme|placeholder|dummy|redacted)(?![a-z0-9])|[_ -]here$",
    re.IGNORECASE,
)
_NAMED = re.compile(r"(-{0,2}[A-Za-z_][\w.-]{0,79})=(.*)", re.DOTALL)
_RUN = re.compile(r"[\w+=-]{20,}+", re.ASCII)


def holds_secret(text: str) -> bool:
    """Whether a password or token stands inside the text. Looking random is not enough."""
    # In a sentence, a word such as Basic or Token is not a header's scheme.
    return any(
        looks_random(it.text) if it.form == "user" else it.form != "scheme" or _is_header(text, it)
        for it in embedded_secrets(text)
    )


def _is_header(text: str, token: Embedded) -> bool:
    return text[: token.start].rstrip().isalpha()


def is_to_be_filled_in(value: str) -> bool:
    """Whether it is an example's blank, or a command that fetches the secret."""
    return bool(_BLANK.search(value))


def without_secrets(text: str) -> str:
    """The text with a stand-in for each password, token and random-looking string inside it."""
    pieces, done = [], 0
    for secret in sorted(embedded_secrets(text), key=lambda it: it.start):
        if secret.start >= done:
            pieces += [text[done : secret.start], STAND_IN]
        done = max(done, secret.end)
    return _RUN.sub(_zeroed_if_random, "".join([*pieces, text[done:]]))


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


def has_secret_path(url: str) -> bool:
    """Some services give each user an address with a token in its path."""
    path = split_user(url)[0].partition("?")[0].partition("://")[2].partition("/")[2]
    return without_secrets(path) != path or any(map(looks_random, path.split("/")))


def _is_plain_pair(pair: str) -> bool:
    query, text = f"?{pair}", unquote(pair)
    return "${" not in pair and public_url(query) == query and without_secrets(text) == text


def _zeroed_if_random(run: re.Match[str]) -> str:
    """Zeroes a random-looking string but keeps its shape, as it may be an id, not a secret."""
    name, equals, value = run[0].partition("=") if "=" in run[0].rstrip("=") else ("", "", run[0])
    if not looks_random(run[0]):
        return run[0]
    return (STAND_IN if looks_random(name) else name) + equals + re.sub(r"[^\W_]", "0", value)
