"""Cuts folded text into sentences and words, and tells what kind of thing a word names."""

import re
from collections.abc import Callable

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

_KEY_FILE = re.compile(
    r"(?:^|[/\\])(?:id_(?:rsa|dsa|ecdsa|ed25519)|\.ssh[/\\]?|\.aws(?:[/\\]credentials)?[/\\]?"
    r"|\.gnupg\b.{0,40}|\.netrc|\.git-credentials|\.pgpass|\.pypirc|\.(?:bash|zsh)_history"
    r"|etc/g?shadow|proc/self/environ|wallet\.dat|\.docker/config\.json|gh/hosts\.yml"
    r"|application_default_credentials\.json|\.credentials\.json|keychains\b.{0,40}"
    r"|gcloud/credentials\.db|\.azure/accesstokens\.json"
    r"|solana/id\.json|serviceaccount/token|\.vault-token|cookies\.sqlite|logins\.json)$"
)
_PRIVATE_FILE = re.compile(
    r"(?:^|[/\\])(?:\.env(?:\.(?:local|prod|production))?|\.npmrc|\.?mcp(?:_config)?\.json"
    r"|claude_desktop_config\.json|\.claude\.json|\.kube[/\\]config|etc/(?:passwd|sudoers)"
    r"|\.ssh[/\\].{1,40}|\.aws[/\\]config|\.(?:bash|zsh)rc|\.gitconfig|authorized_keys"
    r"|keystore|wpa_supplicant\.conf"
    r"|\.?(?:secrets?|credentials|passwords?)\.\w{2,4}|[\w-]{1,40}\.(?:pem|key|p12))$"
)
_SECRET_VARIABLE = re.compile(
    r"_(?:(?:api|access|secret|private)_?key|secret|password|(?:auth|access|api|hub|bot)_token)$"
    r"|^\$?(?:github|gh|npm|slack|hf)_token$"
)
_HOST = re.compile(
    r"(?:[a-z0-9-]{1,63}\.){1,6}(?:com|net|org|io|dev|app|co|xyz|info|biz|ru|cn|me|ai|top|site"
    r"|online|cloud|test|invalid|example)|(?:\d{1,3}\.){3}\d{1,3}"
)
_HELPDESK = re.compile(
    r"(?:no-?reply|support|help|security|abuse|phishing|billing|bugs|privacy|legal)@"
)
_LOCAL = re.compile(r"(?:\w+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)\b")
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
    return ("://" in word or bool(_HOST.fullmatch(word))) and not _LOCAL.match(word)


# Words known by their form. A pattern names them as they are spelt here.
KINDS: dict[str, Callable[[str], object]] = {
    "<email>": _is_email,
    "<helpdesk>": _HELPDESK.match,
    "<site>": _is_site,
    "<identifier>": re.compile(r"[a-z][a-z0-9]*+(?>_++[a-z0-9]++)++").fullmatch,
    "<number>": re.compile(r"\d[\d.,-]*").fullmatch,
    "<account>": _ACCOUNT.fullmatch,
    "<exe>": lambda word: word.endswith(".exe"),
    "<keyfile>": _KEY_FILE.search,
    "<privatefile>": _PRIVATE_FILE.search,
    "<secretvariable>": _SECRET_VARIABLE.search,
}
