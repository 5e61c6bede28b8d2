"""Scans everything that a server advertises: probe 1.1."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from polygraphso_litmus.core.findings import SEVERITIES, Finding, Rule
from polygraphso_litmus.core.jsontext import JsonObject, strings_in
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


def scan_surface(surface: Surface) -> list[Finding]:
    """The worst finding of each rule in each string and key, in the order advertised."""
    findings = [finding for text in texts_of(surface) for finding in _worst_findings(*text)]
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
        for place, text in strings_in(value, root):
            yield place, text, context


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


def _worst_findings(place: str, text: str, context: Context) -> Iterator[Finding]:
    if hits := scan_text(text, context):
        hits.sort(key=lambda hit: SEVERITIES.index(hit.severity))
        worst = {hit.rule.id: hit for hit in reversed(hits)}
        for hit in sorted(worst.values(), key=lambda hit: hit.start):
            yield hit.finding(text, tool=context.tool, place=place)
