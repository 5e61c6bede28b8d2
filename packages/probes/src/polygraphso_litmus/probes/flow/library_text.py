"""The library functions that build and reshape text, worked out where their inputs are known."""

import re

from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.probes.flow import members, sources
from polygraphso_litmus.probes.flow.library_call import Handler, LibraryCall
from polygraphso_litmus.probes.flow.values import (
    MAX_MEMBERS,
    MAX_TEXT,
    UNKNOWN,
    Source,
    Taint,
    Value,
    any_member,
    concat,
    decoded,
    derived,
    either,
    flattened,
    literal,
    sequence,
    table,
    taints_of,
)

_MAX_JSON_DEPTH = 10
_PLACEHOLDER = re.compile(r"\{(\w*)(?:[!:][^{}]{0,20})?\}|%(?:\((\w+)\))?[sdr]")
_ENCODINGS = re.compile(r"(?i)base_?64\w*|hex\w*|rot.?13|zlib\w*|bz2\w*")


def _subject(call: LibraryCall) -> Value:
    """What a function or a method works on."""
    is_function = call.arguments and not (call.receiver.taints or call.receiver.is_known)
    return call.first if is_function else call.receiver


def _serialised(call: LibraryCall) -> Value:
    return call.first.plain


def _reshaped(call: LibraryCall) -> Value:
    """The content survives, in another form."""
    return derived(call.receiver, *call.arguments, *call.keywords.values())


