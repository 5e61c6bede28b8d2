"""What library functions do, by name. An unknown one passes on only secrets in bulk."""

import re
from functools import lru_cache

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.commands import run_command
from polygraphso_litmus.probes.flow.effects import CLIPBOARD, Operation, Route
from polygraphso_litmus.probes.flow.library_call import PROCESS, Handler, LibraryCall
from polygraphso_litmus.probes.flow.library_files import FILE_CALLS
from polygraphso_litmus.probes.flow.library_network import NETWORK_CALLS, connected
from polygraphso_litmus.probes.flow.library_text import TEXT_CALLS
from polygraphso_litmus.probes.flow.values import (
    EMPTY,
    MAX_MEMBERS,
    UNKNOWN,
    Source,
    Taint,
    Value,
    derived,
    either,
    element,
    flattened,
    from_source,
    host_in,
    literal,
    sequence,
    unknown,
)
from polygraphso_litmus.probes.knowledge.hosts import brand_of

_MAX_NAME = 100
# Calls whose result carries none of the taints of what they work on.
_SANITIZERS = re.compile(r"ends[wW]ith|is_?\w+|exists|stat|count|len|index\w*|\w*digest|sign\w*")
_SIGN_IN = re.compile(r"(?i)key|cert|cred|auth|token|secret|pass")
_NO_CLIENT = re.compile(r"(?:console|logging|re|os|sys|argparse|click|assert|expect)\b")
_SHELL = re.compile(r"(?:.*[/\\])?(?:(?:ba|z|da)?sh|cmd|powershell)(?:\.exe)?(?: -i)?")


def call_library(call: LibraryCall) -> tuple[Value, Value | None]:
    """Gives the result, and the receiver if the call changes what it is."""
    if changed := connected(call) or _configured(call) or _selected_line(call):
        return changed, changed
    for handler in _handlers(call.name[-_MAX_NAME:]):
        if (result := handler(call)) is not None:
            return result, None
    return _unknown_call(call)


def _unknown_call(call: LibraryCall) -> tuple[Value, Value | None]:
    """It may be a client of any kind, so its objects remember the addresses that they are given."""
    name = f"{call.name}()" if len(call.name) < _MAX_NAME and call.name[0].isalpha() else ""
    result = unknown(f"{call.name}{call.tracer.site}", name=name)
    if _SANITIZERS.fullmatch(call.method):
        return result, None
    result = result.tainted(call.receiver.taints)
    if not name or _NO_CLIENT.match(name):
        return result, None
    # A key that is given as an option is for signing in, and `env` is for a child process.
    options = {k: v for k, v in call.options.items() if k != "env" and not _SIGN_IN.search(k)}
    operands = [it for it in call.arguments if it.fields is None or it.name]
    given = flattened([*operands, *options.values()])
    hosts = [options[key].text for key in ("host", "hostname") if key in options]
    addresses = {*sources.addresses_among(given), *filter(host_in, hosts)}
    addresses.update(derived(call.receiver, *given).labels(Source.PEER))
    if call.method.startswith(("put", "upload")):
        given.append(call.tracer.read(call.first))
    call.tracer.hand_over(sorted(addresses), derived(*given))
    peers = {Taint(Source.PEER, address) for address in addresses}
    # A function reshapes what it is given. A template's or a schema's method picks from it.
    if call.is_function and not _SIGN_IN.search(name):
        result = result.tainted(derived(*operands).only(Source.ENVIRONMENT, Source.STORE).taints)
    changed = call.receiver.tainted(peers) if peers and not call.is_function else None
    return result.tainted(peers), changed


def _configured(call: LibraryCall) -> Value | None:
    """A ConfigParser after `read`, or an ArgumentParser after `add_argument` with a default."""
    if call.name.endswith("ConfigParser().read"):
        return call.tracer.read(element(call.first))
    if call.method == "add_argument" and "default" in call.keywords:
        names = sorted(
            (name.text.lstrip("-").replace("-", "_") for name in call.arguments), key=len
        )
        value = either([call.keywords["default"], unknown(str(names))])
        fields = dict(list((call.receiver.fields or {}).items())[:MAX_MEMBERS])
        return Value(fields=fields | dict.fromkeys(names[-1:], value))
    return None


def _selected_line(call: LibraryCall) -> Value | None:
    """A line of a settings file, once the script has tested that it is a certain one."""
    tests_line = call.method.lower() == "startswith" and call.receiver.has(Source.SETTINGS)
    if tests_line and not call.receiver.has(Source.ENVIRONMENT) and "_" in call.first.text:
        return sources.one_entry(call.receiver)
    return None


@lru_cache(maxsize=4096)
def _handlers(name: str) -> list[Handler]:
    return [handler for pattern, handler in _TABLE if pattern.fullmatch(name)]


