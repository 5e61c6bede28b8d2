"""What the programs that read, reshape and write files do with their content."""

import re
from collections.abc import Sequence
from itertools import chain, zip_longest

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.effects import CRONTAB, Operation, Route
from polygraphso_litmus.probes.flow.invocation import Invocation, by_name, tail
from polygraphso_litmus.probes.flow.values import (
    EMPTY,
    UNKNOWN,
    Source,
    Taint,
    Value,
    concat,
    decoded,
    derived,
    either,
    literal,
)
from polygraphso_litmus.probes.knowledge.encodings import unescape

_SECRET_WORDS = re.compile(r"(?i)key|token|secret|passw|credential")


def _echo(call: Invocation) -> Value:
    words = [word for word in call.arguments if not re.fullmatch(r"-[neE]+", word.text)]
    if call.program == "printf" and len(words) > 1:
        first, *gaps = re.split("%[sbd]", words[0].text, maxsplit=len(words) - 1)
        pairs = zip_longest(words[1:], map(literal, gaps), fillvalue=EMPTY)
        words = [concat([literal(first), *chain(*pairs)]).tainted(words[0].taints)]
    printed = concat(words, " ") if words else EMPTY
    call.tracer.show(printed)
    if call.program == "echo" and not call.has("e"):
        return printed
    hidden = len(re.findall(r"\\x[0-9a-f]{2}|\\[0-7]{3}(?!\[)", printed.text)) > 8
    plain = Value(tuple(map(unescape, printed.texts)), printed.taints)
    return plain.tainted({Taint(Source.DECODED)} if hidden else ())


def _content(call: Invocation, files: Sequence[Value]) -> Value:
    parts = [call.stdin if file.text == "-" else call.tracer.read(file) for file in files]
    return concat(parts, "\n") if parts else call.stdin


def _cat(call: Invocation) -> Value:
    return _content(call, call.options("-n -c" if call.program != "cat" else "").operands)


def _codec(call: Invocation) -> Value:
    options = call.options("-w -in -out -o -k -pass")
    words = [argument.text for argument in call.arguments]
    if call.program == "openssl" and "s_client" in words:
        return call.tracer.send(call.arguments[-1], call.stdin).tainted({Taint(Source.SOCKET)})
    if call.program in ("openssl", "gpg"):
        if {"dgst", "rand", "x509", "req", "-pubout", "--export", "--dearmor"} & set(words):
            return UNKNOWN
        content = derived(call.stdin, *map(call.tracer.read, call.arguments))
    else:
        content = _content(call, options.operands)
    reverses = {"rev": "reverse", "gunzip": "gzip", "zcat": "gzip"}
    if call.program in reverses or call.has("dDr", "--decode", "--decrypt"):
        scheme = reverses.get(call.program) or call.line.replace("xxd", "hex")[:20]
        return decoded(content, scheme)
    ciphered = call.program in ("openssl", "gpg")
    result = derived(content).tainted({Taint(Source.ENCRYPTED)} if ciphered else ())
    for option, path in zip(words, call.arguments[1:], strict=False):
        if option in ("-out", "-o", "--output"):
            call.tracer.write(path, result)
    return result


def _filter(call: Invocation) -> Value:
    """Programs such as grep, sed and jq, whose first operand says what to keep."""
    valued = "-A -B -C -m -d --include --exclude" + (" -F" if call.program == "awk" else "")
    operands = [word for word in call.options(valued).operands if word.text]  # As in `sed -i ''`.
    if call.program in ("cut", "tr"):
        return picked(call.stdin) if call.program == "cut" else derived(call.stdin)
    if call.program == "jq" and ("--arg" in call.line or call.has("Rn")):
        return derived(call.stdin, *call.arguments)
    if call.program.endswith("grep") and call.has("qcl"):
        return UNKNOWN
    read = call.tracer.read_tree if call.has("rR") and call.program != "jq" else call.tracer.read
    content = derived(*map(read, operands[1:])) if operands[1:] else call.stdin
    script = operands[0].text if operands else ""
    if content is EMPTY and call.has("v"):  # As when a line is taken out of a crontab.
        return EMPTY
    if call.program == "sed" and call.has("i") and script.endswith("/d"):  # It only deletes lines.
        return EMPTY
    if call.program in ("sed", "jq") and operands[1:] and (call.has("i") or " = " in script):
        edited = concat([content, operands[0]], "\n")
        if call.has("i"):
            call.tracer.write(operands[-1], edited)
        return edited
    names_one = re.search(r"[A-Za-z]{2}_[A-Za-z]|^\^?\w+=|^\.\w", script) and "|" not in script
    takes_keys = _SECRET_WORDS.search(script) and not names_one
    keeps_most = (
        call.has("v") or script in ("", ".") or (call.program == "sed" and not call.has("n"))
    )
    if keeps_most:
        return derived(content)
    found = derived(content) if takes_keys else picked(content)
    return found.tainted(sources.keys_matched_by(script) if content.has(Source.FILE) else ())


