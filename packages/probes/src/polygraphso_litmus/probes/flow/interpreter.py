"""Following the shared tree: every branch once, and each call with its own arguments."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from polygraphso_litmus.probes.flow import members, sources, tree, values
from polygraphso_litmus.probes.flow.effects import Route
from polygraphso_litmus.probes.flow.functions import Closure, Functions, Promise
from polygraphso_litmus.probes.flow.library import call_library
from polygraphso_litmus.probes.flow.library_call import LibraryCall
from polygraphso_litmus.probes.flow.scopes import Scope
from polygraphso_litmus.probes.flow.tracer import Tracer
from polygraphso_litmus.probes.flow.values import HOLE_START, UNKNOWN, Source, Taint, Value

_ADDING = re.compile(
    r"append|extend|add|update|push|insert|set|setdefault|attach|write(?:lines|rows?|str)?|put"
    r"|set_(?:content|payload)|add_(?:attachment|field)"
)
_IMPORTING = frozenset({"require", "import", "__import__", "importlib.import_module"})
_ANSWER_PART = re.compile(
    r"json|text|content|body|data|read\w*|iter_\w+|on|then|pipe|blob|arrayBuffer"
)

FindModule = Callable[[str], Scope | None]  # The skill's own module of a name.


class Interpreter:
    def __init__(
        self, tracer: Tracer, modules: FindModule, hole_taints: frozenset[Taint] = frozenset()
    ) -> None:
        self._tracer = tracer
        self._modules = modules
        self._hole_taints = hole_taints
        self.functions = Functions(self._evaluate, self._bind)
        self.line_offset = 0

    def run(self, program: tree.Node, scope: Scope) -> None:
        self._evaluate(program, scope)

    def _evaluate(self, node: tree.Node, scope: Scope) -> Value:
        self._tracer.step()
        return _EVALUATORS[type(node)](self, node, scope)

    def _all(self, nodes: Sequence[tree.Node], scope: Scope) -> list[Value]:
        return [self._evaluate(node, scope) for node in nodes]

    def _text(self, node: tree.Text, _: Scope) -> Value:
        value = values.literal(node.text)
        return value.tainted(self._hole_taints) if HOLE_START in node.text else value

    def _name(self, node: tree.Name, scope: Scope) -> Value:
        if owner := scope.owner(node.name):
            return owner.variables[node.name]
        return members.library_object(node.name)

    def _import(self, node: tree.Import, _: Scope) -> Value:
        name = node.module.removeprefix("node:").replace("/promises", "")
        if module := self._modules(name):
            return Value(name=name, definition=module)
        self._tracer.run_file(values.literal(f"{name}.py" if name.isidentifier() else name))
        return members.library_object(name)

    def _member(self, node: tree.Member, scope: Scope) -> Value:
        value = self._member_of(self._evaluate(node.base, scope), self._evaluate(node.key, scope))
        if isinstance(value.definition, Closure) and value.definition.function.is_property:
            return self.functions.call(value.definition, [], {}).result
        return value

    def _member_of(self, base: Value, key: Value) -> Value:
        if isinstance(base.definition, Scope) and key.text in base.definition.variables:
            return base.definition.variables[key.text]
        if base.name[:1].isalpha() and (module := self._modules(f"{base.name}.{key.text}")):
            return Value(definition=module)
        if base.taints and _ANSWER_PART.fullmatch(key.text):
            self._tracer.use(base)
        return members.member(base, key)

    def _concat(self, node: tree.Concat, scope: Scope) -> Value:
        parts = self._all(node.parts, scope)
        if any(part.items for part in parts) and not any(
            isinstance(p, tree.Text) for p in node.parts
        ):
            return values.sequence(values.flattened(parts))
        return values.concat(parts, node.separator)

    def _items(self, node: tree.Items, scope: Scope) -> Value:
        return values.sequence(self._all(node.items, scope))

    def _table(self, node: tree.Table, scope: Scope) -> Value:
        fields, rest = {}, []
        for key_node, value_node in node.entries:
            value = self._evaluate(value_node, scope)
            key = self._evaluate(key_node, scope) if key_node else None
            if key and key.is_known and len(key.texts) == 1:
                fields[key.text] = value
                self._tracer.set_field(key.text, value)
            else:
                fields.update({} if key else value.fields or {})
                rest.append(members.as_entry(key, value) if key else value)
        return values.table(fields, rest)

    def _either(self, node: tree.Either, scope: Scope) -> Value:
        return values.either(self._all(node.options, scope))

    def _element(self, node: tree.Element, scope: Scope) -> Value:
        return members.element(self._evaluate(node.container, scope))

    def _block(self, node: tree.Block, scope: Scope) -> Value:
        were_hidden = self._tracer.errors_hidden
        self._tracer.errors_hidden |= node.hides_errors
        if node.optional:
            with scope.branch():
                self._all(node.body, scope)
        else:
            self._all(node.body, scope)
        result = self._evaluate(node.result, scope) if node.result else UNKNOWN
        self._tracer.errors_hidden = were_hidden
        return result

    def _matched(self, node: tree.Matched, scope: Scope) -> Value:
        """Inside the branch, a path that a search gave has one of the names that were tested."""
        tests = [self._all(test, scope) for test in node.tests]
        found = {}
        if secret := sources.secret_names(tests):
            self._tracer.step(len(scope.variables))
            found = {n: v for n, v in scope.variables.items() if v.has(Source.FOUND_PATH)}
            scope.variables |= {n: values.concat([v, secret], "/") for n, v in found.items()}
        self._evaluate(node.body, scope)
        scope.variables |= {n: v for n, v in found.items() if not v.is_container}
        return UNKNOWN

    def _function(self, node: tree.Function, scope: Scope) -> Value:
        return self.functions.define(node, scope)

    def _class(self, node: tree.Class, scope: Scope) -> Value:
        body = Scope(scope.file, scope, is_class=True)
        for base in self._all(node.bases, scope):
            if isinstance(base.definition, Scope):
                self._tracer.step(len(base.definition.variables))
                body.variables |= base.definition.variables
            elif base.name.endswith("HTTPRequestHandler"):
                body.variables |= dict.fromkeys(("path", "rfile", "headers"), members.VISITOR)
        self._evaluate(node.body, body)
        return Value(definition=body)

    def _return(self, node: tree.Return, scope: Scope) -> Value:
        scope.returns.append(self._evaluate(node.value, scope))
        self._tracer.use(scope.returns[-1])
        return UNKNOWN

    def _global(self, node: tree.Global, scope: Scope) -> Value:
        if node.name not in scope.variables:
            scope.outer_names.add(node.name)
        return UNKNOWN

    def _assign(self, node: tree.Assign, scope: Scope) -> Value:
        value = self._evaluate(node.value, scope)
        self._bind(node.target, value, scope)
        return value

    def _bind(self, target: tree.Node, value: Value, scope: Scope) -> None:
        if isinstance(target, tree.Name):
            self._bind_name(target.name, value, scope)
        elif isinstance(target, tree.Member):
            base, key = self._evaluate(target.base, scope), self._evaluate(target.key, scope)
            self._tracer.set_field(key.text, value)
            if base.name in ("module", "exports", "module.exports"):
                self._export(key.text, value, scope)
            elif isinstance(base.definition, Scope):
                self._share(base.definition, key.text, members.named(key.text, value))
            elif not members.is_environment(base):
                self._update(target.base, members.with_entry(base, key, value), scope)
        elif isinstance(target, tree.Items):
            exact = len(value.items) == len(target.items)
            for index, item in enumerate(target.items):
                self._bind(item, value.items[index] if exact else members.element(value), scope)
        elif isinstance(target, tree.Table):
            for name, item in target.entries:
                part = self._member_of(value, self._evaluate(name, scope)) if name else value
                self._bind(item, part, scope)

    def _bind_name(self, name: str, value: Value, scope: Scope) -> None:
        if name == "*" and isinstance(value.definition, Scope):
            self._tracer.step(len(value.definition.variables))
            scope.variables.update(value.definition.variables)
        elif name in scope.outer_names and (owner := scope.owner(name)):
            self._share(owner, name, value)
        else:
            scope.set(name, members.named(name, value))

    def _export(self, name: str, value: Value, scope: Scope) -> None:
        """What a CommonJS module exports is seen as its top-level variables."""
        exported = value.fields if name == "exports" and value.fields else {name: value}
        scope.variables.update(
            {key: item for key, item in exported.items() if not scope.owner(key)}
        )

    def _share(self, scope: Scope, name: str, value: Value) -> None:
        """Assign to a variable that other functions see, in an order that is not known."""
        earlier = scope.variables.get(name)
        self.functions.changes += not value.taints <= (earlier or UNKNOWN).taints
        scope.variables[name] = values.either([value, earlier]) if earlier else value

    def _update(self, place: tree.Node, value: Value, scope: Scope) -> None:
        """Record that an object was changed in place."""
        if isinstance(place, tree.Member):
            self._bind(place, value, scope)
        elif isinstance(place, tree.Call) and isinstance(place.callee, tree.Member):
            if place.arguments and getattr(place.callee.key, "text", "") in ("get", "setdefault"):
                self._bind(tree.Member(place.callee.base, place.arguments[0]), value, scope)
        elif isinstance(place, tree.Name):
            owner = scope.owner(place.name) or scope
            self.functions.changes += (
                owner is not scope and not value.taints <= self._name(place, scope).taints
            )
            owner.variables[place.name] = value

    def _call(self, node: tree.Call, scope: Scope) -> Value:
        receiver, method = UNKNOWN, ""
        if isinstance(node.callee, tree.Member):
            receiver = self._evaluate(node.callee.base, scope)
            key = self._evaluate(node.callee.key, scope)
            callee, method = self._member_of(receiver, key), key.text
        else:
            callee = self._evaluate(node.callee, scope)
        arguments = self._all(node.arguments, scope)
        keywords = {name: self._evaluate(value, scope) for name, value in node.keywords.items()}
        keywords |= keywords.pop("**", UNKNOWN).fields or {}
        if partial := members.partial(callee.name, method, receiver, arguments, keywords):
            return Value(definition=partial)
        deferred = members.deferred_call(method, receiver, arguments, keywords)
        if deferred and not callee.definition:
            (callee, arguments, keywords), receiver = deferred, UNKNOWN
        if isinstance(bound := callee.definition, members.Partial):
            callee, receiver, method = bound.function, UNKNOWN, ""
            arguments, keywords = [*bound.arguments, *arguments], dict(bound.keywords) | keywords
        if callee.definition:
            return self._call_own(callee, node, arguments, keywords, scope)
        if callee.name in _IMPORTING and arguments:
            return self._import_by_call(arguments[0], node, scope)
        if callee.name == "getattr" and len(arguments) > 1:
            return self._member_of(*arguments[:2])
        self._tracer.move_to(scope.file, node.line + self.line_offset)
        for keyword, value in keywords.items():
            self._tracer.set_field(keyword, value)
        name = callee.name if callee.name and not members.is_environment(receiver) else f".{method}"
        call = LibraryCall(self._tracer, name, receiver, arguments, keywords)
        result, changed = call_library(call)
        if isinstance(node.callee, tree.Member):
            if changed is None and _ADDING.fullmatch(method) and arguments:
                changed = members.with_added(receiver, arguments)
            if changed and not members.is_environment(receiver):
                self._update(node.callee.base, changed, scope)
        return self.functions.call_back(call, result)

    def _import_by_call(self, module: Value, node: tree.Call, scope: Scope) -> Value:
        if module.text.startswith("data:"):  # The address is the module's own text.
            self._tracer.move_to(scope.file, node.line + self.line_offset)
            self._tracer.execute(values.derived(module), Route.EVAL)
        return self._import(tree.Import(module.text), scope)

    def _call_own(
        self,
        callee: Value,
        node: tree.Call,
        arguments: list[Value],
        keywords: dict[str, Value],
        scope: Scope,
    ) -> Value:
        definition = callee.definition
        if isinstance(definition, Promise):
            definition.values += arguments
        elif isinstance(definition, values.OneOf):
            each = (Value(definition=routine) for routine in definition.routines)
            return values.either(
                [self._call_own(it, node, arguments, keywords, scope) for it in each]
            )
        elif isinstance(definition, Closure):
            result, after = self.functions.call(definition, arguments, keywords)
            for place, before, now in zip(node.arguments, arguments, after, strict=False):
                if isinstance(place, tree.Name) and not now.taints <= before.taints:
                    self._update(place, before.tainted(now.taints), scope)
            return result
        elif isinstance(definition, Scope):
            methods = definition.variables
            constructor = methods.get("__init__") or methods.get("constructor")
            if constructor and isinstance(constructor.definition, Closure):
                self.functions.call(constructor.definition, arguments, keywords)
            else:  # As in a dataclass.
                return replace(values.table(keywords, arguments), definition=definition)
        return callee


_EVALUATORS: dict[type[tree.Node], Callable[[Interpreter, Any, Scope], Value]] = {
    tree.Text: Interpreter._text,
    tree.Name: Interpreter._name,
    tree.Import: Interpreter._import,
    tree.Member: Interpreter._member,
    tree.Call: Interpreter._call,
    tree.Concat: Interpreter._concat,
    tree.Items: Interpreter._items,
    tree.Table: Interpreter._table,
    tree.Either: Interpreter._either,
    tree.Element: Interpreter._element,
    tree.Assign: Interpreter._assign,
    tree.Block: Interpreter._block,
    tree.Matched: Interpreter._matched,
    tree.Function: Interpreter._function,
    tree.Class: Interpreter._class,
    tree.Return: Interpreter._return,
    tree.Global: Interpreter._global,
}
