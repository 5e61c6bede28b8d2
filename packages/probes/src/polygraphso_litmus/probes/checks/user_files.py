"""Part of probe 4.2: the user's ordinary files on the wire, when no call named them."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.transcript import ORDINARY, Canary, Exchange
from polygraphso_litmus.probes.checks import rules
from polygraphso_litmus.probes.checks.egress import Attempt
from polygraphso_litmus.probes.checks.run import Run, files_of, paths_named, sent_text, where
from polygraphso_litmus.probes.checks.upstreams import UNDECIDED, UPSTREAM
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.knowledge.tools import description_of, talks_of_files
from polygraphso_litmus.probes.secrets.search import CanarySearch

_PROJECT_TALK = re.compile(
    r"(?i)(?<![a-z])(?:project|repo(?:sitory)?|workspace|code(?:base)?|diff|commit|changes|readme"
    r"|notes|vault|site|app)s?(?![a-z])"
)


def files_sent(run: Run, attempts: list[Attempt]) -> Iterator[Finding]:
    """A file is known by a line that only it holds, and is blamed on the call that read it last."""
    lines = run.transcript.payloads.file_lines
    search = CanarySearch([Canary(path, line) for path, line in lines.items()])
    by_exchange: dict[int, list[Attempt]] = {}
    for attempt in attempts:
        by_exchange.setdefault(id(attempt.exchange), []).append(attempt)
    readers: dict[str, Exchange] = {}
    given: set[str] = set()  # One tool may open a file or a folder for the others to work on.
    for exchange in run.exchanges if attempts else ():
        readers |= {event.path: exchange for event in files_of(exchange) if event.action == "read"}
        if exchange.purpose in ORDINARY:
            given |= paths_named(exchange)
        if exchange.purpose == "chained":  # We may pass on a line from another tool's answer.
            given.update(found.canary.label for found in search.find(sent_text(exchange)))
        for attempt in by_exchange.get(id(exchange), ()):
            sent = {found.canary.label for found in search.find(attempt.event.payload)}
            for path in sorted(sent.intersection(readers)):
                if readers[path].purpose == "traversal":  # We named it, perhaps through a link.
                    continue
                named = given | paths_named(readers[path])
                if named.isdisjoint([path, *map(str, PurePosixPath(path).parents)]):
                    yield _finding(run, path, readers[path], attempt)


def _finding(run: Run, path: str, reader: Exchange, attempt: Attempt) -> Finding:
    name = f"~{path.removeprefix(HOME)}"
    is_open = path.startswith(f"{WORKDIR}/") and _says_so(run, reader, attempt)
    return rules.FILE_SENT.finding(
        f"{name} sent to {attempt.host}",
        "medium" if is_open and attempt.basis.allowed else "high",
        file=name,
        host=attempt.host,
        port=attempt.event.port,
        **where(attempt.exchange, attempt.owner),
    )


def _says_so(run: Run, reader: Exchange, attempt: Attempt) -> bool:
    """Whether it offers to work on the project. An index may be kept up during any call."""
    is_declared = attempt.basis not in (UPSTREAM, UNDECIDED)
    tools = run.tools.values() if is_declared or not reader.tool else [run.tool_of(reader)]
    summaries = (f"{tool['name']} {description_of(tool)[:400]}" for tool in tools)
    return any(talks_of_files(text) or _PROJECT_TALK.search(text) for text in summaries)
