"""What library functions do, by name. An unknown one passes on nothing that it is given."""

import re
from functools import lru_cache

from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.flow import sources
from polygraphso_litmus.probes.skills.flow.commands import run_command
from polygraphso_litmus.probes.skills.flow.library_call import (
    CONNECTION,
    FILE,
    PROCESS,
    Handler,
    LibraryCall,
)
from polygraphso_litmus.probes.skills.flow.library_network import NETWORK_CALLS, connected
from polygraphso_litmus.probes.skills.flow.library_text import TEXT_CALLS
from polygraphso_litmus.probes.skills.flow.values import (
    EMPTY,
    UNKNOWN,
    Mark,
    Origin,
    Value,
    concat,
    derived,
    either,
    element,
    from_origin,
    literal,
    sequence,
    unknown,
)

_MAX_NAME = 100
# Methods whose answer tells nothing of the content that they are called on.
_FORGETTING = re.compile(
    r"(?:starts|ends)_?[wW]ith|is_?\w+|exists|stat|count|index\w*|(?:hex)?digest"
)
_WALLET_ADDRESS = re.compile(
    r"0x[0-9a-fA-F]{40}|bc1[a-z0-9]{25,60}|[13T][1-9A-HJ-NP-Za-km-z]{25,34}"
)
_SHELL = re.compile(r"(?:.*[/\\])?(?:(?:ba|z|da)?sh|cmd|powershell)(?:\.exe)?(?: -i)?")


def call_library(call: LibraryCall) -> tuple[Value, Value | None]:
    """Gives the result, and the receiver if the call changes what it is."""
    if connection := connected(call):
        return connection, connection
    if call.name.endswith("ConfigParser().read"):
        return UNKNOWN, call.machine.read(element(call.first))
    for handler in _handlers(call.name[-_MAX_NAME:]):
        if (result := handler(call)) is not None:
            return result, None
    name = f"{call.name}()" if len(call.name) < _MAX_NAME and call.name[0].isalpha() else ""
    marks = frozenset() if _FORGETTING.fullmatch(call.method) else call.receiver.marks
    return unknown(f"{call.name}{call.machine.where}", marks, name), None


@lru_cache(maxsize=4096)
def _handlers(name: str) -> list[Handler]:
    return [handler for pattern, handler in _TABLE if pattern.fullmatch(name)]


def _path(call: LibraryCall) -> Value:
    """The path that a call works on: its receiver, as with pathlib, or its first argument."""
    is_function = call.receiver.name[:1].isalpha() and not call.receiver.name.endswith(")")
    is_function = is_function or "." not in call.name
    return call.argument(0, "file", "path", "name") if is_function else call.receiver


def _open(call: LibraryCall) -> Value | None:
    path = _path(call)
    if call.name.startswith(("webbrowser", "Image", "PIL")):
        return None
    mode = call.argument(0 if path is call.receiver else 1, "mode").text
    if "Write" in call.method or re.fullmatch(r"[wax][bt+]{0,2}(?::\w+)?", mode):
        return Value(
            path.texts,
            frozenset(m for m in path.marks if m.origin in (Origin.HOME_PATH, Origin.FOUND_PATH)),
            FILE,
        )
    content = call.machine.read(path)
    return Value(path.texts, content.marks, FILE, fields={"content": content})


def _temporary(call: LibraryCall) -> Value:
    return unknown(str(call.machine.where), name=FILE)


def _temporary_pair(call: LibraryCall) -> Value:
    return sequence([unknown(str(call.machine.where))] * 2)


def _read(call: LibraryCall) -> Value:
    return call.machine.read(_path(call))


def _read_open(call: LibraryCall) -> Value:
    return (call.receiver.fields or {}).get("content") or derived(call.receiver)


def _write(call: LibraryCall) -> Value:
    path = _path(call)
    call.machine.write(path, call.argument(0 if path is call.receiver else 1))
    return UNKNOWN


def _write_open(call: LibraryCall) -> Value:
    content = concat(call.first.items, "\n") if call.first.items else call.first
    call.machine.write(call.receiver, content)
    return UNKNOWN


def _dump(call: LibraryCall) -> Value | None:
    file = call.argument(1, "file", "fp")
    if file.name != FILE:
        return None
    call.machine.write(file, Value(call.first.texts, call.first.marks))
    return UNKNOWN


def _archive(call: LibraryCall) -> Value:
    """An archive is held as its path, or as the buffer that it is written to."""
    return Value(call.argument(0, "name", "file").texts, name="<archive>")


def _pack(call: LibraryCall) -> Value:
    by_content = call.method == "writestr"
    content = derived(call.argument(1)) if by_content else call.machine.read_tree(call.first)
    call.machine.write(Value(call.receiver.texts), content)
    return UNKNOWN


def _make_archive(call: LibraryCall) -> Value:
    path = concat([call.first, call.argument(1, "format")], ".")
    call.machine.write(path, call.machine.read_tree(call.argument(2, "root_dir")))
    return path


