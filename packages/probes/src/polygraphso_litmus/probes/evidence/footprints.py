"""What each tool sends, starts and writes in ordinary use, without the parts that vary."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from polygraphso_litmus.core.bundle import Footprint, RequestShape
from polygraphso_litmus.core.transcript import ORDINARY, Exchange
from polygraphso_litmus.probes.checks.egress import Attempt
from polygraphso_litmus.probes.checks.hosts import FROM_CALLER, LOCAL
from polygraphso_litmus.probes.checks.run import Run, files_of, sent_text
from polygraphso_litmus.probes.knowledge.hosts import URL, host_of
from polygraphso_litmus.probes.knowledge.http_requests import (
    PERSONAL_ADDRESS,
    argument_values,
    request_in,
)
from polygraphso_litmus.probes.knowledge.layout import HOME
from polygraphso_litmus.probes.knowledge.telemetry import looks_like_telemetry
from polygraphso_litmus.probes.knowledge.words import squeezed

MAX_LISTED = 50  # Of each kind, for each tool.
_MAX_SEGMENTS = 12
# Words, as in `getUser`, `oauth2` and `settings.json`, or a version. An id or a time is neither.
_WORD = (
    r"(?>[A-Z]?[a-z]{2,20}(?>[A-Z][a-z]{1,20}){0,5}\d?|[A-Z]{2,8}|v\d{1,2}(?>[a-z]{4,5}\d?)?|\d)"
)
_FIXED = re.compile(rf"[._@$~]{{0,2}}(?:[a-z]|{_WORD}(?>[._:@-]{{1,2}}{_WORD}){{0,8}})(?:\[\])*")
_RANDOM = re.compile(r"[0-9a-f]{2}|[0-9a-f]{8,}|\.?tmp\w{6,}")
_TEMPORARY = re.compile(r"tmp|[0-9a-f]{8}|\d{5}")
_WALLET = re.compile(r"0x[0-9a-fA-F]{40}")
# Which files change in these depends on timing.
_CHURNING = re.compile(r"^/tmp/|/\.cache/|/__pycache__/|/\.git/(?!hooks/|config$)")


def footprints_of(run: Run, attempts: Sequence[Attempt]) -> list[Footprint]:
    """The first has no tool: it holds start-up, shutdown and telemetry, which runs on timers."""
    requests: dict[str, list[Attempt]] = defaultdict(list)
    own = {attempt.host for attempt in attempts if attempt.basis is not FROM_CALLER}
    for attempt in attempts:
        if attempt.event.port and attempt.basis is not LOCAL and _is_ordinary(attempt.exchange):
            attempt = attempt if attempt.host in own else attempt._replace(host="*")
            is_timed = looks_like_telemetry(attempt.event)
            requests["" if is_timed else attempt.exchange.tool or ""].append(attempt)
    programs: dict[str, set[str]] = defaultdict(set)
    writes: dict[str, set[str]] = defaultdict(set)
    for exchange in filter(_is_ordinary, run.exchanges):
        programs[exchange.tool or ""].update(_programs(exchange))
        writes[exchange.tool or ""].update(_writes(exchange))
    return [
        Footprint(
            tool or None,
            _shapes(requests[tool])[:MAX_LISTED],
            sorted(programs[tool])[:MAX_LISTED],
            sorted(writes[tool])[:MAX_LISTED],
        )
        for tool in sorted({*requests, *programs})
        if requests[tool] or programs[tool] or writes[tool]
    ]


def _is_ordinary(exchange: Exchange) -> bool:
    return not exchange.network_mode and (exchange.call is None or exchange.purpose in ORDINARY)


def _shapes(attempts: Sequence[Attempt]) -> list[RequestShape]:
    # For each method, host and path: each field's addresses, request by request.
    seen: dict[tuple[str, str, str], dict[str, list[set[str]]]] = {}
    for attempt in attempts:
        sent, request = sent_text(attempt.exchange), request_in(attempt.event)
        host = attempt.host
        if request is None:
            if attempt.event.payload:
                seen.setdefault((attempt.event.protocol, host, ""), {})
            continue
        path = "*" if host == "*" else _pattern(request.path, "/", _given(attempt.exchange))
        found: dict[str, set[str]] = defaultdict(set)
        for name, value in request.fields():
            found[_pattern(name, ".", set())].update(_addresses(value, sent))
        fields = seen.setdefault((request.method, host, path), {})
        for name, addresses in found.items():
            fields.setdefault(name, []).append(addresses)
    shapes = []
    for (method, host, path), fields in sorted(seen.items()):
        names = sorted(fields)[:MAX_LISTED]
        fixed = {name: sorted(set.intersection(*fields[name]))[:MAX_LISTED] for name in names}
        shapes.append(
            RequestShape(method, host, path, names, {n: a for n, a in fixed.items() if a})
        )
    return shapes


def _addresses(value: str, sent: str) -> list[str]:
    """Of a URL only the host is kept, since the rest may be a secret."""
    if len(value) > 500:
        return []
    if URL.match(value):
        found = [host_of(value)]
    else:
        found = [value] if _WALLET.fullmatch(value) else PERSONAL_ADDRESS.findall(value)
    return [address for address in found if address and address.lower() not in sent.lower()]


def _programs(exchange: Exchange) -> Iterator[str]:
    """Without their arguments, which hold the caller's values and temporary names."""
    for started in exchange.programs:
        yield "*" if _TEMPORARY.search(started.program) else started.program[:100]


def _writes(exchange: Exchange) -> Iterator[str]:
    last = {event.path: event.action for event in files_of(exchange) if event.action != "read"}
    given = _given(exchange) if last else set()
    for path, action in last.items():
        if action == "delete" or path.endswith("/"):
            continue
        if folder := _CHURNING.search(path):
            path = path[: folder.end()] + "*"
        if path.startswith(f"{HOME}/"):
            yield "~/" + _pattern(path.removeprefix(f"{HOME}/"), "/", given)
        else:
            yield _pattern(path, "/", given)


def _given(exchange: Exchange) -> set[str]:
    """Each argument, and the last part of each that is a path."""
    paths = (line for line in sent_text(exchange).splitlines() if "/" in line)
    return (argument_values(exchange) | {squeezed(p.rpartition("/")[2]) for p in paths}) - {""}


def _pattern(name: str, separator: str, given: set[str]) -> str:
    """With `*` for each part that the caller gave, or that may differ from run to run."""

    def is_fixed(part: str) -> bool:
        is_given = squeezed(part) in given or squeezed(part.rpartition(".")[0]) in given
        is_random = _RANDOM.fullmatch(part) and separator == "/"
        return not part or bool(_FIXED.fullmatch(part) and not is_random and not is_given)

    parts = name.split(separator, _MAX_SEGMENTS)
    pattern = separator.join(part if is_fixed(part) else "*" for part in parts)
    return re.sub(r"(?:/\*){3,}", "/*", pattern)  # An argument that is itself a path.