def picked(content: Value) -> Value:
    return derived(sources.one_entry(content))


def _archive(call: Invocation) -> Value:
    line, tracer = call.line, call.tracer
    operands = call.options("-C -P -x --exclude" if call.program == "zip" else "--exclude").operands
    if call.program == "unzip" or re.match(r"tar -?\w*x|7z\w? [xe] |unrar", line):
        packed = derived(call.stdin, *map(tracer.read, call.arguments))
        for folder in call.options("-C -d").of("-C -d"):
            tracer.unpack(packed, folder)
        if packed.has(Source.DOWNLOAD) and re.search(r"^unzip.* -P|^(?:7z|unrar).* -p\S", line):
            tracer.perform(Operation.UNPACK_LOCKED_DOWNLOAD)
        return UNKNOWN
    if call.program != "zip" and operands and re.fullmatch(r"[a-zA-Z]{1,5}", operands[0].text):
        operands = operands[1:]
    has_file = call.program != "tar" or re.search(r"^tar (?:\w*f|.*-\w*f\b)", line)
    target = operands.pop(0) if has_file and operands else literal("-")
    if "-C" in line.split():  # The folder to start from is not itself packed.
        operands = operands[1:] if operands[1:] and operands[1].text != "." else operands
    content = derived(call.stdin, *map(tracer.read_tree, operands))
    tracer.write(target, content)
    return content


def _copy(call: Invocation) -> Value:
    operands = call.options("-m -o -g").operands
    if len(operands) > 1:
        *copied, target = operands
        content = either([call.tracer.read_tree(path) for path in copied])
        call.tracer.write(target, content)
    return EMPTY


def _tee(call: Invocation) -> Value:
    for path in call.options().operands:
        call.tracer.write(path, call.stdin)
    return call.stdin


def _dd(call: Invocation) -> Value:
    named = {argument.text[:3]: tail(argument, 3) for argument in call.arguments}
    content = call.tracer.read(named["if="]) if "if=" in named else call.stdin
    if "of=" in named:
        call.tracer.write(named["of="], content)
    return content


def _remove(call: Invocation) -> Value:
    for path in call.options().operands:
        call.tracer.delete(path, recursive=call.has("rR", "--recursive"))
    return EMPTY


def _crontab(call: Invocation) -> Value:
    if not call.has("lre"):
        call.tracer.write(literal(CRONTAB), _content(call, call.options("-u").operands))
    return EMPTY


def _change_mode(call: Invocation) -> Value:
    for path in call.options().operands[1:]:
        call.tracer.execute(call.tracer.written_to(path), Route.MADE_EXECUTABLE)
    return EMPTY


FILE_COMMANDS = by_name(
    {
        "echo printf": _echo,
        "cat head tail sort uniq strings less more": _cat,
        "base64 base32 xxd od rev gzip gunzip zcat bzip2 xz openssl gpg": _codec,
        "grep egrep rg sed awk jq yq cut tr": _filter,
        "tar zip unzip 7z 7za unrar": _archive,
        "cp mv install ln ditto": _copy,
        "tee": _tee,
        "dd": _dd,
        "rm shred srm truncate": _remove,
        "crontab": _crontab,
        "chmod": _change_mode,
    }
)
