"""Taking values apart and putting them together: attributes, entries and elements."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from polygraphso_litmus.probes.flow import sources, values
from polygraphso_litmus.probes.flow.library_call import CONNECTION, FILE, LibraryCall
from polygraphso_litmus.probes.flow.scopes import Scope
from polygraphso_litmus.probes.flow.values import LIST, Source, Taint, Value
from polygraphso_litmus.probes.knowledge.credentials import is_one_secret, is_wallet_key

VISITOR = values.from_source(Source.VISITOR)
_MAX_NAME = 120
_ENVIRONMENT = "<environment>"
_ENVIRONMENT_NAMES = frozenset({"os.environ", "os.environb", "process.env", "Bun.env", "Deno.env"})
_GLOBAL_OBJECT = re.compile(
    r"^(?:globalThis|global|window|builtins|__builtins__)\.|\.(?:promises|default)\b"
)
# What is known about a file or an answer apart from its content.
_METADATA = re.compile(r"length|size|st_\w+|status(?:_?[cC]ode)?|ok|returncode|suffix|stem")
_SERVING = re.compile(r"createServer(?:\(\)\.on)?$|^express\S*\.(?:get|post|put|all|use)$")
_WALLET = re.compile(r"(?i)wallet|account|keypair")
_ITERATING = frozenset(["forEach", "map", "flatMap", "filter", "find", "some", "every", "reduce"])


def library_object(name: str) -> Value:
    name = _GLOBAL_OBJECT.sub("", name)
    if name in _ENVIRONMENT_NAMES:
        return Value(taints=frozenset({sources.WHOLE_ENVIRONMENT}), name=_ENVIRONMENT)
    if name == "document.cookie":
        return values.from_source(Source.PERSONAL, "the browser's cookies")
    if name == "flask.request":
        return VISITOR
    if name in ("sys.stdin", "process.stdin"):
        return Value(taints=frozenset({Taint(Source.FILE)}), name=name)
    return values.unknown(name, name=name if len(name) < _MAX_NAME else "")


def is_environment(value: Value) -> bool:
    return value.name == _ENVIRONMENT


def member(base: Value, key: Value) -> Value:
    name = key.text
    if is_environment(base):
        return sources.environment_entry(key)
    if base.fields and name in base.fields:
        return base.fields[name]
    if base.items and name.isascii() and name.isdigit() and len(name) < 4:
        return base.items[int(name)] if int(name) < len(base.items) else element(base)
    if not key.is_known:
        return (
            sources.one_entry(element(base)).tainted(key.taints) if base.taints else element(base)
        )
    if name == "__dict__" and base.definition:
        return attributes(base)
    if base.name == FILE and name in ("name", "path"):
        return Value(base.texts)
    if is_wallet_key(name) and _WALLET.search(base.name):
        return values.from_source(Source.CREDENTIAL, name)
    if _METADATA.fullmatch(name):
        return values.UNKNOWN
    found = library_object(f"{base.name}.{name}") if base.name else values.unknown(base.text + name)
    if base.name.startswith("<"):
        found = values.unknown(base.text + name, name=found.name)
    inherited = sources.one_entry(values.derived(base), name).taints if base.taints else base.taints
    if base.fields or base.definition:  # Another field's taints are not this one's.
        inherited -= {m for m in inherited if m.source is Source.CREDENTIAL and m.label != name}
    if name in ("stdout", "text", "content", "body", "data"):
        inherited = base.taints
    return found.tainted(inherited)


def attributes(instance: Value) -> Value:
    """All that an instance of the script's own class holds."""
    held = instance.definition.variables.values() if isinstance(instance.definition, Scope) else ()
    return values.derived(instance, *held)


def element(container: Value) -> Value:
    if container.name == FILE:  # Its lines.
        return values.derived(container)
    return values.element(container)


def named(name: str, value: Value) -> Value:
    """A value that is assigned to a name such as `api_key` is one credential, not a whole file."""
    narrows = value.taints and not value.is_container and is_one_secret(name)
    return sources.one_entry(value) if narrows else value


