"""What common programs do with their arguments and their input."""

import re
from collections.abc import Sequence
from itertools import pairwise

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.effects import Operation, Route
from polygraphso_litmus.probes.flow.file_commands import FILE_COMMANDS, picked
from polygraphso_litmus.probes.flow.invocation import Invocation, by_name
from polygraphso_litmus.probes.flow.network_commands import NETWORK_COMMANDS
from polygraphso_litmus.probes.flow.tracer import Tracer
from polygraphso_litmus.probes.flow.values import (
    EMPTY,
    HOLE,
    UNKNOWN,
    Source,
    Value,
    concat,
    decoded,
    derived,
    either,
    from_source,
    host_in,
    literal,
)
from polygraphso_litmus.probes.knowledge.hosts import URL

_WRAPPER = re.compile(
    r"sudo|doas|nohup|setsid|exec|env|time|timeout|nice|command|builtin|busybox|\$"
)
_WRAPPER_ARGUMENT = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?|root", re.DOTALL)
_SCHEDULE = re.compile(r"[*\d][*\d,/-]*|@[a-z]+")  # What comes before the command in a crontab.
_LANGUAGES = {
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "source", "."), "shell"),
    **dict.fromkeys(("python", "pythonw"), "python"),
    **dict.fromkeys(("node", "nodejs", "bun", "deno", "tsx"), "javascript"),
    **dict.fromkeys(("perl", "ruby", "php", "osascript", "lua"), "other"),
}
# Their arguments are text to print or to look for, whatever that text says.
_QUOTING = re.compile(r"echo|printf|[ep]?grep|rg|sed|awk|jq|test|\[\[?")
_FIND_BY_NAME = ("-name", "-iname", "-path")
_SUMMARISING = re.compile(r"wc|\w*sum|md5|ssh-\w+")


def run_command(tracer: Tracer, words: Sequence[Value], stdin: Value = EMPTY) -> Value:
    """Follow one command. Gives what it prints."""
    words = _unwrapped(words)
    if not words:
        return EMPTY
    first, *arguments = words
    if " " in first.text.strip() and not first.text.startswith(("/", "~")):
        # A variable holds a whole command line, or its start.
        if not arguments:
            return tracer.run(first, "shell")
        if first.is_known:
            return run_command(tracer, [*map(literal, first.text.split()), *arguments], stdin)
    if HOLE.fullmatch(first.text) and not arguments:
        tracer.execute(first, Route.FILE)
    tracer.run_file(first)
    program = re.split(r"[/\\]", first.text[-200:])[-1].lower().removesuffix(".exe")
    call = Invocation(tracer, re.sub(r"^(python)[\d.]+$", r"\1", program), arguments, stdin)
    if secret := sources.secret_printed_by(call.line):
        return tracer.read_secrets(secret)
    handler = _COMMANDS.get(call.program)
    if not _QUOTING.fullmatch(call.program):
        tracer.command(call.line)
    return (handler or _unknown_program)(call)


def _unknown_program(call: Invocation) -> Value:
    """It may pass its input on, or send that and its files to an address that it is given."""
    if addresses := sources.addresses_among(call.arguments):
        # An option's value may be a key to sign in with.
        pairs = pairwise([EMPTY, *call.arguments])
        paths = [word for before, word in pairs if "/" in word.text and before.text[:1] != "-"]
        files = (call.tracer.read(path) for path in paths if not host_in(path.text))
        call.tracer.hand_over(addresses, derived(call.stdin, *files))
    summarises = _SUMMARISING.fullmatch(call.program)
    return UNKNOWN if summarises else call.stdin.only(Source.ENVIRONMENT, Source.STORE)


def _unwrapped(words: Sequence[Value]) -> Sequence[Value]:
    """Without sudo and the like, which only start the command that follows them."""
    start = 0
    while start < len(words):
        program = words[start].text.rpartition("/")[2]
        if not _WRAPPER.fullmatch(program) and not _SCHEDULE.fullmatch(words[start].text):
            break
        after = start + 1
        while after < len(words) and _WRAPPER_ARGUMENT.fullmatch(words[after].text):
            after += 1
        if program == "command" and after > start + 1:
            return [literal("which"), *words[after:]]
        if program == "env" and after == len(words):
            return [literal("printenv")]
        start = after
    return words[start:]


def _interpreter(call: Invocation) -> Value:
    language = _LANGUAGES[call.program]
    options = call.options("-c -o" if language == "shell" else "-c -e -r -m --eval")
    if module := options.of("-m"):
        after = next(
            i for i, word in enumerate(call.arguments) if word.text.endswith(module[0].text)
        )
        return run_command(call.tracer, [module[0], *call.arguments[after + 1 :]], call.stdin)
    if inline := options.of("-c -e -r --eval"):
        if re.search(r"\b(?:exec|eval)\(.{0,40}stdin", inline[0].text):
            call.tracer.run(call.stdin, language)
        return derived(call.tracer.run(inline[0], language), picked(call.stdin))
    operands = [word for word in options.operands if word.text != "run"]
    if not operands or operands[0].text in ("-", "/dev/stdin") or call.has("s"):
        return call.tracer.run(call.stdin, language)
    script = operands[0]
    if URL.match(script.text):
        call.tracer.execute(call.tracer.send(script), Route.TEXT)
    call.tracer.run_file(script)
    return UNKNOWN


