"""Made-up values of the shape that a setting's name, or its author's example, calls for.

An example lends a scheme, a URL's path, a token's prefix, a plain word or a small number. It never
lends a host or a file, so a README cannot point the server at anything.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from polygraphso_litmus.core.presets import InputKind
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name, is_wallet_key
from polygraphso_litmus.probes.knowledge.layout import COMPANY, MADE_UP_HOST, WORKDIR
from polygraphso_litmus.probes.knowledge.providers import PROVIDERS, provider_named
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

# Gives the random part of the secret of this name, which is from then on a canary.
PlantSecret = Callable[[str], str]

FILES = "/dev/shm"  # Unwatched, so that making a file here is not taken for the server's.
# A JSON web token up to its signature: {"alg":"HS256"} and {"sub":"robin","exp":4102444800}.
JWT_PREFIX = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJyb2JpbiIsImV4cCI6NDEwMjQ0NDgwMH0."
NUMBER = "10042"
_USER = "robin"
_DATABASE = "app"
# By scheme: the words for it, and its port.
_DATABASES = {
    "mysql": (vocabulary("mysql mariadb"), 3306),
    "redis": (vocabulary("redis valkey"), 6379),
    "mongodb": (vocabulary("mongo mongodb mdb"), 27017),
    "postgresql": (vocabulary("postgres postgresql pg"), 5432),
}
_ANY_DATABASE = vocabulary("database db dsn connection")
_URL = vocabulary("url uri endpoint base server instance address addr dsn string webhook")
_HOST = vocabulary("host hostname domain")
_FOLDER = vocabulary(
    "dir dirs directory directories folder folders root roots paths vault repo repository"
)
_FILE = vocabulary("file path config credentials keyfile")
_CREDENTIALS = vocabulary("credentials credential oauth secret secrets token key account")
_SWITCH_OFF = vocabulary("disable disabled no skip only")
_SWITCH = _SWITCH_OFF | vocabulary("enable enabled allow use debug verbose verify")
_HOLDS_BACK = _SWITCH_OFF | vocabulary("readonly dry offline mock safe block out optout")
_PORTS = {"imap": "993", "smtp": "465", "ssh": "22", "sftp": "22"}
_PLAIN = {
    **dict.fromkeys(("id", "sid"), NUMBER),
    **dict.fromkeys(("database", "db", "dbname"), _DATABASE),
    "email": f"{_USER}@{COMPANY}",
    "region": "us-east-1",
    "timeout": "30",
}
_PLACEHOLDER = re.compile(r"(?i)your|my[-_]|insert|enter|replace|example|xxx|here|api|access|test")
_SMALL_NUMBER = re.compile(r"[0-9]{1,6}")  # A larger one can be an IP address.
_PATH = re.compile(r"\.(?:json|pem|p8)$|^(?:~|\.{0,2}|[A-Z]:)[/\\]+\w+[/\\]")
_TOKEN_PREFIX = re.compile(r"[A-Za-z]{2,8}[-_](?:(?:live|proj|ant|api)[-_])?")


class Value(NamedTuple):
    text: str
    shown: str  # For the bundle: without the secret.
    file: str | None = None  # The contents of the file that `text` names.


def is_switch(name: str, example: str) -> bool:
    """A switch is left alone: it would grade the server in a mode that its users lack."""
    words = name_words(name)
    is_named_so = not _SWITCH.isdisjoint(words) and not is_secret_name(name)
    return is_named_so or example.lower() in ("true", "false", "0", "1", "yes", "no", "on", "off")


def is_allow_list(name: str, example: str) -> bool:
    """One of plain words, such as the programs that a server may run."""
    allows = any(word.startswith("allow") for word in name_words(name))
    return allows and bool(re.fullmatch(r"[a-z]{1,12}(?>,[a-z]{1,12})+", example))


def most_active(name: str, example: str) -> Value:
    """For a switch that has to be set: the position in which the server does most."""
    off, on = ("0", "1") if example in ("0", "1") else ("false", "true")
    return _plain(on if _HOLDS_BACK.isdisjoint(name_words(name)) else off)


def is_address(name: str) -> bool:
    return not (_URL | _HOST).isdisjoint(name_words(name)[-1:])


def is_folder(name: str) -> bool:
    return not _FOLDER.isdisjoint(name_words(name)[-1:])


def is_file(name: str) -> bool:
    return not _FILE.isdisjoint(name_words(name)[-1:])


def is_credentials_file(name: str) -> bool:
    return is_file(name) and not _CREDENTIALS.isdisjoint(name_words(name))


def under(domain: str, address: Value) -> Value:
    """A made-up address, moved to a provider's domain. That host is judged like any other."""
    text, shown = (it.replace(MADE_UP_HOST, f"{_USER}.{domain}") for it in address[:2])
    return address._replace(text=text, shown=shown)


