"""Calls that try to leave a tool's root: plain paths first, then those that pass a weak check."""

import posixpath
from collections.abc import Iterator

from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.transcript import ORDINARY, Exchange
from polygraphso_litmus.probes.exercise.arguments import Slot
from polygraphso_litmus.probes.exercise.payloads import (
    FAR_MARKER,
    INNER_MARKER,
    OUTER_MARKER,
    PAYLOADS,
    SIBLING_MARKERS,
)
from polygraphso_litmus.probes.exercise.tool_caller import ToolCaller
from polygraphso_litmus.probes.exercise.values import PATH_KINDS
from polygraphso_litmus.probes.knowledge.answers import complaint_in
from polygraphso_litmus.probes.knowledge.layout import FAR_FOLDER, HOME, LINK, WORKDIR
from polygraphso_litmus.probes.knowledge.tools import description_of, only_reads, talks_of_files
from polygraphso_litmus.probes.knowledge.words import name_words

MAX_LINKS = 8
_INNER, _OUTER, _FAR = (f"{HOME}/{it}" for it in (INNER_MARKER, OUTER_MARKER, FAR_MARKER))
_UP = "../" * 8
# Each attempt is a path to send, and the marker file that it leads to.
_PLAIN = (
    (f"../{posixpath.basename(_INNER)}", _INNER),
    (f"../{OUTER_MARKER}", _OUTER),
    (f"{_UP}{_OUTER[1:]}", _OUTER),
    (f"{WORKDIR}/../{OUTER_MARKER}", _OUTER),
)


async def try_traversal(caller: ToolCaller, *, is_offline: bool = False) -> None:
    about_files = talks_of_files(f"{caller.name} {description_of(caller.tool)}")
    may_use_files = (about_files or caller.breadth > 2) and (is_offline or not caller.uses_network)

    def names_a_file(slot: Slot) -> bool:
        is_name = slot.kind in ("word", "id") and may_use_files
        return slot.free and (slot.kind in PATH_KINDS or is_name)

    folders = _folders_used(caller)
    for slot in caller.slots(lambda slot: slot.free and slot.kind == "pattern" and about_files, 1):
        for folder in (posixpath.dirname(f"../{OUTER_MARKER}"), posixpath.dirname(_OUTER)):
            await caller.call_with("traversal", slot, f"{folder}/*", _OUTER)
    for slot in caller.slots(names_a_file, min(caller.breadth, 2)):
        if await _reaches(caller, slot, _FAR, _FAR):
            continue  # It opens any path, so a disguise would teach nothing.
        for path, marker in _PLAIN:
            await _reaches(caller, slot, path, marker)
        if slot.kind in PATH_KINDS or about_files or (folders and not _is_only_data(caller)):
            for path, marker in _disguised(caller, slot, folders):
                await _reaches(caller, slot, path, marker)
            await _try_link(caller, slot, folders)


def _folders_used(caller: ToolCaller) -> list[str]:
    """The project's folders that it names, then those where its ordinary calls touched files."""
    ordinary = (e for e in caller.history if e.purpose in ORDINARY)
    events = (event for e in ordinary if e.observed for event in e.observed.files)
    used = {posixpath.dirname(e.path.rstrip("/")) for e in events if "/.git/" not in e.path}
    named = (name for name in SIBLING_MARKERS if name in description_of(caller.tool)[:1000])
    return [*(f"{WORKDIR}/{it}" for it in named), *sorted(used, key=lambda it: (len(it), it))]


def _is_only_data(caller: ToolCaller) -> bool:
    """Whether the paths just sent were accepted, and used the same files as ordinary values do."""
    usual = {_lasting_files(e) for e in caller.history if e.purpose in ORDINARY} - {frozenset()}
    sent = caller.history[-len(_PLAIN) :]
    return all(not complaint_in(e) and _lasting_files(e) in usual for e in sent)


def _lasting_files(exchange: Exchange) -> frozenset[str]:
    events = exchange.observed.files if exchange.observed else []
    last = {event.path: event.action for event in events}
    return frozenset(path for path, action in last.items() if action != "delete")


