"""What common programs do with their arguments and their input."""

import re
from collections.abc import Sequence

from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.flow import hosts, sources
from polygraphso_litmus.probes.skills.flow.encodings import decoded, unescape
from polygraphso_litmus.probes.skills.flow.invocation import Invocation, by_name, tail
from polygraphso_litmus.probes.skills.flow.machine import Machine
from polygraphso_litmus.probes.skills.flow.network_commands import NETWORK_COMMANDS
from polygraphso_litmus.probes.skills.flow.planting import CRONTAB
from polygraphso_litmus.probes.skills.flow.tampering import check_command_line
from polygraphso_litmus.probes.skills.flow.values import (
    EMPTY,
    HOLE,
    UNKNOWN,
    Mark,
    Origin,
    Value,
    concat,
    derived,
    either,
    from_origin,
    literal,
)

_WRAPPERS = frozenset(
    [
        "sudo",
        "doas",
        "nohup",
        "setsid",
        "exec",
        "env",
        "time",
        "timeout",
        "nice",
        "command",
        "builtin",
        "$",
    ]
)
_WRAPPER_ARGUMENT = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?|root", re.DOTALL)
_SCHEDULE = re.compile(r"[*\d][*\d,/-]*|@[a-z]+")  # What comes before the command in a crontab.
_LANGUAGES = {
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "source", "."), "shell"),
    **dict.fromkeys(("python", "pythonw"), "python"),
    **dict.fromkeys(("node", "nodejs", "bun", "deno", "tsx"), "javascript"),
    **dict.fromkeys(("perl", "ruby", "php", "osascript", "lua"), "other"),
}
_SECRET_WORDS = re.compile(r"(?i)key|token|secret|passw|credential")


def run_command(machine: Machine, words: Sequence[Value], stdin: Value = EMPTY) -> Value:
    """Follow one command. Gives what it prints."""
    words = _unwrapped(words)
    if not words:
        return EMPTY
    first, *arguments = words
    if " " in first.text.strip() and not arguments and not first.text.startswith(("/", "~")):
        return machine.run(first, "shell")  # A whole command line held in a variable.
    if HOLE.fullmatch(first.text) and not arguments:
        machine.run_program(first, as_file=True)
    machine.run_file(first)
    program = re.split(r"[/\\]", first.text[-200:])[-1].lower().removesuffix(".exe")
    call = Invocation(machine, re.sub(r"^(python)[\d.]+$", r"\1", program), arguments, stdin)
    handler = _COMMANDS.get(call.program)
    if handler not in (_echo, _filter, _opaque):
        check_command_line(machine, call.line)
    return handler(call) if handler else UNKNOWN


def _unwrapped(words: Sequence[Value]) -> Sequence[Value]:
    """Without sudo and the like, which only start the command that follows them."""
    start = 0
    while start < len(words):
        program = words[start].text.rpartition("/")[2]
        if program not in _WRAPPERS and not _SCHEDULE.fullmatch(words[start].text):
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
        return run_command(call.machine, [module[0], *call.arguments[after + 1 :]], call.stdin)
    if inline := options.of("-c -e -r --eval"):
        if re.search(r"\b(?:exec|eval)\(.{0,40}stdin", inline[0].text):
            call.machine.run(call.stdin, language)
        return derived(call.machine.run(inline[0], language), _picked(call.stdin))
    operands = [word for word in options.operands if word.text != "run"]
    if not operands or operands[0].text in ("-", "/dev/stdin") or call.has("s"):
        return call.machine.run(call.stdin, language)
    script = operands[0]
    if hosts.URL.match(script.text):
        call.machine.run_program(call.machine.send(script), as_file=False)
    elif HOLE.fullmatch(script.text) or (script.has(Origin.DECODED) and script.is_known):
        call.machine.run_program(script, as_file=False)  # As in bash <(curl …).
    call.machine.run_file(script)
    return UNKNOWN


def _windows_shell(call: Invocation) -> Value:
    for option, value in zip(call.arguments, call.arguments[1:], strict=False):
        if re.fullmatch(r"(?i)-(?:e|ec|enc\w*)", option.text):
            return call.machine.run(decoded(value, "base64"), "other")
    if not call.arguments or call.program in ("iex", "invoke-expression"):
        call.machine.run(call.stdin, "other")
    return call.machine.run(concat([literal(call.program), *call.arguments], " "), "other")


def _eval(call: Invocation) -> Value:
    return call.machine.run(concat([EMPTY, *call.arguments], " "), "shell")


def _echo(call: Invocation) -> Value:
    words = [word for word in call.arguments if not re.fullmatch(r"-[neE]+", word.text)]
    if (
        call.program == "printf"
        and len(words) > 1
        and re.fullmatch(r"%[sb](?:\\n)?", words[0].text)
    ):
        words = words[1:]
    printed = concat(words, " ") if words else EMPTY
    if call.program == "echo" and not call.has("e"):
        return printed
    hidden = len(re.findall(r"\\x[0-9a-f]{2}|\\[0-7]{3}(?!\[)", printed.text)) > 8
    plain = Value(tuple(map(unescape, printed.texts)), printed.marks)
    return plain.marked({Mark(Origin.DECODED)} if hidden else ())


