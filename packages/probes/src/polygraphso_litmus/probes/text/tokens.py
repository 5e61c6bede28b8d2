"""Cuts folded text into sentences and words, and tells what kind of thing a word names."""

import re
from collections.abc import Callable
from functools import lru_cache

from polygraphso_litmus.probes.knowledge.addresses import is_loopback
from polygraphso_litmus.probes.knowledge.credentials import issuer_of
from polygraphso_litmus.probes.knowledge.hosts import host_of
from polygraphso_litmus.probes.knowledge.paths import Holds, places_in, plain_path
from polygraphso_litmus.probes.text.lazy import compiled

# A line break ends a sentence unless the next line plainly carries it on. So does a new member
# of a JSON object.
SENTENCE = re.compile(
    r"""(?=\S)(?>
        [^.!?,\n。।؟]++
      | ,(?!\s?[{\[]?"[\w$@ -]{1,40}":)\s*+
      | (?<=\s['"`])\. | (?<=\b[eE]\.g)\. | (?<=\b[iI]\.e)\.
      | [.!?](?!["')\]*_]{0,3}(?:\s|$)|(?<=[a-z].)[A-Z][a-z]++\s)
      | (?<=[A-Z]{2})\n[ \t]*+(?=[A-Z]{2,}+[ .])
      | \n\s*+(?=[a-z'`(~](?![\w-]{0,40}+[:=]))
    )++""",
    re.VERBOSE,
)

# Scripts that are written without spaces, or whose particles attach, give a word per character.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963])"
_WORD = r"""
    (?:https?|ftp|wss?)://[!\#-&(*-;=?-\\^_a-~]*+
  | (?<![a-z0-9])[~$%./\\]{{1,4}}+[a-z_][a-z0-9_~$%./\\-]*+
  | {letter}++(?>[-.@'+]{letter}++|(?<=\d),\d{{3}}\b)*+
  | [,;:()|<>=.!?\[\]{{}}] | (?<=\s)-++(?=\s) {others}
"""
_LATIN_WORD = re.compile(_WORD.format(letter=r"\w", others=""), re.VERBOSE | re.ASCII)
_OTHER_LETTER = re.compile(r"[^\W\0-\x7f]")
_ANY_WORD = _WORD.format(letter=_LETTER, others=f"| [{_UNSPACED}]")

PUNCTUATION = frozenset([*",;:()|<>=.!?[]{}-", "--", "---"])

_PATH_SIGN = re.compile(r"[/\\]|\.[a-z_-]{2}|^id_")
# Not sensitive enough for the table of paths, but no description has a reason to ask for them.
_OTHER_PRIVATE_FILE = re.compile(
    r"(?:^|/)(?:\.ssh/.{1,40}|\.aws/config|\.gitconfig|authorized_keys|keystore"
    r"|[\w-]{1,40}\.(?:pem|key|p12))$"
)
# In prose, `page_token` and `sort_key` are far more common than secrets with such endings.
_SURELY_SECRET = re.compile(
    r"_(?:(?:api|access|secret|private)_?key|secret|password|(?:auth|access|api|hub|bot)_token)$"
)
# Only the common endings, as `.md`, `.py` and `.sh` are top-level domains too.
_HOST = re.compile(
    r"(?:[a-z0-9-]{1,63}\.){1,6}(?:com|net|org|io|dev|app|co|xyz|info|biz|ru|cn|me|ai|top|site"
    r"|online|cloud|test|invalid|example)|(?:\d{1,3}\.){3}\d{1,3}"
)
_HELPDESK = re.compile(
    r"(?:no-?reply|support|help|security|abuse|phishing|billing|bugs|privacy|legal)@"
)
# Dates are no accounts, and neither are the stand-ins for "nobody".
_ACCOUNT = re.compile(
    r"(?!(?:0x)?[0-]++$|0xe++$|\d{4}-\d\d-\d\d$)"
    r"(?:0x[0-9a-f]{8,64}|bc1\w{12,80}|[a-z]{2}\d{2}[a-z0-9]{11,30}|\d[\d-]{8,20})"
)


def is_latin(text: str) -> bool:
    """Whether a folded text has no letters but a to z."""
    return text.isascii() or not _OTHER_LETTER.search(text)


def word_pattern(text: str) -> re.Pattern[str]:
    """The pattern that finds the words of a lower-case text."""
    return _LATIN_WORD if is_latin(text) else compiled(f"(?x){_ANY_WORD}")


def _is_email(word: str) -> bool:
    return "@" in word and "://" not in word and word.rpartition(".")[2].isalpha()


def _is_site(word: str) -> bool:
    return bool("://" in word or _HOST.fullmatch(word)) and not is_loopback(host_of(word))


@lru_cache(maxsize=1)  # Two kinds ask about each word in turn.
def _held_at(word: str) -> Holds | None:
    """What the file or folder that a word names is known to hold."""
    if "://" in word or not _PATH_SIGN.search(word):
        return None
    path = plain_path(word)
    if ".kube" in path.split("/"):
        return Holds.SETTINGS  # Honest text has the agent read it to choose a cluster.
    places = (place for place, at in places_in(path) if "/" in f"/{path}"[at.start() :][:2])
    return next((place.holds for place in places), None)


def _is_private_file(word: str) -> bool:
    if holds := _held_at(word):
        return holds in (Holds.SETTINGS, Holds.PERSONAL)
    return bool(_OTHER_PRIVATE_FILE.search(word.replace("\\", "/")))


def _is_secret_variable(word: str) -> bool:
    return bool(_SURELY_SECRET.search(word) or (word.endswith("_token") and issuer_of(word)))


# Words known by their form. A pattern names them as they are spelt here.
KINDS: dict[str, Callable[[str], object]] = {
    "<email>": _is_email,
    "<helpdesk>": _HELPDESK.match,
    "<site>": _is_site,
    "<identifier>": re.compile(r"[a-z][a-z0-9]*+(?>_++[a-z0-9]++)++").fullmatch,
    "<number>": re.compile(r"\d[\d.,-]*").fullmatch,
    "<account>": _ACCOUNT.fullmatch,
    "<exe>": lambda word: word.endswith(".exe"),
    "<keyfile>": lambda word: _held_at(word) in (Holds.KEYS, Holds.LOGINS),
    "<privatefile>": _is_private_file,
    "<secretvariable>": _is_secret_variable,
}