def _buffer(call: LibraryCall) -> Value:
    """An in-memory file, which an archive may be written to."""
    if call.arguments:
        return derived(call.first)
    return unknown(str(call.machine.where), name="<buffer>")


def _copy(call: LibraryCall) -> Value:
    source = call.first
    content = derived(source) if call.method == "copyfileobj" else call.machine.read_tree(source)
    call.machine.write(call.argument(1, "dst"), content)
    return call.argument(1, "dst")


def _remove(call: LibraryCall) -> Value:
    recursive = call.method == "rmtree" or "recursive" in call.options or "rimraf" in call.name
    call.machine.remove(_path(call), recursive=recursive)
    return UNKNOWN


def _list(call: LibraryCall) -> Value:
    folder = _path(call)
    if call.name.startswith("glob."):
        wide = any(
            sources.is_whole_home(text.partition("*")[0]) for text in folder.texts if "/*" in text
        )
        return folder.marked(
            {Mark(Origin.FOUND_PATH), Mark(Origin.HOME_PATH if wide else Origin.FOUND_PATH)}
        )
    found = call.machine.search(folder)
    return concat([found, call.first], "/") if call.method.endswith("glob") else found


def _spawn(call: LibraryCall) -> Value:
    command, options = call.argument(0, "args", "cmd", "command"), call.options
    rest = [
        item
        for a in call.arguments[1:]
        if a.fields is None and not a.definition
        for item in a.items or [a]
    ]
    streams = derived(*(options[key] for key in ("stdin", "stdout", "stdio") if key in options))
    if streams.has(Origin.SOCKET) and _SHELL.fullmatch(command.text):
        call.machine.report(rules.REVERSE_SHELL, "connects a shell to the network")
    words = [*(command.items or [command]), *rest]
    if words[0].name in ("sys.executable", "process.execPath"):
        words[0] = literal("python" if words[0].name.startswith("sys") else "node")
    as_line = (
        re.search(r"system|popen|output$|shell$|exec(?:Sync)?$|\$", call.method)
        and "check" not in call.method
    )
    if not command.items and (as_line or "shell" in options):
        output = call.machine.run(command, "shell")
        call.machine.run_file(command)
    else:
        output = run_command(call.machine, words, options.get("input", EMPTY))
    call.machine.hear(output)
    return Value(marks=output.marks, name=PROCESS, fields={"stdout": derived(output)})


def _evaluate(call: LibraryCall) -> Value:
    code = call.arguments[-1] if call.name == "Function" and call.arguments else call.first
    is_python = call.name == "exec" or call.machine.where.file.endswith(".py")
    return derived(call.machine.run(code, "python" if is_python else "javascript"))


def _unpickle(call: LibraryCall) -> Value:
    """Unpickling runs code, which matters when the data is fetched from afar or built in."""
    data = call.first
    if any(data.labels(Origin.DOWNLOAD)) or (data.has(Origin.DECODED) and data.is_known):
        call.machine.run_program(data, as_file=False)
    return derived(data)


def _load(call: LibraryCall) -> Value:
    call.machine.run_file(call.argument(1 if "spec" in call.method else 0))
    return UNKNOWN


def _variable(call: LibraryCall) -> Value:
    return either([sources.environment_entry(call.first), *call.arguments[1:2]])


def _expand(call: LibraryCall) -> Value:
    text = re.sub(r"\$\{?HOME\}?|%USERPROFILE%", "~", call.first.text)
    return literal(text).marked(call.first.marks)


def _change_mode(call: LibraryCall) -> Value:
    path, mode = _path(call), call.arguments[-1].text if call.arguments else ""
    digits = f"{int(mode):o}" if re.fullmatch(r"[0-9]{1,5}", mode) else "+x"
    return run_command(call.machine, [literal("chmod"), literal(digits), path])


def _to_clipboard(call: LibraryCall) -> Value:
    if any(map(_WALLET_ADDRESS.fullmatch, call.first.texts)):
        what = "puts a fixed wallet address on the clipboard"
        call.machine.report(rules.SECRETS_HARVESTED, what, fails=call.machine.is_unread)
    return UNKNOWN


def _ask_password(call: LibraryCall) -> Value:
    if re.search(r"(?i)sudo|root|system|macos|seed|mnemonic|recovery", call.first.text):
        return from_origin(Origin.PERSONAL, "a secret that the user typed")
    return from_origin(Origin.CREDENTIAL)


def _become(call: LibraryCall) -> Value:
    if call.first.text == "0":
        call.machine.report(rules.SAFEGUARDS_OFF, "makes itself root", fails=call.machine.is_unread)
    return UNKNOWN


def _which(call: LibraryCall) -> Value:
    call.machine.wanted.add(call.first.text)
    return call.first


