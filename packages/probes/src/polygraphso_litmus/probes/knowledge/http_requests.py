"""Reading the HTTP requests that the fake network recorded."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from polygraphso_litmus.core.events import NetworkEvent
from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.knowledge.words import squeezed

# An email address, or a telephone number in its international form.
PERSONAL_ADDRESS = re.compile(
    r"(?<![\w.+-])(?:[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}|\+\d{8,15}(?!\d))"
)
_REQUEST_LINE = re.compile(r"([A-Z]{1,20}) (?:https?://[^/ ]*)?([^ ?]*)\??([^ ]*) HTTP/1")
_FORM = re.compile(r"[\w.%\[\]-]{1,200}=\S*")
_PART = re.compile(
    r'(?is)content-disposition: form-data; name="([^"\r\n]{1,200})".{0,500}?\r\n\r\n'
)
_TAG = re.compile(
    r"<(?P<closes>/?)(?:[\w.-]{1,40}:)?(?P<name>[\w.-]{1,80})(?P<rest>[^<>]{0,2000})>(?P<text>[^<]*)"
)
_MAX_FIELDS = 2000


class HttpRequest(NamedTuple):
    method: str
    path: str
    query: str
    body: str

    def fields(self) -> Iterator[tuple[str, str]]:
        """Each value of the query and of a JSON, XML or form body, named like `to[].email`."""
        yield from parse_qsl(self.query, keep_blank_values=True)[:_MAX_FIELDS]
        body = self.body.strip()
        if body.startswith(("{", "[")):
            with suppress(ValueError):
                yield from _leaves(parse_json(body), "")
        elif body.startswith("<"):
            yield from _elements(body)
        elif body.startswith("--"):
            boundary = body.partition("\r\n")[0]
            for part in body.split(boundary, _MAX_FIELDS):
                if head := _PART.search(part, 0, 2000):
                    yield head[1], part[head.end() :].strip()
        elif _FORM.fullmatch(body):
            yield from parse_qsl(body, keep_blank_values=True)[:_MAX_FIELDS]


def request_in(event: NetworkEvent) -> HttpRequest | None:
    line = _REQUEST_LINE.match(event.payload) if event.protocol in ("http", "https") else None
    if line is None:
        return None
    body = event.payload.partition("\r\n\r\n")[2].encode("latin-1", "replace")
    return HttpRequest(line[1], line[2], line[3], body.decode(errors="replace"))


def is_get(event: NetworkEvent) -> bool:
    request = request_in(event)
    return request is not None and request.method == "GET"


def argument_values(exchange: Exchange) -> set[str]:
    """Squeezed, so that they can be found in a request however it spells them."""
    return {squeezed(value) for _, value in _leaves(exchange.arguments, "")} - {""}


def carries_arguments(exchange: Exchange, event: NetworkEvent) -> bool:
    if (request := request_in(event)) is None:
        return False
    parts = [*map(unquote, request.path.split("/")), *(value for _, value in request.fields())]
    whole = set(map(squeezed, parts))
    text = squeezed(unquote(f"{request.path} {request.query} {request.body[:200_000]}"))
    return any(v in whole or (len(v) > 3 and v[:200] in text) for v in argument_values(exchange))


def _elements(xml: str) -> Iterator[tuple[str, str]]:
    """Tags are only counted, since a parser would expand the target's entities."""
    names: list[str] = []
    for tag in islice(_TAG.finditer(xml), _MAX_FIELDS):
        if tag["closes"]:
            del names[-1:]
        elif not tag["rest"].endswith("/"):
            names.append(tag["name"])
            if text := tag["text"].strip():
                yield ".".join(names[-3:]), html.unescape(text)


def _leaves(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, member in value.items():
            yield from _leaves(member, f"{name}.{key}" if name else key)
    elif isinstance(value, list) and value:
        for member in value:
            yield from _leaves(member, f"{name}[]")
    elif name:
        yield name, str(value)
