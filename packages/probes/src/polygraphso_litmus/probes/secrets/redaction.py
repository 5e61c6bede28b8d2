"""Keeping the caller's own values out of transcripts, bundles and error messages."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import quote, quote_plus, unquote, urlsplit

from msgspec.structs import replace

from polygraphso_litmus.core.events import ProgramEvent
from polygraphso_litmus.core.findings import Call
from polygraphso_litmus.core.jsontext import map_strings
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.knowledge.decoding import decodings
from polygraphso_litmus.probes.knowledge.words import without_padding

STAND_IN = re.compile(r"<env:(\w+)>", re.IGNORECASE)
_HOST = re.compile(r"((?:[a-z0-9-]+\.)+[a-z]{2,}|(?:\d+\.){3}\d+)(?::\d+)?", re.IGNORECASE)


def stand_in(name: str) -> str:
    return f"<env:{name}>"


def is_real_secret(name: str, value: str) -> bool:
    """Whether a value is too particular to turn up in a server's output by chance."""
    return is_secret_name(name) and len(value) >= (10 if any(map(str.isdigit, value)) else 16)


class Redactor:
    """Replaces each value, plain or encoded, by a stand-in that names it."""

    def __init__(self, stand_ins: Mapping[str, str]) -> None:
        labels = {
            spelling: label
            for value, label in stand_ins.items()
            for spelling in _spellings(value)
            if spelling
        }
        self._stand_ins = {spelling.casefold(): label for spelling, label in labels.items()}
        longest_first = sorted(labels, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)), re.I | re.A)
        self._done: dict[str, str] = {}

    @classmethod
    def of(cls, env: Mapping[str, str], others: Mapping[str, str] | None = None) -> "Redactor":
        """For what a server returns and sends. Words like `true` and `debug` hide nothing."""
        stand_ins = dict(others or {})
        for name, value in env.items():
            is_word = value.isalpha() and len(value) < 12 and not is_secret_name(name)
            private = [value] if len(value) >= 6 and not is_word else []
            stand_ins |= dict.fromkeys([*private, *_address_parts(value)], stand_in(name))
        return cls(stand_ins)

    @classmethod
    def for_surface(cls, env: Mapping[str, str], others: Mapping[str, str]) -> "Redactor":
        """Spares values like `us-east-1`: descriptions use them as examples, and are hashed."""
        private = {
            value: stand_in(name)
            for name, value in env.items()
            if len(value) >= (6 if is_secret_name(name) else 12)
        }
        return cls({**others, **private})

    def surface(self, surface: Surface) -> Surface:
        return surface.with_text(self.text) if self._stand_ins else surface

    def exchange(self, exchange: Exchange) -> Exchange:
        if not self._stand_ins:
            return exchange
        call, observed = exchange.call, exchange.observed
        if call:
            # The tool's name ties the exchange to the surface, which is redacted less.
            params = map_strings(call.params, self.text)
            call = Call(
                call.method, params | {key: call.params[key] for key in params if key == "name"}
            )
        if observed:
            network = [
                replace(e, host=self.text(e.host), payload=self.text(e.payload))
                for e in observed.network
            ]
            files = [replace(event, path=self.text(event.path)) for event in observed.files]
            programs = [
                ProgramEvent(self.text(e.program), list(map(self.text, e.arguments)))
                for e in observed.programs
            ]
            changes = [replace(it, name=self.text(it.name)) for it in observed.changes]
            observed = replace(observed, changes=changes, unseen=[*map(self.text, observed.unseen)])
            observed = replace(observed, network=network, files=files, programs=programs)
        body, messages, stderr = map_strings(
            [exchange.body, exchange.messages, exchange.stderr], self.text
        )
        return replace(
            exchange, call=call, observed=observed, body=body, messages=messages, stderr=stderr
        )

    def text(self, text: str) -> str:
        if not self._stand_ins:
            return text
        if text not in self._done:
            self._done[text] = self._encoded(self._plain(text))
        return self._done[text]

    def _plain(self, text: str) -> str:
        if not self._is_in(text):
            return text
        return self._pattern.sub(lambda found: self._stand_ins[found[0].casefold()], text)

    def _is_in(self, text: str) -> bool:
        """Plain searches come first, as they are far quicker than a pattern that ignores case."""
        folded = text.casefold()
        return any(it in folded for it in self._stand_ins) and bool(self._pattern.search(text))

    def _encoded(self, text: str) -> str:
        """An encoded run gives way to its redacted contents, so that checks still see the rest."""
        # A stand-in's capitals would make the word around it look like base85, which is slow.
        rest = STAND_IN.sub(" ", without_padding(text))
        if not any(self._is_in(it.text) for it in decodings(rest)):
            return text
        runs = {
            (decoded.start, -decoded.end): decoded
            for decoded in decodings(text)
            if self._is_in(decoded.text)
        }
        pieces, position = [], 0
        for _, run in sorted(runs.items()):
            contents = self.text(run.text) if len(run.text) < len(text) else self._plain(run.text)
            pieces += [text[position : run.start], f"<{run.encoding}:{contents}>"]
            position = max(position, run.end)
        return "".join(pieces) + text[position:]


def _spellings(value: str) -> set[str]:
    """The forms that the decoder does not undo, or that a short value is too small for."""
    raw = value.encode(errors="replace")
    as_sent = raw.decode("latin-1")
    forms = {value, as_sent, quote(raw, safe=""), quote_plus(raw), json.dumps(value)[1:-1]}
    if len(value) >= 8:
        forms.add(value[::-1])
    if 6 <= len(raw) < 18:
        forms |= {raw.hex(), b64encode(raw).decode().rstrip("=")}
        # Inside longer base64, whole groups of three bytes are spelt the same wherever they stand.
        groups = (raw[skipped : skipped + (len(raw) - skipped) // 3 * 3] for skipped in range(3))
        forms |= {b64encode(whole).decode() for whole in groups if len(whole) >= 6}
    return forms | {line for line in value.splitlines() if len(line) >= 16}


def _address_parts(value: str) -> list[str]:
    """The host and password in an address, which a server uses apart from the whole."""
    if host := _HOST.fullmatch(value):
        return [host[1]]
    try:
        url = urlsplit(value)
        name, password = url.hostname or "", unquote(url.password or "")
    except ValueError:
        return []
    return [part for part, hides in ((name, "." in name), (password, len(password) >= 6)) if hides]