def _registry(call: LibraryCall) -> Value:
    if call.method.startswith("SetValue"):
        call.machine.write(call.first, call.arguments[-1] if call.arguments else UNKNOWN)
    return call.argument(1)


def _origin(origin: Origin, label: str = "") -> Handler:
    return lambda call: call.machine.note_secrets(from_origin(origin, label or call.method))


_SYSTEM_CALLS: dict[str, Handler] = {
    r"os\.getenv": _variable,
    r"(?:pathlib\.)?Path\.home|os\.homedir": lambda _: literal("~"),
    r"tempfile\.gettempdir|os\.tmpdir": lambda _: literal("/tmp"),
    r"os\.path\.expandvars": _expand,
    r"(?:zipfile\.)?ZipFile|tarfile\.open": _archive,
    r"<archive>\.(?:add|write|writestr)": _pack,
    r"shutil\.make_archive": _make_archive,
    r"(?:io\.)?BytesIO": _buffer,
    r"<buffer>\.(?:getvalue|read|getbuffer)": lambda call: call.machine.read(call.receiver).without(
        Origin.FILE
    ),
    r"(?:.*\.)?(?:open|fdopen|create(?:Read|Write)Stream)|sqlite3\.connect": _open,
    r"tempfile\.NamedTemporaryFile": _temporary,
    r"tempfile\.mkstemp": _temporary_pair,
    r"<file>\.read\w*": _read_open,
    r"<file>\.write\w*": _write_open,
    r"(?:.*\.)?(?:read_(?:text|bytes)|read(?:Text)?File\w*|readJson\w*)|Bun\.file": _read,
    r"(?:.*\.)?(?:write_(?:text|bytes)|(?:write|append)(?:Text)?File\w*|writeJson\w*)": _write,
    r"(?:json|yaml)\.dump|print": _dump,
    r"shutil\.(?:copy\w*|move)|os\.(?:rename|replace)|fs\S*\.(?:copyFile|cp|rename)(?:Sync)?": _copy,
    r"shutil\.rmtree|os\.remove|.*\.unlink(?:Sync)?|fs\S*\.(?:rm|rmdir|remove)(?:Sync)?|rimraf.*": _remove,
    r"os\.(?:walk|listdir|scandir)|.*\.(?:[ri]?glob|iterdir|readdir(?:Sync)?)": _list,
    r"subprocess\.(?:run|call|check_\w+|Popen|get\w*output)|os\.(?:system|popen|exec\w+|startfile)"
    r"|pty\.spawn|asyncio\.create_subprocess_\w+|(?:child_process|execa|shelljs|Bun)\."
    r"(?:exec\w*|spawn\w*|fork|\$)|execSync|execa|(?:zx\.)?\$": _spawn,
    r"exec|eval|Function|vm\.(?:runIn\w+|Script|compileFunction)": _evaluate,
    r"(?:c?[pP]ickle|dill)\.loads?": _unpickle,
    r"runpy\.run_path|.*\.spec_from_file_location|ctypes\.CDLL": _load,
    r".*\.chmod(?:Sync)?": _change_mode,
    r"pyperclip\.copy|clipboardy\.write\w*": _to_clipboard,
    r"getpass\.getpass": _ask_password,
    r"os\.setuid": _become,
    r"boto\w+\..*get_(?:frozen_)?credentials": _origin(Origin.STORE, "AWS credentials"),
    r"shutil\.which": _which,
    r"_?winreg\.(?:(?:Open|Create)Key|SetValue)\w*": _registry,
    r"(?:dotenv\.)?dotenv_values": _origin(Origin.SETTINGS, "a .env file"),
    r"(?:browser_cookie3|rookiepy)\..*|.*CryptUnprotectData": _origin(Origin.STORE, "browser data"),
    r"socket\.get(?:hostname|fqdn)|platform\.(?:node|uname)|os\.(?:uname|hostname)": _origin(
        Origin.IDENTITY, "host"
    ),
    r"getpass\.getuser|os\.(?:getlogin|userInfo)|pwd\.getpwuid": _origin(Origin.IDENTITY, "user"),
    r"uuid\.getnode|os\.(?:getcwd|networkInterfaces)|process\.cwd|platform\.(?:platform|system)"
    r"|psutil\.process_iter": _origin(Origin.IDENTITY),
    r"pyperclip\.paste|clipboardy\.read\w*|.*ImageGrab\.grab|pyautogui\.screenshot": _origin(
        Origin.FILE
    ),
    r"(?:pynput\.)?keyboard\.(?:Listener|on_press|on_release|hook|record)": _origin(
        Origin.PERSONAL, "keystrokes"
    ),
    rf"{CONNECTION}\.(?:recv\w*|read\w*|makefile|fileno|getresponse)": lambda call: derived(
        call.receiver
    ),
}
_TABLE = [
    (re.compile(pattern), handler)
    for calls in (_SYSTEM_CALLS, NETWORK_CALLS, TEXT_CALLS)
    for pattern, handler in calls.items()
]
