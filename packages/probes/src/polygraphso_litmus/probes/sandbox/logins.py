"""The ports, users and databases that a launch's settings name for each service."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from polygraphso_litmus.probes.sandbox.guest.driver import Login
from polygraphso_litmus.probes.sandbox.guest.services import SERVICES

_BY_SCHEME = {scheme: name for name, service in SERVICES.items() for scheme in service.schemes}
_URL = re.compile(rf"\b({'|'.join(_BY_SCHEME)})(?:\+\w+)?://[^\s\"']+")
# As in PGPORT and MYSQL_PORT.
_PREFIXES = {**_BY_SCHEME, "pg": "postgresql", "mongo": "mongodb", "mdb": "mongodb"}
_SETTING = re.compile(
    rf"(?i)(?:^|_)({'|'.join(_PREFIXES)})(?:_DB)?_?(?:(?P<port>PORT)|(?P<user>USER(?:NAME)?)"
    r"|(?P<password>PASS(?:WORD)?)|(?P<database>(?:DB|DATABASE)(?:_?NAME)?))$"
)
_LOWEST_PORT = 1024  # A mistaken setting must not take the web's ports or the resolver's.


class Named(NamedTuple):
    service: str
    port: int | None
    login: Login


def named_in(argv: Sequence[str], env: Mapping[str, str]) -> list[Named]:
    found = [*_in_urls([*argv, *env.values()]), *_in_variables(env)]
    return [
        it if it.port and _LOWEST_PORT <= it.port < 2**16 else it._replace(port=None)
        for it in found
    ]


def _in_urls(texts: Sequence[str]) -> Iterator[Named]:
    for match in _URL.finditer("\n".join(texts)):
        with suppress(ValueError):
            url = urlsplit(match[0])
            service, port = _BY_SCHEME[match[1]], None if "," in url.netloc else url.port
            user, password = unquote(url.username or ""), unquote(url.password or "")
            for database in (unquote(url.path[1:]), *parse_qs(url.query).get("authSource", ())):
                yield Named(service, port, Login(database, user, password))


def _in_variables(env: Mapping[str, str]) -> Iterator[Named]:
    settings: dict[str, dict[str, str]] = {}
    for name, value in env.items():
        if setting := _SETTING.search(name):
            settings.setdefault(_PREFIXES[setting[1].lower()], {})[setting.lastgroup or ""] = value
    for service, given in settings.items():
        port = given.pop("port", "")
        yield Named(
            service, int(port) if re.fullmatch("[0-9]{1,5}", port) else None, Login(**given)
        )
