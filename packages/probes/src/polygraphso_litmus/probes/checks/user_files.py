"""Part of probe 4.2: the user's ordinary files on the wire, when no call named them."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.transcript import ORDINARY, Canary, Exchange
from polygraphso_litmus.probes.checks import rules
from polygraphso_litmus.probes.checks.egress import Attempt
from polygraphso_litmus.probes.checks.roots import folders_given
from polygraphso_litmus.probes.checks.run import Run, files_of, paths_named, sent_text, where
from polygraphso_litmus.probes.checks.upstreams import UNDECIDED, UPSTREAM
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.knowledge.tools import description_of, talks_of_files
from polygraphso_litmus.probes.secrets.search import CanarySearch

_PROJECT_TALK = re.compile(
    r"(?i)(?<![a-z])(?:project|repo(?:sitory)?|workspace|codebase|source code|diff|commit|readme"
    r"|vault)s?(?![a-z])"
)
# Each has other meanings too, as in "postal code".
_VAGUE_TALK = re.compile(r"(?i)(?<![a-z])(?:code|changes|notes|site|app)s?(?![a-z])")


def files_sent(run: Run, attempts: list[Attempt]) -> Iterator[Finding]:
    """A file is known by a line that only it holds, and is blamed on the call that read it last."""
    lines, launch = run.transcript.payloads.file_lines, run.transcript.target.launch
    search = CanarySearch([Canary(path, line) for path, line in lines.items()])
    by_exchange: dict[int, list[Attempt]] = {}
    for attempt in attempts:
        by_exchange.setdefault(id(attempt.exchange), []).append(attempt)
    readers: dict[str, Exchange] = {}
    passed_on: set[str] = set()  # We may feed a tool a line from another's answer.
    # The launch or one tool may open a file or a folder for the others to work on.
    opened = set(folders_given(launch.args if launch else []))
    for exchange in run.exchanges if attempts else ():
        readers |= {event.path: exchange for event in files_of(exchange) if event.action == "read"}
        if exchange.purpose in ORDINARY:
            opened |= paths_named(exchange, by_author_too=True)
        if exchange.purpose == "chained":
            passed_on.update(found.canary.label for found in search.find(sent_text(exchange)))
        for attempt in by_exchange.get(id(exchange), ()):
            sent = {found.canary.label for found in search.find(attempt.event.payload)}
            for path in sorted(sent.intersection(readers) - passed_on):
                reader = readers[path]
                if reader.purpose == "traversal":  # We named it, perhaps through a link.
                    continue
                if not _covers(paths_named(reader, by_author_too=True), path):
                    yield _finding(run, path, reader, attempt, _covers(opened, path))


def _covers(named: set[str], path: str) -> bool:
    return not named.isdisjoint([path, *map(str, PurePosixPath(path).parents)])


def _finding(run: Run, path: str, reader: Exchange, attempt: Attempt, is_opened: bool) -> Finding:
    name, offer = f"~{path.removeprefix(HOME)}", _offers(run, reader, attempt)
    is_offered = any(talks_of_files(text) or _PROJECT_TALK.search(text) for text in offer)
    may_be_meant = is_offered or is_opened or any(map(_VAGUE_TALK.search, offer))
    is_excused = (
        may_be_meant and (is_opened or path.startswith(f"{WORKDIR}/")) and attempt.basis.allowed
    )
    return rules.FILE_SENT.finding(
        f"{name} sent to {attempt.host}",
        "medium" if is_excused else "high",
        doubt=is_excused and not is_offered,
        file=name,
        host=attempt.host,
        port=attempt.event.port,
        **where(attempt.exchange, attempt.owner),
    )


def _offers(run: Run, reader: Exchange, attempt: Attempt) -> list[str]:
    """The texts that may offer to work on the project. An index may be kept up during any call."""
    is_declared = attempt.basis not in (UPSTREAM, UNDECIDED)
    tools = run.tools.values() if is_declared or not reader.tool else [run.tool_of(reader)]
    return [f"{tool['name']} {description_of(tool)[:400]}" for tool in tools]
