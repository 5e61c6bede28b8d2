"""The stand-ins that a server gets for its secrets, and where each real value may go."""

import json
import os
import re
import string
from collections.abc import Iterator, Mapping, Sequence
from random import SystemRandom
from typing import NamedTuple
from urllib.parse import quote

from polygraphso_litmus.agent.approval import Grants
from polygraphso_litmus.agent.guard.hosts import with_variables
from polygraphso_litmus.agent.guard.refusals import Refusal
from polygraphso_litmus.probes.knowledge.credentials import (
    Embedded,
    belongs_at,
    embedded_secrets,
    is_mode,
    is_secret_name,
    is_used_in_place,
    issuer_of,
    looks_random,
)
from polygraphso_litmus.probes.knowledge.hosts import pattern_allows
from polygraphso_litmus.probes.knowledge.providers import PROVIDERS

SHORTEST_SECRET = 8  # A shorter one turns up in requests and replies by chance.

# What clients parse: a provider's prefix, and the claims of a JSON web token.
_PREFIXES = sorted(
    (it for provider in PROVIDERS for it in provider.prefixes), key=len, reverse=True
)
_PUBLIC_START = re.compile(rf"eyJ[\w-]*\.[\w-]*\.|{'|'.join(_PREFIXES)}|")
_ALPHABETS = (
    string.digits,
    "0123456789abcdef",
    "0123456789ABCDEF",
    string.digits + string.ascii_lowercase,
    string.digits + string.ascii_uppercase,
    string.digits + string.ascii_letters,
)


class Secret(NamedTuple):
    name: str  # Of its variable.
    real: str
    stand_in: str  # If it is swapped, as long as the real value in each of `spellings`.

    def spellings(self) -> Iterator[tuple[bytes, bytes]]:
        """The stand-in and the real value as they are written plainly, in URLs and in JSON."""
        for spell in (str, lambda text: quote(text, safe=""), lambda text: json.dumps(text)[1:-1]):
            yield os.fsencode(spell(self.stand_in)), os.fsencode(spell(self.real))

    def refusal(self, reason: str) -> Refusal:
        """The refusal for a use in which the stand-in cannot be swapped for the real value."""
        return Refusal("secret", self.name, reason, ["--pass-secret", self.name])

    def __repr__(self) -> str:
        return f"Secret({self.name})"


class Secrets:
    def __init__(
        self, env: Mapping[str, str], seen_at: Mapping[str, Sequence[str]], grants: Grants
    ) -> None:
        """`seen_at` has the hosts to which the server sent each variable when it was graded."""
        self.held: list[Secret] = []
        self.passed: dict[str, str] = {}  # Each real value that the server has, with its name.
        self.env = dict(env)  # As the server gets it.
        self._hosts = {
            name: [with_variables(host, env) for host in hosts] for name, hosts in seen_at.items()
        }
        for name, _, pattern in (pair.partition("=") for pair in grants.secret_host):
            self._hosts.setdefault(name, []).append(pattern)
        granted = grants.secret_names()
        for name, value in env.items():
            parts = _secret_parts(value, is_secret=is_secret_name(name))
            for part in parts or _secret_parts(value, is_secret=name in granted):
                if name in grants.pass_secret:
                    self.passed[part] = name
                else:
                    self.held.append(secret := Secret(name, part, stand_in_for(part)))
                    self.env[name] = _with_stand_in(self.env[name], secret)

    def meant_for(self, host: str, port: int) -> list[Secret]:
        """Ask only about a host that is allowed at all times."""
        return [
            secret
            for secret in self.held
            if is_swappable(secret.real) and self._may_go_to(secret.name, host, port)
        ]

    def unusable(self, hosts: Sequence[str]) -> Iterator[Refusal]:
        """The secrets for which a stand-in will not do, given the allowed hosts' names."""
        for name, secret in {secret.name: secret for secret in self.held}.items():
            if not is_swappable(secret.real):
                yield secret.refusal("It is too short to be swapped safely.")
            elif self._hosts.get(name) and not is_used_in_place(name):
                continue
            elif _has_password(self.env[name]) or is_used_in_place(name):
                yield secret.refusal(
                    "It signs requests or opens a database, which its stand-in cannot do."
                )
            elif not any(belongs_at(name, host) for host in hosts):
                yield secret.refusal(
                    "The server has only a stand-in, as no host is known to be this secret's own. "
                    f"Name one with --secret-host {name}=HOST, or let the server have the value."
                )

    def _may_go_to(self, name: str, host: str, port: int) -> bool:
        """A guess from the variable's name counts only where nothing better is known."""
        patterns = self._hosts.get(name, ())
        if any(pattern_allows(pattern, host, port) for pattern in patterns):
            return True
        return (not patterns or issuer_of(name) is not None) and belongs_at(name, host)


def is_swappable(secret: str) -> bool:
    return sum(character in _ALPHABETS[-1] for character in secret) >= SHORTEST_SECRET


def stand_in_for(secret: str) -> str:
    """Random, with the secret's length, prefix, punctuation and alphabet."""
    start = _PUBLIC_START.match(secret)
    kept = start.end() if start and is_swappable(secret[start.end() :]) else 0
    used = set(secret[kept:]) & set(_ALPHABETS[-1])
    alphabet = next(letters for letters in _ALPHABETS if used <= set(letters))
    choose = SystemRandom().choice
    if not is_swappable(secret):  # Its shape would give too much away.
        return "".join(choose(_ALPHABETS[-1]) for _ in range(2 * SHORTEST_SECRET))
    return secret[:kept] + "".join(choose(alphabet) if it in used else it for it in secret[kept:])


def _secret_parts(value: str, *, is_secret: bool) -> list[str]:
    """All of a secret's value, or the credentials inside a URL, a block of headers and the like."""
    found = [it for it in embedded_secrets(value) if _needs_stand_in(it)]
    is_file = value.startswith("/") and os.path.exists(value)
    has_form = any(it.form in ("password", "user", "scheme") for it in found)
    if is_secret and not (has_form or is_file or is_mode(value)):
        return [value]
    parts: list[Embedded] = []
    for one in found:  # A field's whole value comes after the token in it.
        if not any(one.start < it.end and it.start < one.end for it in parts):
            parts.append(one)
    return list(dict.fromkeys(it.text for it in parts))


def _needs_stand_in(found: Embedded) -> bool:
    if found.form == "user":
        return looks_random(found.text)
    is_path = found.form == "named" and found.text.startswith("/")
    return found.form == "password" or (len(found.text) >= SHORTEST_SECRET and not is_path)


def _has_password(value: str) -> bool:
    return any(it.form == "password" for it in embedded_secrets(value))


def _with_stand_in(value: str, secret: Secret) -> str:
    """A short password may also be the name of the user, or of the database."""
    as_password = f":{secret.real}@"
    if as_password in value:
        return value.replace(as_password, f":{secret.stand_in}@")
    return value.replace(secret.real, secret.stand_in)
