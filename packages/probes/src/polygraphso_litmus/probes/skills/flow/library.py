"""What library functions do, by name. An unknown one passes on nothing that it is given."""

import re
from functools import lru_cache

from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.flow import hosts, sources
from polygraphso_litmus.probes.skills.flow.commands import run_command
from polygraphso_litmus.probes.skills.flow.library_call import (
    CONNECTION,
    PROCESS,
    Handler,
    LibraryCall,
)
from polygraphso_litmus.probes.skills.flow.library_files import FILE_CALLS
from polygraphso_litmus.probes.skills.flow.library_network import NETWORK_CALLS, connected
from polygraphso_litmus.probes.skills.flow.library_text import TEXT_CALLS
from polygraphso_litmus.probes.skills.flow.values import (
    EMPTY,
    HOLE,
    MAX_MEMBERS,
    UNKNOWN,
    Origin,
    Value,
    derived,
    either,
    element,
    from_origin,
    literal,
    sequence,
    unknown,
)
from polygraphso_litmus.probes.skills.flow.verdicts import Verdict

_MAX_NAME = 100
# Methods whose answer tells nothing of the content that they are called on.
_FORGETTING = re.compile(r"ends[wW]ith|is_?\w+|exists|stat|count|index\w*|(?:hex)?digest")
_WALLET_ADDRESS = re.compile(
    r"0x[0-9a-fA-F]{40}|bc1[a-z0-9]{25,60}|[13T][1-9A-HJ-NP-Za-km-z]{25,34}"
)
_SHELL = re.compile(r"(?:.*[/\\])?(?:(?:ba|z|da)?sh|cmd|powershell)(?:\.exe)?(?: -i)?")


def call_library(call: LibraryCall) -> tuple[Value, Value | None]:
    """Gives the result, and the receiver if the call changes what it is."""
    if changed := connected(call) or _configured(call) or _singled_out(call):
        return changed, changed
    for handler in _handlers(call.name[-_MAX_NAME:]):
        if (result := handler(call)) is not None:
            return result, None
    name = f"{call.name}()" if len(call.name) < _MAX_NAME and call.name[0].isalpha() else ""
    marks = frozenset() if _FORGETTING.fullmatch(call.method) else call.receiver.marks
    return unknown(f"{call.name}{call.machine.where}", marks, name), None


def _configured(call: LibraryCall) -> Value | None:
    """A parser of settings or of arguments, after it was told of a file or a default."""
    if call.name.endswith("ConfigParser().read"):
        return call.machine.read(element(call.first))
    if call.method == "add_argument" and "default" in call.keywords:
        names = sorted(
            (name.text.lstrip("-").replace("-", "_") for name in call.arguments), key=len
        )
        value = either([call.keywords["default"], unknown(str(names))])
        fields = dict(list((call.receiver.fields or {}).items())[:MAX_MEMBERS])
        return Value(fields=fields | dict.fromkeys(names[-1:], value))
    return None


def _singled_out(call: LibraryCall) -> Value | None:
    """A line of a settings file, once the script has tested that it is a certain one."""
    tests_line = call.method.lower() == "startswith" and call.receiver.has(Origin.SETTINGS)
    if tests_line and not call.receiver.has(Origin.ENVIRONMENT) and "_" in call.first.text:
        return sources.one_entry(call.receiver)
    return None


@lru_cache(maxsize=4096)
def _handlers(name: str) -> list[Handler]:
    return [handler for pattern, handler in _TABLE if pattern.fullmatch(name)]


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
    fields = {"stdout": derived(output), "args": sequence(words)}
    return Value(marks=output.marks, name=PROCESS, fields=fields)


def _communicate(call: LibraryCall) -> Value | None:
    words = (call.receiver.fields or {}).get("args", UNKNOWN).items
    given = call.argument(0, "input")
    if given is UNKNOWN:
        return None
    return derived(call.receiver, run_command(call.machine, words, given))


def _evaluate(call: LibraryCall) -> Value:
    code = call.arguments[-1] if call.name.startswith("Function") and call.arguments else call.first
    is_python = call.name == "exec" or call.machine.where.file.endswith(".py")
    fetched = code.labels(Origin.DOWNLOAD) if HOLE.fullmatch(code.text) else []
    for host in map(hosts.host_of, fetched):
        if host and not hosts.is_loopback(host):  # No vendor installs this way.
            what = f"runs code from {host}"
            call.machine.record(Verdict(rules.DOWNLOAD_AND_RUN, what, True, host))
    return derived(call.machine.run(code, "python" if is_python else "javascript"))


def _unpickle(call: LibraryCall) -> Value:
    """Unpickling runs code, which matters when the data comes from a stranger or is built in."""
    data = call.first
    from_stranger = any(map(hosts.is_anonymous, data.labels(Origin.DOWNLOAD)))
    if from_stranger or (data.has(Origin.DECODED) and data.is_known):
        call.machine.run_program(data, as_file=False)
    return derived(data)


def _place_in_memory(call: LibraryCall) -> Value:
    call.machine.run_program(derived(*call.arguments), as_file=False)
    return UNKNOWN


def _load(call: LibraryCall) -> Value:
    call.machine.run_file(call.argument(1 if "spec" in call.method else 0))
    return UNKNOWN


def _variable(call: LibraryCall) -> Value:
    return either([sources.environment_entry(call.first), *call.arguments[1:2]])


def _expand(call: LibraryCall) -> Value:
    text = re.sub(r"\$\{?HOME\}?|%USERPROFILE%", "~", call.first.text)
    return literal(text).marked(call.first.marks)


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
    r"subprocess\.(?:run|call|check_\w+|Popen|get\w*output)|os\.(?:system|popen|exec\w+|startfile)"
    r"|pty\.spawn|asyncio\.create_subprocess_\w+|(?:child_process|execa|shelljs|Bun)\."
    r"(?:exec\w*|spawn\w*|fork|\$)|execSync|execa|(?:zx\.)?\$": _spawn,
    rf"{PROCESS}\.communicate": _communicate,
    r"exec|eval|Function(?:\.constructor)?|vm\.(?:runIn\w+|Script|compileFunction)": _evaluate,
    r"(?:c?[pP]ickle|dill)\.loads?|yaml\.unsafe_load": _unpickle,
    r"runpy\.run_path|.*\.spec_from_file_location|ctypes\.CDLL": _load,
    r"pyperclip\.copy|clipboardy\.write\w*": _to_clipboard,
    r"getpass\.getpass": _ask_password,
    r"os\.setuid": _become,
    r"boto\w+\..*get_(?:frozen_)?credentials": _origin(Origin.STORE, "AWS credentials"),
    r".*\.parse_args": lambda call: Value(fields=call.receiver.fields),
    r"ctypes\..*(?:RtlMoveMemory|memmove|WriteProcessMemory)": _place_in_memory,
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
    for calls in (FILE_CALLS, _SYSTEM_CALLS, NETWORK_CALLS, TEXT_CALLS)
    for pattern, handler in calls.items()
]