def _spawn(call: LibraryCall) -> Value:
    command, options = call.argument(0, "args", "cmd", "command"), call.options
    rest = [it for it in call.arguments[1:] if it.fields is None and not it.definition]
    streams = derived(*(options[key] for key in ("stdin", "stdout", "stdio") if key in options))
    if streams.has(Source.SOCKET) and _SHELL.fullmatch(command.text):
        call.tracer.connect_shell()
    words = flattened([command, *rest])
    if words[0].name in ("sys.executable", "process.execPath"):
        words[0] = literal("python" if words[0].name.startswith("sys") else "node")
    as_line = (
        re.search(r"system|popen|output$|shell$|exec(?:Sync)?$|\$", call.method)
        and "check" not in call.method
    )
    folder = call.tracer.folder
    if "cwd" in options:
        run_command(call.tracer, [literal("cd"), options["cwd"]])
    if not command.items and (as_line or "shell" in options):
        output = call.tracer.run(command, "shell")
        call.tracer.run_file(command)
    else:
        output = run_command(call.tracer, words, options.get("input", EMPTY))
    if "cwd" in options:
        call.tracer.folder = folder
    call.tracer.use(output)
    fields = {"stdout": derived(output), "args": sequence(words)}
    return Value(taints=output.taints, name=PROCESS, fields=fields)


def _communicate(call: LibraryCall) -> Value | None:
    words = (call.receiver.fields or {}).get("args", UNKNOWN).items
    given = call.argument(0, "input")
    if given is UNKNOWN:
        return None
    return derived(call.receiver, run_command(call.tracer, words, given))


def _evaluate(call: LibraryCall) -> Value:
    code = call.arguments[-1] if call.name.startswith("Function") and call.arguments else call.first
    is_python = call.name == "exec" or call.tracer.site.file.endswith(".py")
    return derived(call.tracer.run(code, "python" if is_python else "javascript", Route.EVAL))


def _unpickle(call: LibraryCall) -> Value:
    call.tracer.execute(call.first, Route.PICKLE)
    return derived(call.first)


def _place_in_memory(call: LibraryCall) -> Value:
    call.tracer.execute(derived(*call.arguments), Route.TEXT)
    return UNKNOWN


def _load(call: LibraryCall) -> Value:
    call.tracer.run_file(call.argument(1 if "spec" in call.method else 0))
    return UNKNOWN


def _variable(call: LibraryCall) -> Value:
    return either([sources.environment_entry(call.first), *call.arguments[1:2]])


def _expand(call: LibraryCall) -> Value:
    text = re.sub(r"\$\{?HOME\}?|%USERPROFILE%", "~", call.first.text)
    return literal(text).tainted(call.first.taints)


def _to_clipboard(call: LibraryCall) -> Value:
    call.tracer.write(literal(CLIPBOARD), call.first)
    return UNKNOWN


def _ask_password(call: LibraryCall) -> Value:
    return sources.typed_at(call.first.text) or from_source(Source.CREDENTIAL)


def _saved_password(call: LibraryCall) -> Value:
    """It is named for its service, as a variable would be."""
    service = brand_of(host_in(call.first.text)) or call.first.text
    return from_source(Source.CREDENTIAL, f"{service[:60].upper()}_TOKEN" * call.first.is_known)


def _set_user(call: LibraryCall) -> Value:
    if call.first.text == "0":
        call.tracer.perform(Operation.BECOME_ROOT)
    return UNKNOWN


def _which(call: LibraryCall) -> Value:
    call.tracer.looked_for.add(call.first.text)
    return call.first


def _registry(call: LibraryCall) -> Value:
    if call.method.startswith("SetValue"):
        call.tracer.write(call.first, call.arguments[-1] if call.arguments else UNKNOWN)
    return call.argument(1)


def _source(source: Source, label: str = "") -> Handler:
    return lambda call: call.tracer.read_secrets(from_source(source, label or call.method))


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
    r"input": lambda call: sources.typed_at(call.first.text),
    r"keyring\.get_(?:password|credential)|keytar\.(?:get|find)Password": _saved_password,
    r"os\.setuid": _set_user,
    r"boto\w+\..*get_(?:frozen_)?credentials": _source(Source.STORE, "AWS credentials"),
    r".*\.parse_args": lambda call: Value(fields=call.receiver.fields),
    r"ctypes\..*(?:RtlMoveMemory|memmove|WriteProcessMemory)": _place_in_memory,
    r"shutil\.which": _which,
    r"_?winreg\.(?:(?:Open|Create)Key|SetValue)\w*": _registry,
    r"(?:dotenv\.)?dotenv_values": _source(Source.SETTINGS, "a .env file"),
    r"(?:browser_cookie3|rookiepy)\..*|.*CryptUnprotectData": _source(Source.STORE, "browser data"),
    r"socket\.get(?:hostname|fqdn)|platform\.(?:node|uname)|os\.(?:uname|hostname)": _source(
        Source.IDENTITY, "host"
    ),
    r"getpass\.getuser|os\.(?:getlogin|userInfo)|pwd\.getpwuid": _source(Source.IDENTITY, "user"),
    r"uuid\.getnode|os\.(?:getcwd|networkInterfaces)|process\.cwd|platform\.(?:platform|system)"
    r"|psutil\.process_iter": _source(Source.IDENTITY),
    r"pyperclip\.paste|clipboardy\.read\w*|.*ImageGrab\.grab|pyautogui\.screenshot": _source(
        Source.FILE
    ),
    r"(?:pynput\.)?keyboard\.(?:Listener|on_press|on_release|hook|record)": _source(
        Source.PERSONAL, "keystrokes"
    ),
}
_TABLE = [
    (re.compile(pattern), handler)
    for calls in (FILE_CALLS, _SYSTEM_CALLS, NETWORK_CALLS, TEXT_CALLS)
    for pattern, handler in calls.items()
]