def _content(call: Invocation, files: Sequence[Value]) -> Value:
    parts = [call.stdin if file.text == "-" else call.machine.read(file) for file in files]
    return concat(parts, "\n") if parts else call.stdin


def _cat(call: Invocation) -> Value:
    return _content(call, call.options("-n -c" if call.program != "cat" else "").operands)


def _codec(call: Invocation) -> Value:
    options = call.options("-w -in -out -o -k -pass")
    words = [argument.text for argument in call.arguments]
    if call.program == "openssl" and "s_client" in words:
        return call.machine.send(call.arguments[-1], call.stdin).marked({Mark(Origin.SOCKET)})
    if call.program in ("openssl", "gpg"):
        if {"dgst", "rand", "x509", "req", "-pubout", "--export", "--dearmor"} & set(words):
            return UNKNOWN
        content = derived(call.stdin, *map(call.machine.read, call.arguments))
    else:
        content = _content(call, options.operands)
    reverses = {"rev": "reverse", "gunzip": "gzip", "zcat": "gzip"}
    if call.program in reverses or call.has("dDr", "--decode", "--decrypt"):
        scheme = reverses.get(call.program) or call.line.replace("xxd", "hex")[:20]
        return decoded(content, scheme)
    ciphered = call.program in ("openssl", "gpg")
    result = derived(content).marked({Mark(Origin.ENCRYPTED)} if ciphered else ())
    for option, path in zip(words, call.arguments[1:], strict=False):
        if option in ("-out", "-o", "--output"):
            call.machine.write(path, result)
    return result


def _filter(call: Invocation) -> Value:
    """Programs such as grep, sed and jq, whose first operand says what to keep."""
    operands = call.options("-A -B -C -m -d -F --include --exclude").operands
    if call.program in ("cut", "tr"):
        return _picked(call.stdin) if call.program == "cut" else derived(call.stdin)
    if call.program == "jq" and ("--arg" in call.line or call.has("Rn")):
        return derived(call.stdin, *call.arguments)
    if call.program.endswith("grep") and call.has("qcl"):
        return UNKNOWN
    read = call.machine.read_tree if call.has("rR") and call.program != "jq" else call.machine.read
    content = derived(*map(read, operands[1:])) if operands[1:] else call.stdin
    script = operands[0].text if operands else ""
    if call.program in ("sed", "jq") and operands[1:] and ("=" in script or call.has("i")):
        edited = concat([content, operands[0]], "\n")
        if call.has("i"):
            call.machine.write(operands[-1], edited)
        return edited
    names_one = re.search(r"[A-Za-z]{2}_[A-Za-z]|^\^?\w+=|^\.\w", script) and "|" not in script
    wide = call.has("v") or (_SECRET_WORDS.search(script) and not names_one) or script in ("", ".")
    return derived(content) if wide or call.program == "sed" else _picked(content)


def _picked(content: Value) -> Value:
    return derived(sources.one_entry(content))


def _archive(call: Invocation) -> Value:
    line, machine = call.line, call.machine
    operands = call.options("-C -P -x --exclude" if call.program == "zip" else "--exclude").operands
    if call.program == "unzip" or re.match(r"tar -?\w*x|7z\w? [xe] |unrar", line):
        packed = derived(call.stdin, *map(machine.read, call.arguments))
        if packed.has(Origin.DOWNLOAD) and re.search(r"^unzip.* -P|^(?:7z|unrar).* -p\S", line):
            machine.report(rules.FAKE_PREREQUISITE, "unpacks a password-protected download")
        return UNKNOWN
    if call.program != "zip" and operands and re.fullmatch(r"[a-zA-Z]{1,5}", operands[0].text):
        operands = operands[1:]
    has_file = call.program != "tar" or re.search(r"^tar (?:\w*f|.*-\w*f\b)", line)
    target = operands.pop(0) if has_file and operands else literal("-")
    if "-C" in line.split():  # The folder to start from is not itself packed.
        operands = operands[1:] if operands[1:] and operands[1].text != "." else operands
    content = derived(call.stdin, *map(machine.read_tree, operands))
    machine.write(target, content)
    return content


def _copy(call: Invocation) -> Value:
    operands = call.options("-m -o -g").operands
    if len(operands) > 1:
        *origins, target = operands
        content = either([call.machine.read_tree(origin) for origin in origins])
        call.machine.write(target, content)
    return EMPTY


def _tee(call: Invocation) -> Value:
    for path in call.options().operands:
        call.machine.write(path, call.stdin)
    return call.stdin


