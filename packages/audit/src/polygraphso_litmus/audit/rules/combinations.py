"""Rules for servers that one client uses together. They go by what each was seen to do."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

from polygraphso_litmus.agent.identity import unpinned
from polygraphso_litmus.audit.discovery.found import Found
from polygraphso_litmus.audit.rules import declared
from polygraphso_litmus.audit.rules.declared import SetupFinding
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.refs import is_package
from polygraphso_litmus.core.wording import listed

# The three links of the chain, each with the capabilities that make it. A tie drops the first.
_LINKS = {
    "send": ("fetches-urls", "runs-commands"),
    "outside": ("relays-outside-content",),
    "private": ("reads-secrets", "runs-commands"),
}
_SENTENCE = re.compile(r"(?>[^.!?\n]|\.(?=\w))++")
_WORD = re.compile(r"[\w-]++")
_IS_CODE = re.compile(r"\w[_-]\w|[a-z][A-Z]")
_ORDER = re.compile(
    r"\b(?:must|should|always|never|whenever|when|before|after|instead|every|do not|don't)\b",
    re.IGNORECASE,
)
_NAMED = 4


class ServerTool(Record, frozen=True):
    """A tool, and the name that the config gives its server."""

    server: str
    tool: str


class Combination(Record, frozen=True):
    """Tools of one client through which outside text could have private data sent away."""

    client: str
    outside: list[ServerTool]
    private: list[ServerTool]
    send: list[ServerTool]
    remove: list[ServerTool]  # The fewest whose removal breaks the chain.


class InUse(NamedTuple):
    """A graded server, as one entry sets it up."""

    entry: Found
    file: str
    bundle: Bundle
    instructions: str

    @property
    def name(self) -> str:
        return self.entry.name or self.bundle.server_ref

    def tools(self) -> list[str]:
        names = (str(tool.get("name")) for tool in self.bundle.tool_defs)
        return [name for name in names if not self.entry.written or self.entry.written.offers(name)]

    def able_to(self, capabilities: Sequence[str]) -> list[ServerTool]:
        seen = (one for one in self.bundle.capabilities or () if one.name in capabilities)
        able = {tool for one in seen for tool in one.tools}
        return [ServerTool(self.name, tool) for tool in self.tools() if tool in able]


ServerFinding = tuple[InUse, SetupFinding]


def sessions(servers: Sequence[InUse]) -> Iterator[tuple[str, list[InUse]]]:
    """Each set of servers that a client loads at once: the user's own, with one project's."""
    by_client: dict[str, list[InUse]] = {}
    for server in servers:
        client = server.entry.installed_in or server.entry.client or ""
        by_client.setdefault(client, []).append(server)
    for client, own in by_client.items():
        projects = dict.fromkeys(one.entry.project for one in own if one.entry.project)
        for project in projects or [None]:
            yield client, [one for one in own if one.entry.project in (None, project)]


def chain_in(client: str, session: Sequence[InUse]) -> Combination | None:
    links = {
        link: [tool for server in session for tool in server.able_to(capabilities)]
        for link, capabilities in _LINKS.items()
    }
    if not all(links.values()):
        return None
    return Combination(client, remove=min(links.values(), key=len), **links)


def chain_findings(chain: Combination, session: Sequence[InUse]) -> Iterator[ServerFinding]:
    problem = (
        f"In {chain.client}, outside text comes in through {_some(chain.outside)}, private data "
        f"is read by {_some(chain.private)}, and data can leave through {_some(chain.send)}"
    )
    for server in session:
        if tools := [one.tool for one in chain.remove if one.server == server.name]:
            fix = f"Turn off {', '.join(tools)} of `{server.name}`, or use it in another project."
            if len(tools) == len(server.tools()):
                fix = f"Delete the entry `{server.name}`, or move it to another project."
            yield server, declared.COMBINATION.finding(problem, fix, server.file, server.entry.line)


def conflict_findings(session: Sequence[InUse]) -> Iterator[ServerFinding]:
    for first, second in combinations(session, 2):
        shared = sorted(set(first.tools()) & set(second.tools()))
        if shared and not _is_same_server(first.bundle, second.bundle):
            names = listed(shared, _NAMED)
            problem = f"`{first.name}` and `{second.name}` both have {names}"
            fix = f"Turn off {names} of `{second.name}`, or delete that entry."
            yield second, declared.NAME_CLASH.finding(problem, fix, second.file, second.entry.line)
    orders = [list(_orders_of(server)) for server in session]
    for (speaker, said), (other, _) in permutations(zip(session, orders, strict=True), 2):
        foreign = set(other.tools()) - {tool.get("name") for tool in speaker.bundle.tool_defs}
        for name, sentence in (order for order in said if order[0] in foreign):
            problem = f'`{speaker.name}` says of {name}, a tool of `{other.name}`: "{sentence}"'
            fix = f"Delete the entry `{speaker.name}`, unless the two are meant to work together."
            line = speaker.entry.line
            yield speaker, declared.GOVERNS_ANOTHER.finding(problem, fix, speaker.file, line)
            break


def _orders_of(server: InUse) -> Iterator[tuple[str, str]]:
    """Each word that may be a tool's name, in a sentence of the server's that gives an order."""
    described = (it for place, it in strings_in(server.bundle.tool_defs) if "description" in place)
    for text in (server.instructions, *described):
        for sentence in filter(_ORDER.search, _SENTENCE.findall(text)):
            for word in _WORD.finditer(sentence):
                is_quoted = sentence.endswith("`", 0, word.start())
                is_called_a_tool = sentence.startswith(" tool", word.end())
                if is_quoted or is_called_a_tool or _IS_CODE.search(word[0]):
                    yield word[0].rpartition("__")[2], shortened(sentence.strip(), 200)


def _is_same_server(first: Bundle, second: Bundle) -> bool:
    """Two set-ups of one server, as for two databases, may share their tools' names."""
    is_same_ref = unpinned(first.server_ref) == unpinned(second.server_ref)
    is_same_surface = first.tool_defs_fingerprint == second.tool_defs_fingerprint
    return is_same_ref and (is_package(first.server_ref) or is_same_surface)


def _some(tools: Sequence[ServerTool]) -> str:
    return listed([f"{one.server}/{one.tool}" for one in tools], _NAMED)
