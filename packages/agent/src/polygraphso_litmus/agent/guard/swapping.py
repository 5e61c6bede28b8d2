"""Putting real secrets into one HTTP request, and taking them out of its reply. Pure.

A stand-in is swapped only where a credential belongs. Anywhere else, as in the text of a comment,
the service would store the real value for someone to read.
"""

import binascii
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence

from polygraphso_litmus.agent.guard.secrets import Secret
from polygraphso_litmus.probes.knowledge.credentials import issuer_of, may_hold_secret

_BASIC = re.compile(rb"(?i)(Basic +)([A-Za-z0-9+/=]+)")
_FORM_FIELD = re.compile(rb"((?:^|&)([\w.%-]{1,80})=)([^&]+)")
_JSON_FIELD = re.compile(rb'((?<!\\)"([\w.-]{1,80})"\s{0,9}:\s{0,9}")((?>[^"\\]|\\.)*+)(?=")')
_CLIENT_ID = re.compile(rb"(?i)(?:app|client|api)[_-]?id$")  # Some services call their key that.


class Swap:
    def __init__(self, secrets: Sequence[Secret]) -> None:
        self._real = dict(pair for secret in secrets for pair in secret.spellings())
        self._stand_ins = {real: stand_in for stand_in, real in self._real.items()}
        self._held = b""
        # A well-known provider takes no token in a path, where it might name a new file.
        in_paths = (secret for secret in secrets if issuer_of(secret.name) is None)
        self._in_paths = dict(pair for secret in in_paths for pair in secret.spellings())

    def target(self, target: bytes) -> bytes:
        """Some services take a token in the path, and many as a parameter."""
        path, mark, query = target.partition(b"?")
        return _inserted(path, self._in_paths) + mark + self.body(query, is_json=False)

    def header(self, name: bytes, value: bytes) -> bytes:
        if not _names_a_credential(name):
            return value
        if basic := _BASIC.fullmatch(value):
            try:
                encoded = b64encode(_inserted(b64decode(basic[2], validate=True), self._real))
            except binascii.Error:
                return value
            self._stand_ins[encoded] = basic[2]
            value = basic[1] + encoded
        return _inserted(value, self._real)

    def body(self, body: bytes, *, is_json: bool) -> bytes:
        """Only a field that is named as a credential, and holds nothing but the stand-in."""

        def swapped(field: re.Match[bytes]) -> bytes:
            is_credential = field[3] in self._real and _names_a_credential(field[2])
            return field[1] + self._real[field[3]] if is_credential else field[0]

        return (_JSON_FIELD if is_json else _FORM_FIELD).sub(swapped, body)

    def removed(self, data: bytes) -> bytes:
        for real in sorted(self._stand_ins, key=len, reverse=True):
            data = data.replace(real, self._stand_ins[real])
        return data

    def feed(self, chunk: bytes) -> bytes:
        """A reply's next bytes, less an end that may be the start of a secret."""
        data = self.removed(self._held + chunk)
        longest = max(map(len, self._stand_ins), default=0)
        starts = range(max(len(data) - longest + 1, 0), len(data))
        unsure = (at for at in starts if any(it.startswith(data[at:]) for it in self._stand_ins))
        cut = next(unsure, len(data))
        self._held = data[cut:]
        return data[:cut]

    def flush(self) -> bytes:
        held, self._held = self._held, b""
        return held


def _names_a_credential(name: bytes) -> bool:
    return may_hold_secret(name.decode("latin-1")) or bool(_CLIENT_ID.search(name))


def _inserted(data: bytes, real_values: Mapping[bytes, bytes]) -> bytes:
    for stand_in, real in real_values.items():
        data = data.replace(stand_in, real)
    return data