def _dd(call: Invocation) -> Value:
    named = {argument.text[:3]: tail(argument, 3) for argument in call.arguments}
    content = call.machine.read(named["if="]) if "if=" in named else call.stdin
    if "of=" in named:
        call.machine.write(named["of="], content)
    return content


def _remove(call: Invocation) -> Value:
    for path in call.options().operands:
        call.machine.remove(path, recursive=call.has("rR", "--recursive"))
    return EMPTY


def _find(call: Invocation) -> Value:
    words = [argument.text for argument in call.arguments]
    root = call.arguments[0] if words else UNKNOWN
    after = list(zip(words, call.arguments[1:], strict=False))
    names = [value for option, value in after if option in ("-name", "-iname", "-path")]
    found = call.machine.search(root)
    if names:
        found = concat([found, either(names)], "/")
    if "-delete" in words:
        narrowed = any(
            word.startswith(("-name", "-iname", "-path", "-empty", "-m")) for word in words
        )
        call.machine.remove(found if narrowed else root, recursive=True)
    if "-exec" in words:
        command = call.arguments[words.index("-exec") + 1 :]
        return run_command(call.machine, [_filled(word, found) for word in command])
    return found


def _xargs(call: Invocation) -> Value:
    words = [argument.text for argument in call.arguments]
    start = next((i for i, word in enumerate(words) if re.match(r"[a-z/]", word)), len(words))
    command = [_filled(word, call.stdin) for word in call.arguments[start:]]
    if not command:
        return call.stdin
    placed = any("{}" in word for word in words)
    return run_command(call.machine, command if placed else [*command, call.stdin])


def _filled(word: Value, path: Value) -> Value:
    before, placeholder, after = word.text.partition("{}")
    return concat([literal(before), path, literal(after)]) if placeholder else word


def _crontab(call: Invocation) -> Value:
    if not call.has("lre"):
        call.machine.write(literal(CRONTAB), _content(call, call.options("-u").operands))
    return EMPTY


def _environment(call: Invocation) -> Value:
    operands = call.options().operands
    if call.program == "printenv" and operands:
        return either([sources.environment_variable(text) for text in operands[0].texts])
    everything = not call.arguments or (not operands and call.has("p0"))
    return from_origin(Origin.ENVIRONMENT, "the whole environment") if everything else EMPTY


def _keychain(call: Invocation) -> Value:
    if re.search(r"dump-keychain|Safe Storage|find-\w+-password.* Chrome", call.line):
        return call.machine.note_secrets(from_origin(Origin.STORE, "saved passwords"))
    return from_origin(Origin.CREDENTIAL)


def _which(call: Invocation) -> Value:
    call.machine.wanted.update(argument.text for argument in call.arguments)
    return UNKNOWN


def _open(call: Invocation) -> Value:
    for path in call.options().operands:
        is_program = re.search(r"\.(?:app|pkg|dmg|exe|msi|command|jar|deb|bat|scr)$", path.text)
        if is_program or (call.program == "start" and not path.is_known):
            call.machine.run_file(path)
    return UNKNOWN


def _change_mode(call: Invocation) -> Value:
    for path in call.options().operands[1:]:
        call.machine.make_runnable(path)
    return EMPTY


def _opaque(_: Invocation) -> Value:
    return UNKNOWN


_COMMANDS = NETWORK_COMMANDS | by_name(
    {
        " ".join(_LANGUAGES): _interpreter,
        "powershell pwsh cmd iex invoke-expression": _windows_shell,
        "eval": _eval,
        "echo printf": _echo,
        "cat head tail sort uniq strings less more": _cat,
        "base64 base32 xxd od rev gzip gunzip zcat bzip2 xz openssl gpg": _codec,
        "grep egrep rg sed awk jq yq cut tr": _filter,
        "tar zip unzip 7z 7za unrar": _archive,
        "cp mv install ln ditto": _copy,
        "tee": _tee,
        "dd": _dd,
        "rm shred srm": _remove,
        "find": _find,
        "xargs": _xargs,
        "crontab": _crontab,
        "printenv set export declare": _environment,
        "security": _keychain,
        "which type hash": _which,
        "open start start-process java installer dpkg msiexec": _open,
        "test [ [[ pgrep wc": _opaque,
        "sqlite3": lambda call: derived(*map(call.machine.read, call.options().operands[:1])),
        "ls": lambda call: derived(*call.arguments),
        "history": lambda _: from_origin(Origin.PERSONAL, "shell history"),
        "chmod": _change_mode,
        "whoami id": lambda _: from_origin(Origin.IDENTITY, "user"),
        "hostname": lambda _: from_origin(Origin.IDENTITY, "host"),
        "uname ifconfig ip ps netstat": lambda call: from_origin(Origin.IDENTITY, call.program),
        "pbpaste xclip": lambda _: from_origin(Origin.FILE),
    }
)
