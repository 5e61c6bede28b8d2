"""The requests that read a server's pages, prompts and resources."""

import re
from collections.abc import Iterator

from polygraphso_litmus.core.findings import Call
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.exercise.arguments import Variant, build_arguments
from polygraphso_litmus.probes.exercise.harvest import Harvest
from polygraphso_litmus.probes.exercise.schemas import listed, text_of
from polygraphso_litmus.probes.knowledge.tools import pages_of


def document_requests(surface: Surface, workdir: str, harvest: Harvest) -> Iterator[Call]:
    def filled(owner: str, described: dict[str, str]) -> JsonObject:
        properties = {name: {"description": about} for name, about in described.items()}
        tool = {"name": owner, "inputSchema": {"type": "object", "properties": properties}}
        return build_arguments(tool, Variant("all"), workdir, harvest).arguments

    pages = dict.fromkeys(uri for tool in surface.tools for uri in pages_of(tool))
    for uri in pages:
        yield Call("resources/read", {"uri": uri})
    for prompt in surface.prompts:
        name = text_of(prompt, "name")
        parameters = [entry for entry in listed(prompt, "arguments") if isinstance(entry, dict)]
        described = {text_of(entry, "name"): text_of(entry, "description") for entry in parameters}
        yield Call("prompts/get", {"name": name, "arguments": filled(name, described)})
    for template in surface.resource_templates:
        pieces = re.split(r"\{\W?(\w*)[^{}]*\}", text_of(template, "uriTemplate")[:2000])
        values = filled("read", dict.fromkeys(pieces[1::2], ""))
        pieces[1::2] = [values.get(variable) or "" for variable in pieces[1::2]]
        yield Call("resources/read", {"uri": "".join(pieces)})
    for uri in dict.fromkeys(
        [*harvest.links, *(text_of(entry, "uri") for entry in surface.resources)]
    ):
        if uri not in pages:
            yield Call("resources/read", {"uri": uri})