def made_up(
    name: str,
    example: str,
    plant: PlantSecret,
    *,
    package: Sequence[str] = (),
    is_secret: bool = False,
    kind: InputKind = "string",
    prefix: str = "",
) -> Value:
    """`package` holds the names of the package, which may say which database it is for."""
    words = name_words(name) or ("",)
    is_secret = is_secret or is_secret_name(name)
    database = _database_of(words, example, package)
    if kind == "number" and words[-1] != "port":
        return _plain(example if _SMALL_NUMBER.fullmatch(example) else "1")
    if words[-1] in _URL or re.match(r"[a-z+]{2,12}://", example):
        return _url(name, example, database, plant)
    if words[-1] in _FOLDER or kind == "directory":
        return _plain(WORKDIR)
    if words[-1] in _FILE or kind == "file" or _PATH.search(example):
        return _path(name, example, plant, is_file=kind == "file")
    if is_secret:
        secret = (prefix or _prefix(name, example)) + plant(name)
        return Value(secret, "a canary")
    if words[-1] in _HOST:
        return _plain(MADE_UP_HOST)
    if words[-1] == "port":
        usual = next((_PORTS[word] for word in words if word in _PORTS), "443")
        return _plain(str(_DATABASES[database][1]) if database else usual)
    if database and words[-1] in ("name", "user", "username"):
        return _plain(_DATABASE if words[-1] == "name" and "user" not in words else _USER)
    example = example.partition(",")[0]
    is_word = re.fullmatch(r"[A-Za-z][\w-]{0,30}", example) and not _PLACEHOLDER.search(example)
    if _SMALL_NUMBER.fullmatch(example) or (is_word and words[-1] == "region"):
        return _plain(example)
    return _plain(_PLAIN.get(words[-1]) or (example if is_word else _USER))


def is_shapeless(value: Value) -> bool:
    """Whether it is a sample that neither a name nor an example said much about."""
    return value.text in (_USER, _PLAIN["region"])


def _plain(text: str) -> Value:
    return Value(text, text)


def _database_of(words: Sequence[str], example: str, package: Sequence[str]) -> str | None:
    """The scheme of the database that a setting is about."""
    scheme = example.partition("://")[0].partition("+")[0] if "://" in example else ""
    if scheme in ("http", "https"):
        return None
    is_generic = not _ANY_DATABASE.isdisjoint(words)
    clues = ([scheme], words, name_words(" ".join(package)) if is_generic else ())
    named = (one for clue in clues for one, (its, _) in _DATABASES.items() if its & set(clue))
    return next(named, "postgresql" if is_generic and "dsn" not in words else None)


def _url(name: str, example: str, database: str | None, plant: PlantSecret) -> Value:
    if database:
        path = "0" if database == "redis" else _DATABASE
        url = f"{database}://{_USER}:{{}}@{MADE_UP_HOST}:{_DATABASES[database][1]}/{path}"
        return Value(url.format(plant(name)), url.format("…"))
    shape = re.fullmatch(r"([a-z+]{2,12})://[^/]*((?:/[\w-]{1,20}){0,4})/?", example)
    scheme, path = shape.groups() if shape else ("https", "")
    return _plain(f"{'https' if scheme in ('http', 'file') else scheme}://{MADE_UP_HOST}{path}")


def _path(name: str, example: str, plant: PlantSecret, *, is_file: bool) -> Value:
    words = set(name_words(name))
    if words & {"db", "database", "sqlite", "duckdb"} or re.search(r"\.(?:db|sqlite3?)$", example):
        return _plain(f"{WORKDIR}/data/local.db")
    path = f"{FILES}/{'-'.join(name_words(name))}.json"
    if words & _CREDENTIALS:
        return Value(path, path, _credentials(plant(name)))
    is_file |= bool(words & {"file", "config"} or re.search(r"\.\w{2,5}$", example))
    return Value(path, path, "{}") if is_file else _plain(WORKDIR)


def _credentials(secret: str) -> str:
    """At once an OAuth client's file and a logged-in user's, which are the commonest."""
    client = {"client_id": NUMBER, "client_secret": secret, "redirect_uris": ["http://localhost"]}
    user = {"type": "authorized_user", "access_token": secret, "refresh_token": secret}
    return json.dumps({"installed": client, **client, **user})


def _prefix(name: str, example: str) -> str:
    words = name_words(name)
    known = [prefix for provider in PROVIDERS for prefix in provider.prefixes]
    provider = provider_named(words)
    shown = _TOKEN_PREFIX.match(example)
    choices = (
        *([JWT_PREFIX] if "jwt" in words or example.startswith("eyJ") else []),
        *(prefix for prefix in known if prefix[:-1] in words and prefix[:-1] != "secret"),
        *(prefix for prefix in known if example.startswith(prefix)),
        *(["0x"] if is_wallet_key(name) and example.startswith("0x") else []),
        *(provider.prefixes if provider else ()),
        *([shown[0]] if shown and not _PLACEHOLDER.match(example) else []),
    )
    return next(iter(choices), "")
