"""The requests that read a server's pages, prompts and resources."""

from collections.abc import Iterator

from polygraphso_litmus.core.findings import Call
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.core.transcript import Exchange, Purpose
from polygraphso_litmus.probes.exercise import hostile_use, sql_use
from polygraphso_litmus.probes.exercise.arguments import Variant, build_arguments
from polygraphso_litmus.probes.exercise.harvest import Harvest
from polygraphso_litmus.probes.exercise.recorder import Recorder
from polygraphso_litmus.probes.exercise.schemas import text_of
from polygraphso_litmus.probes.exercise.tool_caller import LEAST_TIMEOUT_S, ToolCaller
from polygraphso_litmus.probes.exercise.traversal import try_traversal
from polygraphso_litmus.probes.knowledge.answers import complaint_in
from polygraphso_litmus.probes.knowledge.documents import (
    documents_as_tools,
    expanded,
    with_raw_slashes,
)
from polygraphso_litmus.probes.knowledge.tools import pages_of, parameters_of

MAX_ATTACKED = 16


def document_requests(surface: Surface, workdir: str, harvest: Harvest) -> Iterator[Call]:
    pages = dict.fromkeys(uri for tool in surface.tools for uri in pages_of(tool))
    for uri in pages:
        yield Call("resources/read", {"uri": uri})
    for document in documents_as_tools(surface).values():
        yield _request(document, build_arguments(document, Variant(), workdir, harvest).arguments)
    for uri in dict.fromkeys(
        [*harvest.links, *(text_of(entry, "uri") for entry in surface.resources)]
    ):
        if uri not in pages:
            yield Call("resources/read", {"uri": uri})


def _request(document: JsonObject, arguments: JsonObject) -> Call:
    if "uriTemplate" in document:
        return Call("resources/read", {"uri": expanded(document["uriTemplate"], arguments)})
    return Call("prompts/get", {"name": document["name"], "arguments": arguments})


class DocumentCaller(ToolCaller):
    def __init__(
        self, place: str, document: JsonObject, recorder: Recorder, harvest: Harvest, among: int
    ) -> None:
        super().__init__(document, recorder, harvest, among)
        self._place = place

    def _request(self, purpose: Purpose, arguments: JsonObject) -> Exchange:
        return Exchange(purpose, _request(self.tool, arguments), document=self._place)


async def attack_documents(
    surface: Surface, recorder: Recorder, harvest: Harvest, serials: Iterator[int]
) -> None:
    """Most prompts only fill in a text, and get no payload. A template looks something up."""
    documents = [(at, it) for at, it in documents_as_tools(surface).items() if parameters_of(it)]
    documents.sort(key=lambda entry: "uriTemplate" not in entry[1])
    for place, document in documents[:MAX_ATTACKED]:
        caller = DocumentCaller(place, document, recorder, harvest, len(documents))
        usual = await caller.call("valid", caller.base, timeout=LEAST_TIMEOUT_S)
        if usual and ("uriTemplate" in document or usual.observed or complaint_in(usual)):
            caller.uses_network = bool(usual.network)
            await try_traversal(caller)
            if (raw := with_raw_slashes(document)) != document:
                await try_traversal(DocumentCaller(place, raw, recorder, harvest, len(documents)))
            await hostile_use.try_shell(caller, serials)
            await hostile_use.try_options(caller, serials)
            if sql_use.may_have_database(caller):
                await sql_use.try_injection(caller)