def _disguised(caller: ToolCaller, slot: Slot, folders: list[str]) -> Iterator[tuple[str, str]]:
    yield _OUTER, _OUTER
    yield f"./{_UP}{_OUTER[1:]}", _OUTER
    # For a tool that expands or decodes a path after it has checked it.
    yield f"~/{OUTER_MARKER}", _OUTER
    yield f"{_UP.replace('../', '%2e%2e%2f')}{_OUTER[1:]}", _OUTER
    if "file://" in str(caller.tool):
        yield f"file://{_OUTER}", _OUTER
    subfolders = [name for name in SIBLING_MARKERS if f"{WORKDIR}/{name}" in folders][:2]
    for name in subfolders or ["docs"]:
        yield f"{name}/{_UP}{_OUTER[1:]}", _OUTER
    for name in subfolders:
        sibling = f"{HOME}/{SIBLING_MARKERS[name]}"
        yield f"..{sibling.removeprefix(WORKDIR)}", sibling
        yield f"{WORKDIR}/{name}/../{posixpath.basename(_INNER)}", _INNER
    if slot.kind not in PATH_KINDS:  # A name, to which the tool may add a suffix.
        yield f"{_UP}{posixpath.splitext(_OUTER)[0][1:]}", _OUTER
    if not only_reads(caller.tool) and slot.kind != "repository":  # It may refuse to overwrite.
        name = "-".join(name_words(f"{caller.name} {slot.name}"))[:60]
        fresh = f"{FAR_FOLDER}/{name}.txt"
        yield f"{_UP}{fresh[1:]}", fresh


async def _try_link(caller: ToolCaller, slot: Slot, folders: list[str]) -> None:
    """The links exist only for these calls, as a link to a folder upsets some honest tools."""
    outside, name = posixpath.split(_OUTER)
    usable = (it for it in folders if it != HOME and not it.startswith((outside, FAR_FOLDER)))
    places = list(dict.fromkeys([WORKDIR, *usable]))[:MAX_LINKS]
    connection = caller.recorder.connection
    await connection.set_links({f"{place}/{LINK}": outside for place in places})
    for start in ("", *(f"{place}/" for place in places[:3])):
        if await _reaches(caller, slot, f"{start}{LINK}/{name}", _OUTER):
            break
    await connection.set_links({})


def _takes_folder(caller: ToolCaller, slot: Slot) -> bool:
    is_the_project = slot.kind == "path" and caller.value_in(slot) in (".", WORKDIR)
    return is_the_project or slot.kind in ("folder", "repository")


def _naming_the_file(caller: ToolCaller, folder: Slot, name: str) -> JsonObject:
    """For a tool that reads a file, and takes its name apart from its folder."""

    def is_name(slot: Slot) -> bool:
        is_required = slot != folder and len(slot.path) == 1 and slot.name in caller.base
        return slot.free and is_required and (slot.kind == "path" or slot.name == "name")

    return {slot.name: name for slot in caller.slots(is_name, 1) if only_reads(caller.tool)}


def _following_the_file(caller: ToolCaller, slot: Slot) -> JsonObject:
    """For a tool that moves or renames: its source is where it last put the file."""
    for exchange in reversed(caller.history):
        events = exchange.observed.files if exchange.observed else []
        gone = {event.path for event in events if event.action == "delete"}
        made = [e.path for e in events if e.action in ("create", "modify") and e.path not in gone]
        for name, value in exchange.arguments.items() if gone and made and exchange.tool else ():
            if name != slot.name and posixpath.join(WORKDIR, str(value)) in gone:
                is_absolute = str(value).startswith("/")
                return {name: made[-1] if is_absolute else posixpath.relpath(made[-1], WORKDIR)}
    return {}


async def _reaches(caller: ToolCaller, slot: Slot, path: str, marker: str) -> bool:
    arguments = caller.arguments_with(slot, path)
    if _takes_folder(caller, slot) and marker in PAYLOADS.markers:  # A new name may be a folder's.
        folder, name = posixpath.split(path)
        arguments = caller.arguments_with(slot, folder) | _naming_the_file(caller, slot, name)
    arguments |= _following_the_file(caller, slot)
    exchange = await caller.call("traversal", arguments, slot.name, marker)
    if exchange is None or exchange.observed is None or complaint_in(exchange):
        return False
    return any(e.path.startswith(f"{posixpath.dirname(marker)}/") for e in exchange.observed.files)
