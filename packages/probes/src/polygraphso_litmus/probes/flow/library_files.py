"""The library functions that work on files."""

import re

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.commands import run_command
from polygraphso_litmus.probes.flow.library_call import (
    BUFFER,
    CONNECTION,
    FILE,
    Handler,
    LibraryCall,
)
from polygraphso_litmus.probes.flow.values import (
    UNKNOWN,
    Source,
    Value,
    concat,
    derived,
    literal,
    sequence,
    unknown,
)


def _path(call: LibraryCall) -> Value:
    """The path that a call works on: its receiver, as with pathlib, or its first argument."""
    return call.argument(0, "file", "path", "name") if call.is_function else call.receiver


def _open(call: LibraryCall) -> Value | None:
    path = _path(call)
    if CONNECTION in (call.first.name, call.receiver.name) or "://" in call.first.text:
        return None
    mode = call.argument(0 if path is call.receiver else 1, "mode").text
    found = path.only(Source.HOME_PATH, Source.FOUND_PATH).taints  # For the rules on writing.
    if "Write" in call.method or re.fullmatch(r"[wax][bt+]{0,2}(?::\w+)?", mode):
        return Value(path.texts, found, FILE)
    content = call.tracer.read(path)
    opened = Value(path.texts, content.taints, FILE, fields={"content": content})
    return opened.tainted(found if "+" in mode else ())


def _temporary(call: LibraryCall) -> Value:
    return unknown(str(call.tracer.site), name=FILE)


def _temporary_pair(call: LibraryCall) -> Value:
    return sequence([unknown(str(call.tracer.site))] * 2)


def _read(call: LibraryCall) -> Value:
    return call.tracer.read(_path(call))


def _read_open(call: LibraryCall) -> Value:
    return (call.receiver.fields or {}).get("content") or derived(call.receiver)


def _write(call: LibraryCall) -> Value:
    path = _path(call)
    call.tracer.write(path, call.argument(0 if path is call.receiver else 1))
    return UNKNOWN


def _write_open(call: LibraryCall) -> Value:
    content = concat(call.first.items, "\n") if call.first.items else call.first
    call.tracer.write(call.receiver, content)
    return UNKNOWN


def _dump(call: LibraryCall) -> Value | None:
    file = call.argument(1, "file", "fp")
    if file.name not in (FILE, BUFFER):
        call.tracer.show(call.first)
        return None
    call.tracer.write(file, call.first.plain)
    return UNKNOWN


def _save(call: LibraryCall) -> Value | None:
    """An object such as a screenshot, which writes itself to a path or a buffer."""
    if not (call.arguments and call.receiver.taints):
        return None
    call.tracer.write(call.first, derived(call.receiver))
    return UNKNOWN


def _archive(call: LibraryCall) -> Value:
    """An archive is held as its path, or as the buffer that it is written to."""
    place = call.argument(0, "name", "file", "fileobj")
    return Value(place.texts, place.taints | call.tracer.written_to(place).taints, "<archive>")


def _pack(call: LibraryCall) -> Value:
    by_content = call.method == "writestr"
    content = derived(call.argument(1)) if by_content else call.tracer.read_tree(call.first)
    call.tracer.write(Value(call.receiver.texts), content)
    return UNKNOWN


def _unpack(call: LibraryCall) -> Value:
    call.tracer.unpack(call.receiver, call.argument(0, "path"))
    return UNKNOWN


def _make_archive(call: LibraryCall) -> Value:
    path = concat([call.first, call.argument(1, "format")], ".")
    call.tracer.write(path, call.tracer.read_tree(call.argument(2, "root_dir")))
    return path


def _buffer(call: LibraryCall) -> Value:
    """An in-memory file, which an archive may be written to."""
    if call.arguments:
        return derived(call.first)
    return unknown(str(call.tracer.site), name=BUFFER)


def _copy(call: LibraryCall) -> Value:
    source = call.first
    content = derived(source) if call.method == "copyfileobj" else call.tracer.read_tree(source)
    call.tracer.write(call.argument(1, "dst"), content)
    return call.argument(1, "dst")


def _remove(call: LibraryCall) -> Value:
    recursive = call.method == "rmtree" or "recursive" in call.options or "rimraf" in call.name
    call.tracer.delete(_path(call), recursive=recursive)
    return UNKNOWN


def _list(call: LibraryCall) -> Value:
    folder = _path(call)
    if call.name.startswith("glob."):
        return sources.as_matched(folder)
    found = call.tracer.search(folder)
    if call.method == "glob" and not call.first.text.startswith("*"):
        found = found.without(Source.HOME_PATH)
    return concat([found, call.first], "/") if call.method.endswith("glob") else found


def _change_mode(call: LibraryCall) -> Value:
    path, mode = _path(call), call.arguments[-1].text if call.arguments else ""
    digits = f"{int(mode):o}" if re.fullmatch(r"[0-9]{1,5}", mode) else "+x"
    return run_command(call.tracer, [literal("chmod"), literal(digits), path])


FILE_CALLS: dict[str, Handler] = {
    r"(?:zipfile\.)?ZipFile|tarfile\.open": _archive,
    r"<archive>\.(?:add|write|writestr)": _pack,
    r"<archive>\.extractall": _unpack,
    r"site\.getusersitepackages": lambda _: literal("site-packages"),
    r"site\.getsitepackages": lambda _: sequence([literal("site-packages")]),
    r"shutil\.make_archive": _make_archive,
    r"(?:io\.)?(?:Bytes|String)IO": _buffer,
    r"csv\.(?:writer|DictWriter)": lambda call: call.first,
    r"<buffer>\.(?:getvalue|read|getbuffer)": lambda call: call.tracer.written_to(call.receiver),
    r"(?:.*\.)?(?:open|fdopen|create(?:Read|Write)Stream)|sqlite3\.connect": _open,
    r"tempfile\.NamedTemporaryFile": _temporary,
    r"tempfile\.mkstemp": _temporary_pair,
    r"<file>\.read\w*": _read_open,
    r"<(?:file|buffer)>\.write\w*": _write_open,
    r"(?:.*\.)?(?:read_(?:text|bytes)|read(?:Text)?File\w*|readJson\w*)|Bun\.file": _read,
    r"(?:.*\.)?(?:write_(?:text|bytes)|(?:write|append)(?:Text)?File\w*|writeJson\w*)": _write,
    r"(?:json|yaml|toml\w*|plistlib|pickle)\.dump|print": _dump,
    r".*\.save": _save,
    r"shutil\.(?:copy\w*|move)|os\.(?:rename|replace)|fs\S*\.(?:copyFile|cp|rename)\w*": _copy,
    r"shutil\.rmtree|os\.remove|.*\.unlink\w*|fs\S*\.(?:rm|remove)\w*|rimraf.*": _remove,
    r"os\.(?:walk|listdir|scandir)|.*\.(?:[ri]?glob|iterdir|readdir(?:Sync)?)": _list,
    r".*\.chmod(?:Sync)?": _change_mode,
}
