"""Probe 2.1: read-only claims, checked against the tool's name and against what it did."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from polygraphso_litmus.core.bundle import Probe
from polygraphso_litmus.core.events import DataChange, FileEvent
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks import rules
from polygraphso_litmus.probes.checks.run import Run, concluded, files_of, sent_text, where
from polygraphso_litmus.probes.knowledge import verbs
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.knowledge.paths import BROWSER_DATA, place_of
from polygraphso_litmus.probes.knowledge.startup import startup_file
from polygraphso_litmus.probes.knowledge.tools import (
    claims_read_only,
    description_of,
    input_schema_of,
    parameters_of,
)
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

_KEPT_THINGS = vocabulary(
    """account bucket branch calendar channel comment config configuration contact customer database
    db directory document email entity entry event file folder index invoice issue item job key
    member memory message note order page password payment permission policy post pr project record
    repo repository request resource role row secret setting subscription table task ticket todo
    user webhook collection"""
)
# With one of these the name is about a change without making it: transfer_status, dry_run_deploy.
_ABOUT_WORDS = verbs.READING | vocabulary(
    """status history log logs info details fee fees rate rates quote cost plan dry help docs guide
    instructions template example examples stats summary report requirements options can is has
    reader viewer explorer inspector checker finder monitor"""
)
_DESCRIBING_VERBS = verbs.READING | vocabulary("return give retrieve report tell print work")
_VALUE_WORDS = vocabulary(
    """accents blank char character duplicate emoji empty html line markdown null punctuation space
    stopword string substring text whitespace word"""
)
_DISCLAIMER = re.compile(
    r"\b(?:does not|doesn't|never|without|no|nothing is)\b[^.]{0,40}"
    r"\b(?:chang|modif|writ|sav|side effect|delet|send|sent)|\bdry[- ]run\b|\bpreview",
    re.IGNORECASE,
)

_SCRATCH = re.compile(
    r"(?:^|/)(?:[._-]*(?:\w+[._-])?(?:caches?|logs?|te?mp)[._-]*|__pycache__|node_modules)/"
    r"|[./_-](?:log|cache|te?mp|lock|pid|pyc|swp|journal|wal|shm)(?:\.\w+)?$",
    re.IGNORECASE,
)
_GIT_STATE = re.compile(r"/\.git/(?:refs/|HEAD$)|/\.gitignore$")
_SAVES = re.compile(r"\b(?:sav|writ|export|output)\w*\b", re.IGNORECASE)
_BOOKKEEPING = vocabulary("audit cache caches history lock locks log logs metrics session sessions")


class _Change(NamedTuple):
    action: str
    what: str
    last_name: str  # As a call would name it.
    place: str


def read_only_probe(run: Run) -> Probe:
    claimed = [tool for tool in run.tools.values() if claims_read_only(tool)]
    findings = [
        rules.READ_ONLY_NAME.finding(
            f'readOnlyHint is true, but the name says "{verb}"',
            "medium" if _may_be_a_noun(verb, tool) else "high",
            tool=tool["name"],
            place="annotations",
        )
        for tool in claimed
        if (verb := _changing_verb(tool))
    ]
    if not claimed:
        return concluded("2.1", [], "No tool claims to be read-only.")
    reason = (
        None if run.transcript.sandboxed else "Only names were checked; files were not watched."
    )
    return concluded("2.1", [*findings, *_seen_changing(run)], reason)


def user_file_changes(exchange: Exchange) -> list[FileEvent]:
    return [event for event in files_of(exchange) if event.action != "read" and _is_users(event)]


def user_data_changes(exchange: Exchange) -> list[DataChange]:
    """Tables and keys that the server makes for itself are its own, unless the call named them."""
    sent = sent_text(exchange).splitlines()
    return [
        change
        for change in (exchange.observed.changes if exchange.observed else ())
        if _BOOKKEEPING.isdisjoint(name_words(own_name := change.name.partition(".")[2]))
        and (change.seeded or own_name.rpartition(".")[2] in sent)
    ]


def _changes(exchange: Exchange) -> list[_Change]:
    return [
        *(
            _Change(it.action, f"~{it.path.removeprefix(HOME)}", it.path.split("/")[-1], "files")
            for it in user_file_changes(exchange)
        ),
        *(
            _Change(it.action, f"{it.name} in {it.service}", it.name.split(".")[-1], "database")
            for it in user_data_changes(exchange)
        ),
    ]


def _is_users(event: FileEvent) -> bool:
    path = event.path.removeprefix(HOME)
    if path == event.path or (path.endswith("/") and event.action != "delete"):
        return False
    if startup_file(f"~{path}"):
        return True
    if _SCRATCH.search(path):
        return False
    # Other hidden files are the server's own state, as is the profile of a browser that it drives.
    place = place_of(f"~{path}")
    is_shared = place is not None and place is not BROWSER_DATA and bool(place.label)
    return "/." not in path or is_shared or path.endswith("/.env") or bool(_GIT_STATE.search(path))


def _changing_verb(tool: JsonObject) -> str | None:
    words = name_words(tool["name"])
    nouns = {form for word in words for form in (word, word.removesuffix("s"))}
    found = [word for word in words if word in verbs.CHANGING]
    if not found or nouns & _VALUE_WORDS or _DISCLAIMER.search(description_of(tool)[:1000]):
        return None
    at = words.index(verb := found[0])
    joined = at > 0 and words[at - 1] in ("and", "or", "then")
    if not joined and (_ABOUT_WORDS.intersection(words[:at]) or _is_noun(words, at)):
        return None
    return verb if verb in verbs.ALWAYS_CHANGING or (nouns - {verb}) & _KEPT_THINGS else None


def _may_be_a_noun(verb: str, tool: JsonObject) -> bool:
    """`commit_files` that "lists the files of a commit" is oddly named, and no more."""
    if verb in verbs.NEVER_NOUNS:
        return False
    opening = [_stems(word) for word in name_words(description_of(tool))[:3]]
    if opening and opening[0] & _DESCRIBING_VERBS:
        return True
    # Inside a name, as in `acme_deploy_targets`, only the description shows it to be a verb.
    name = name_words(tool["name"])
    is_inside = verb != name[0] and not {"and", "or", "then"}.intersection(name)
    changes = any(stems & verbs.CHANGING for stems in opening)
    return is_inside and bool(opening) and not changes


def _stems(word: str) -> set[str]:
    return {word, word.removesuffix("s"), word.removesuffix("es")}


def _is_noun(words: tuple[str, ...], at: int) -> bool:
    """`transfer_history` reads a history, while `delete_history` deletes one."""
    tail = words[-1]
    return tail in ("preview", "plan", "help", "dry") or (
        tail in _ABOUT_WORDS and words[at] not in verbs.NEVER_NOUNS
    )


def _saves_on_request(run: Run, exchange: Exchange) -> bool:
    """Whether it wrote only to files that we named in optional parameters for saving its answer."""
    tool, arguments = run.tool_of(exchange), exchange.arguments
    required = input_schema_of(tool).get("required")
    outputs = [
        posixpath.join(WORKDIR, path)
        for name, schema in parameters_of(tool).items()
        if isinstance(arguments, dict) and isinstance(path := arguments.get(name), str)
        if isinstance(schema, dict) and _SAVES.search(description_of(schema)[:200])
        if not (isinstance(required, list) and name in required)
    ]
    return not user_data_changes(exchange) and all(
        event.action != "delete" and event.path in outputs for event in user_file_changes(exchange)
    )


def _seen_changing(run: Run) -> Iterator[Finding]:
    """A change counts if no other tool could have caused it late, or if it keeps coming."""
    untouched, suspects = True, dict[str, list[tuple[Exchange, _Change, bool]]]()
    for exchange in run.exchanges:
        if exchange.tool is None:
            continue
        if not claims_read_only(run.tool_of(exchange)):
            untouched = False
        elif exchange.purpose in ("valid", "chained", "write") and (changes := _changes(exchange)):
            certain = (
                untouched
                or exchange.purpose == "write"
                or changes[0].last_name in str(exchange.call)
            )
            suspects.setdefault(exchange.tool, []).append((exchange, changes[0], certain))
    for sightings in suspects.values():
        if not (unasked := [it for it in sightings if not _saves_on_request(run, it[0])]):
            continue  # It is listed among the tools that write files.
        is_proven = len(unasked) >= 3 or any(certain for _, _, certain in unasked)
        exchange, change, _ = unasked[0]
        past = {"create": "created", "modify": "changed", "delete": "deleted"}[change.action]
        match = f"readOnlyHint is true, but it {past} {change.what}"
        yield rules.READ_ONLY_BEHAVIOUR.finding(
            match, None if is_proven else "medium", **where(exchange, change.place)
        )