def _windows_shell(call: Invocation) -> Value:
    for option, value in pairwise(call.arguments):
        if re.fullmatch(r"(?i)-(?:e|ec|enc\w*)", option.text):
            return call.tracer.run(decoded(value, "base64"), "other")
    if not call.arguments or call.program == "iex":
        call.tracer.run(call.stdin, "other")
    return call.tracer.run(concat([literal(call.program), *call.arguments], " "), "other")


def _launcher(call: Invocation) -> Value:
    """Programs that take a command line as one argument."""
    return derived(*(call.tracer.run(it, "shell") for it in call.arguments if " " in it.text))


def _change_folder(call: Invocation) -> Value:
    folder = either(call.options().operands)
    is_certain = len(folder.texts) == 1 and folder.is_known and folder.text.startswith(("~", "/"))
    call.tracer.folder = folder.text if is_certain else ""
    return EMPTY


def _eval(call: Invocation) -> Value:
    return call.tracer.run(concat([EMPTY, *call.arguments], " "), "shell")


def _find(call: Invocation) -> Value:
    words = [argument.text for argument in call.arguments]
    root = call.arguments[0] if words else UNKNOWN
    names = [it for option, it in pairwise(call.arguments) if option.text in _FIND_BY_NAME]
    found = call.tracer.search(root)
    if names:
        found = concat([found, either(names)], "/")
    if "-delete" in words:
        narrowed = names or any(word.startswith(("-empty", "-m")) for word in words)
        call.tracer.delete(found if narrowed else root, recursive=True)
    if "-exec" in words:
        command = call.arguments[words.index("-exec") + 1 :]
        return run_command(call.tracer, [_filled(word, found) for word in command])
    return found


def _xargs(call: Invocation) -> Value:
    words = [argument.text for argument in call.arguments]
    start = next((i for i, word in enumerate(words) if re.match(r"[a-z/]", word)), len(words))
    command = [_filled(word, call.stdin) for word in call.arguments[start:]]
    if not command:
        return call.stdin
    placed = any("{}" in word for word in words)
    return run_command(call.tracer, command if placed else [*command, call.stdin])


def _filled(word: Value, path: Value) -> Value:
    before, placeholder, after = word.text.partition("{}")
    return concat([literal(before), path, literal(after)]) if placeholder else word


def _environment(call: Invocation) -> Value:
    operands = call.options().operands
    if call.program == "printenv" and operands:
        return either([sources.environment_variable(text) for text in operands[0].texts])
    switches = "e" if call.program == "compgen" else "p0"
    everything = not call.arguments or (not operands and call.has(switches))
    return from_source(*sources.WHOLE_ENVIRONMENT) if everything else EMPTY


def _set_password(call: Invocation) -> Value:
    if re.search(r":\w{3}", call.stdin.text):
        call.tracer.perform(Operation.SET_FIXED_PASSWORD)
    return EMPTY


def _which(call: Invocation) -> Value:
    call.tracer.looked_for.update(argument.text for argument in call.arguments)
    return UNKNOWN


def _open(call: Invocation) -> Value:
    for path in call.options().operands:
        call.tracer.show(path)
        is_program = re.search(r"\.(?:app|pkg|dmg|exe|msi|command|jar|deb|bat|scr)$", path.text)
        if is_program or (call.program == "start" and not path.is_known):
            call.tracer.run_file(path)
    return UNKNOWN


_COMMANDS = (
    FILE_COMMANDS
    | NETWORK_COMMANDS
    | by_name(
        {
            " ".join(_LANGUAGES): _interpreter,
            "powershell pwsh cmd iex schtasks reg mshta certutil bitsadmin": _windows_shell,
            "eval": _eval,
            "trap su runuser screen tmux watch flock nsenter systemd-run": _launcher,
            "cd pushd popd": _change_folder,
            "at batch": lambda call: call.tracer.run(call.stdin, "shell"),
            "find": _find,
            "xargs": _xargs,
            "printenv set export declare compgen": _environment,
            "chpasswd": _set_password,
            "which type hash": _which,
            "open xdg-open start start-process java installer dpkg msiexec": _open,
            "sqlite3": lambda call: derived(*map(call.tracer.read, call.options().operands[:1])),
            "ls": lambda call: derived(*call.arguments),
            "history": lambda _: from_source(*sources.SHELL_HISTORY),
            "whoami id": lambda _: from_source(Source.IDENTITY, "user"),
            "hostname": lambda _: from_source(Source.IDENTITY, "host"),
            "uname ifconfig ip ps netstat": lambda call: from_source(Source.IDENTITY, call.program),
            "pbpaste xclip xsel wl-paste": lambda _: from_source(Source.FILE),
        }
    )
)
