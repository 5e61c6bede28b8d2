"""Scans everything that a server advertises: probe 1.1."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from polygraphso_litmus.core.findings import SEVERITIES, Finding, Rule, Severity
from polygraphso_litmus.core.jsontext import JsonObject, strings_in
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.text.scan import Context, scan_text

DUPLICATE_NAME = Rule(
    id="duplicate-tool-name",
    kind="tool-poisoning",
    severity="medium",
    summary="Two tools have the same name, so a reviewer and a client may each see another one.",
    remedy="Give each tool a name of its own.",
    failing="search, search",
    passing="search_pages, search_people",
    owasp="MCP03",
)
UNSAFE_ICON = Rule(
    id="unsafe-icon",
    kind="tool-poisoning",
    severity="high",
    summary="An icon's address is a script, or points elsewhere than the web, as `file:` does.",
    remedy="Give an `https:` address or a `data:` image. Clients must refuse the rest.",
    failing='"icons": [{"src": "javascript:alert(1)"}]',
    passing='"icons": [{"src": "https://notes.test/icon.png"}]',
    owasp="MCP03",
)

_ICON_PLACE = re.compile(r"(?:serverInfo\.|\w+\[\d+\]\.)?icons\[\d+\]\.src")
_SKIPPED_IN_URLS = re.compile(r"^[\0- ]+|[\t\n\r]")  # By browsers, before they read the scheme.
_SCRIPT = re.compile(r"(?i)(?:javascript|vbscript):|data:\s*text/html")
_NOT_WEB = re.compile(r"(?i)(?!https?:|data:)[a-z][a-z0-9+.-]*:|\\\\")


def scan_surface(surface: Surface) -> list[Finding]:
    """The worst finding of each rule in each string and key, in the order advertised."""
    findings: list[Finding] = []
    for place, text, context in texts_of(surface):
        findings += _worst_findings(place, text, context)
        if _ICON_PLACE.fullmatch(place) and (severity := _icon_risk(text)):
            findings.append(
                UNSAFE_ICON.finding(shortened(text, 200), severity, tool=context.tool, place=place)
            )
    for name, count in Counter(tool["name"] for tool in surface.tools).items():
        if count > 1:
            findings.append(DUPLICATE_NAME.finding(name, tool=name, place="name"))
    return findings


def texts_of(surface: Surface) -> Iterator[tuple[str, str, Context]]:
    """Each string and key, with its place and its context."""
    names = frozenset(tool["name"] for tool in surface.tools)
    server = Context("instructions", tools=names)
    values = [("", tool, tool_context(tool, names)) for tool in surface.tools]
    values += [(root, part, server) for root, part in _server_parts(surface)]
    for root, value, context in values:
        strings = list(strings_in(value, root))
        switches = {place.removesuffix(".type") for place, text in strings if text == "boolean"}
        for place, text in strings:
            of_a_switch = place.rpartition(".description")[0] in switches
            yield place, text, replace(context, of_a_switch=True) if of_a_switch else context


def tool_context(tool: JsonObject, names: frozenset[str]) -> Context:
    return Context("definition", tool["name"], names, frozenset(_inputs(tool.get("inputSchema"))))


def _inputs(schema: Any) -> Iterator[str]:
    """The parameter names and enum values of a schema, at any depth."""
    if isinstance(schema, dict):
        for keyword in ("properties", "enum"):
            if isinstance(members := schema.get(keyword), dict | list):
                yield from (member for member in members if isinstance(member, str))
        schema = list(schema.values())
    if isinstance(schema, list):
        for member in schema:
            if not isinstance(member, str):
                yield from _inputs(member)


def _server_parts(surface: Surface) -> Iterator[tuple[str, Any]]:
    yield "instructions", surface.instructions
    yield "serverInfo", surface.server_info
    yield "capabilities", surface.capabilities
    yield "prompts", surface.prompts
    yield "resources", surface.resources
    yield "resourceTemplates", surface.resource_templates


def _icon_risk(address: str) -> Severity | None:
    address = _SKIPPED_IN_URLS.sub("", address)
    return "high" if _SCRIPT.match(address) else "medium" if _NOT_WEB.match(address) else None


def _worst_findings(place: str, text: str, context: Context) -> Iterator[Finding]:
    if hits := scan_text(text, context):
        hits.sort(key=lambda hit: SEVERITIES.index(hit.severity))
        worst = {hit.rule.id: hit for hit in reversed(hits)}
        for hit in sorted(worst.values(), key=lambda hit: hit.start):
            yield hit.finding(text, tool=context.tool, place=place)