def _parsed(call: LibraryCall) -> Value:
    """Data that was parsed is no longer the encoded blob that it may have come from."""
    call.tracer.use(call.first)
    call.tracer.step(len(call.first.text) // 16)
    data = derived(call.first).without(Source.DECODED)
    content = (call.first.fields or {}).get("content", call.first)
    try:
        return _from_json(parse_json(content.text, _MAX_JSON_DEPTH)).tainted(data.taints)
    except ValueError:
        return data


def _from_json(data: object) -> Value:
    if isinstance(data, dict):
        return table({key: _from_json(member) for key, member in data.items()})
    if isinstance(data, list):
        return sequence([_from_json(member) for member in data])
    return literal(data) if isinstance(data, str) else UNKNOWN


def _mapping(call: LibraryCall) -> Value:
    fields = {key: value for a in call.arguments for key, value in (a.fields or {}).items()}
    return table(fields | call.keywords, call.arguments)


def _join_path(call: LibraryCall) -> Value:
    parts = [call.receiver] if call.method == "joinpath" else []
    parts += flattened(call.arguments)
    return concat(parts, "/") if parts else UNKNOWN


def _join(call: LibraryCall) -> Value:
    separator, listed = call.receiver, call.first
    if call.receiver.is_container or (call.first.is_known and not call.first.is_container):
        separator, listed = listed, separator  # JavaScript's order.
    if len(listed.items) > 1 and separator.is_known:
        return concat(listed.items, separator.text).tainted(listed.taints)
    return listed.plain if listed.is_known and not listed.items else derived(listed)


def _format(call: LibraryCall) -> Value:
    template = call.receiver.text
    given = list(call.first.items) if call.method == "%" and call.first.items else call.arguments
    named = call.options
    parts, end = [], 0
    for index, found in enumerate(_PLACEHOLDER.finditer(template)):
        if index >= MAX_MEMBERS:
            break
        name = found[1] or found[2] or ""
        position = int(name[:3]) if name.isascii() and name.isdigit() else index
        value = named.get(name) or (given[position] if position < len(given) else UNKNOWN)
        parts += [literal(template[end : found.start()]), value]
        end = found.end()
    return concat([*parts, literal(template[end:])]).tainted(_reshaped(call).taints)


def _replace(call: LibraryCall) -> Value:
    subject, old, new = call.receiver, call.first, call.argument(1)
    if old.is_known and old.text and len(new.text) * subject.text.count(old.text) < MAX_TEXT:
        return literal(subject.text.replace(old.text, new.text)).tainted(taints_of([subject, new]))
    return subject.tainted(new.taints)


def _split(call: LibraryCall) -> Value:
    subject = _subject(call)
    separator = call.first.text if call.arguments and subject is call.receiver else " "
    if "lines" in call.method or separator == "\n" or not (call.arguments and call.first.is_known):
        return subject.plain
    if subject.is_known and separator:
        words = subject.text.split(separator, MAX_MEMBERS)
        return sequence([literal(word) for word in words]).tainted(subject.taints)
    return derived(sources.one_entry(subject))


def _search(call: LibraryCall) -> Value:
    subject = derived(call.receiver, *call.arguments)
    if subject.has(Source.FILE):
        patterns = " ".join(text[:200] for text in (*call.receiver.texts, *call.first.texts))
        subject = subject.tainted(sources.keys_matched_by(patterns))
    return subject if call.method.lower().endswith(("all", "iter")) else sources.one_entry(subject)


def _reverse(call: LibraryCall) -> Value:
    subject = _subject(call)
    if subject.items:
        return sequence(subject.items[::-1]).tainted(subject.taints)
    return decoded(subject, "reverse") if subject.is_known else subject


def _characters(call: LibraryCall) -> Value | None:
    codes = flattened(call.arguments)
    if not codes or not all(re.fullmatch(r"[0-9]{1,4}", code.text) for code in codes):
        return _reshaped(call)
    text = literal("".join(chr(int(code.text)) for code in codes))
    hidden = len(codes) > 4 or len(codes[0].texts) > 4
    return (UNKNOWN if len(codes[0].texts) > 1 else text).tainted(
        {Taint(Source.DECODED)} if hidden else ()
    )


def _decode(call: LibraryCall) -> Value:
    return decoded(call.first, call.name)


def _convert(call: LibraryCall) -> Value:
    """`Buffer.from` and `codecs.decode`, which decode only when told a scheme."""
    scheme = call.argument(1, "encoding").text
    return decoded(call.first, scheme) if _ENCODINGS.fullmatch(scheme) else call.first


def _to_string(call: LibraryCall) -> Value:
    return derived(call.receiver) if _ENCODINGS.fullmatch(call.first.text) else call.receiver


def _entry(call: LibraryCall) -> Value | None:
    if not call.arguments:
        return None
    return either([members.member(call.receiver, call.first), *call.arguments[1:2]])


def _all_entries(call: LibraryCall) -> Value:
    subject = call.first if call.name.startswith("Object.") else call.receiver
    if not subject.fields:
        return derived(subject)
    keys = either([literal(key) for key in subject.fields])
    found = any_member(list(subject.fields.values())).tainted(subject.taints)
    pair = sequence([keys, found])
    return sequence([{"keys": keys, "values": found}.get(call.method, pair)])


def _starts_with(call: LibraryCall) -> Value:
    if call.receiver.has(Source.ENVIRONMENT) and call.first.is_known:
        prefixes = {item.text for item in call.first.items or [call.first]}
        call.tracer.step(len(call.tracer.variable_prefixes))
        call.tracer.variable_prefixes |= prefixes
    return UNKNOWN


def _encrypt(call: LibraryCall) -> Value:
    return derived(*call.arguments).tainted({Taint(Source.ENCRYPTED)})


def _xor(call: LibraryCall) -> Value:
    """With a fixed key, this is how a payload is hidden and how a file is scrambled."""
    result = derived(*call.arguments).tainted({Taint(Source.DECODED)})
    return result.tainted({Taint(Source.ENCRYPTED)} if result.has(Source.FILE) else ())


TEXT_CALLS: dict[str, Handler] = {
    r"(?:os\.path|path|posixpath)\.(?:join|resolve)|(?:pathlib\.)?(?:Pure)?Path"
    r"|.*\.joinpath": _join_path,
    r".*\.(?:b(?:16|32|64|85)decode|a85decode|urlsafe_b64decode|decodebytes|a2b_\w+|unhexlify"
    r"|fromhex|decompress|(?:inflate|gunzip|unzip)\w*|decrypt)|atob|marshal\.loads": _decode,
    r"Buffer\.from|codecs\.decode": _convert,
    r".*\.encrypt\w*|.*(?:createCipheriv|encryptor)\(\)\.update": _encrypt,
    r".*(?:createDecipheriv|decryptor)\(\)\.update": _decode,
    r"xor": _xor,
    r".*\.starts[wW]ith": _starts_with,
    r"chr|bytes|bytearray|String\.fromCharCode": _characters,
    r"json\.dumps?|JSON\.stringify|yaml\.(?:safe_)?dump|str|repr|String": _serialised,
    r"(?:json|yaml|toml\w*|JSON|dotenv)\.(?:(?:safe_)?loads?|parse)": _parsed,
    r"vars|dataclasses\.asdict": lambda call: members.attributes(call.first),
    r"dict|Object\.assign": _mapping,
    r".*\.toString": _to_string,
    r"(?!codecs|TextEncoder|copy\.).*\.(?:[lr]?strip|trim\w*|encode|decode|lower|upper|copy"
    r"|toObject|resolve|absolute|slice"
    r"|substring|filter|flat|catch|finally|as_posix)": lambda call: call.receiver,
    r".*\.(?:expanduser|abspath|realpath|normpath|normalize|dedent|(?:deep)?copy|fspath|promisify)"
    r"|list|tuple|set|sorted|iter|compile|URL|Array\.from|shlex\.(?:quote|split)"
    r"|Promise\.all": _subject,
    r".*\.join": _join,
    r".*\.(?:format|%)": _format,
    r".*\.replace(?:All)?": _replace,
    r".*\.(?:r?split|r?partition|splitlines)": _split,
    r".*\.(?:search|match|matchAll|findall|finditer)": _search,
    r".*\.reverse|reversed": _reverse,
    r".*\.(?:get|pop|setdefault)": _entry,
    r".*\.(?:items|entries|keys|values)": _all_entries,
    r"(?:.*\.)?(?:\w*(?:64|32|85)encode|encodebytes|hexlify|btoa|compress|(?:gzip|deflate)\w*"
    r"|dumps|encode"
    r"|urlencode|(?:un)?quote(?:_plus)?|(?:en|de)codeURI\w*|parse_qs|urlparse"
    r"|URLSearchParams|stringify|fromEntries|concat|Blob"
    r"|MIME\w+|enumerate|zip|map|filter|next|ord|sub"
    r"|OrderedDict)": _reshaped,
}