def as_entry(key: Value, value: Value) -> Value:
    """An entry under a computed key. A loop that stores each parsed line holds the whole file."""
    if Taint(Source.CREDENTIAL, sources.PARSED_SETTING) in key.taints:
        return value.tainted({Taint(Source.SETTINGS, "a settings file")})
    return value.tainted(key.taints)


def with_entry(base: Value, key: Value, value: Value) -> Value:
    if (base.name and base.name != LIST) or key.text == "searchParams":  # A URL keeps its text.
        return base.tainted(value.taints)
    if not key.is_known or len(key.texts) > 1:
        return replace(base, fields=base.fields or {}).tainted(as_entry(key, value).taints)
    changed = values.table({**(base.fields or {}), key.text: value})
    return changed.tainted(base.taints)


def with_added(receiver: Value, arguments: list[Value]) -> Value:
    """A container or a builder after a method such as `append` or `update`."""
    is_plain = not receiver.name and receiver.fields is None and not receiver.definition
    if receiver.name == LIST or is_plain:
        items = [*receiver.items, *values.flattened(arguments)]
        return values.sequence(items).tainted(receiver.taints)
    if receiver.fields is not None and arguments[0].fields:
        receiver = values.table(receiver.fields | arguments[0].fields).tainted(receiver.taints)
    is_module = receiver.name and not receiver.name.endswith(")")
    return receiver if is_module else receiver.tainted(values.taints_of(arguments))


class Partial(NamedTuple):
    """A function with some of its arguments, as `functools.partial` and `bind` make it."""

    function: Value
    arguments: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...]


def partial(
    name: str, method: str, receiver: Value, arguments: list[Value], keywords: dict[str, Value]
) -> Partial | None:
    if name == "functools.partial" and arguments:
        function = arguments[0]
    elif method == "bind" and _is_function(receiver):
        function = receiver
    else:
        return None
    inner = function.definition
    if not isinstance(inner, Partial):
        inner = Partial(function, (), ())
    given, named = (*inner.arguments, *arguments[1:]), (*inner.keywords, *keywords.items())
    return Partial(inner.function, given[: values.MAX_MEMBERS], named[: values.MAX_MEMBERS])


def _is_function(value: Value) -> bool:
    """Sockets, statements and instances have a `bind` of their own."""
    if value.definition:
        return not isinstance(value.definition, Scope)
    return value.name[:1].isalpha() and not value.name.endswith(")")


def _is_ready_made(function: Value) -> bool:
    """A library's function or a partial one, whose calls no body in the script shows."""
    if function.definition:
        return isinstance(function.definition, Partial)
    return function.name[:1].isalpha()


def deferred_call(
    method: str, receiver: Value, arguments: list[Value], keywords: dict[str, Value]
) -> tuple[Value, list[Value], dict[str, Value]] | None:
    """A function that a library is told to call, as in `.then(eval)`, with its arguments."""
    if _is_ready_made(target := keywords.get("target", values.UNKNOWN)):  # As for a thread.
        given, named = (keywords.get(key, values.UNKNOWN) for key in ("args", "kwargs"))
        if given.items or named.fields or target.definition:
            return target, list(given.items), named.fields or {}
    if not arguments or not _is_ready_made(arguments[0]):
        return None
    function, *rest = arguments
    if method == "then":
        return function, [receiver], {}
    calls_it = method in ("submit", "to_thread") or receiver.name == "atexit"
    return (function, rest, keywords) if calls_it else None


def given_to_callback(call: LibraryCall, result: Value) -> list[Value]:
    """The arguments that a library would call a function with."""
    if _SERVING.search(call.name):
        return [VISITOR]
    if call.method in _ITERATING:
        return [element(call.receiver)] * (2 if call.method == "reduce" else 1)
    if call.method == "then":
        return [call.receiver]
    if call.method in ("on", "once", "addEventListener"):
        return [values.derived(call.receiver)]
    if spare := call.keywords.get("args"):  # As for a thread.
        return list(spare.items)
    if result.name == CONNECTION or result.taints:
        return [result, result]  # Node.js passes an error first, except to network callbacks.
    return [argument for argument in call.arguments if not argument.definition]
