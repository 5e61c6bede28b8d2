"""Calls to a script's own functions, each followed with its own arguments."""

from collections import Counter, deque
from collections.abc import Callable, Hashable
from typing import NamedTuple

from polygraphso_litmus.probes.flow import members, sources, tree, values
from polygraphso_litmus.probes.flow.library_call import LibraryCall
from polygraphso_litmus.probes.flow.scopes import Scope
from polygraphso_litmus.probes.flow.values import Source, Value
from polygraphso_litmus.probes.knowledge.credentials import is_one_secret

# A function is followed this many times at most, and four times as often with tainted arguments.
_MAX_CALLS = 6
_MAX_CALL_DEPTH = 12


class Outcome(NamedTuple):
    result: Value
    arguments: list[Value]  # As the call left them.


class Closure(values.Routine):
    def __init__(self, function: tree.Function, scope: Scope) -> None:
        self.function = function
        self.scope = scope
        self.outcomes: dict[Hashable, Outcome] = {}


class Promise:
    """The `resolve` of a JavaScript promise, which collects what it is called with."""

    def __init__(self) -> None:
        self.values: list[Value] = []


class Functions:
    def __init__(
        self,
        evaluate: Callable[[tree.Node, Scope], Value],
        bind: Callable[[tree.Node, Value, Scope], None],
    ) -> None:
        self.changes = 0  # Counts new taints in shared variables, which outdate cached outcomes.
        self._evaluate = evaluate
        self._bind = bind
        self._defined = deque[Closure]()
        self._calls = Counter[tree.Function]()
        self._stack: list[tree.Function] = []

    def define(self, function: tree.Function, scope: Scope) -> Value:
        self._defined.append(Closure(function, scope))
        return Value(definition=self._defined[-1])

    def call_the_uncalled(self, file: str) -> None:
        """Anything that the file defines may be called, by a framework or by the agent."""
        while self._defined:
            closure = self._defined.popleft()
            if closure.scope.file == file and not self._calls[closure.function]:
                self.call(closure, [], {})

    def call_back(self, call: LibraryCall, result: Value) -> Value:
        """Follow the functions that were handed to a library. Gives the library's result."""
        for argument in (*call.arguments, *call.keywords.values()):
            if not isinstance(closure := argument.definition, Closure):
                continue
            if call.name == "Promise":
                promise = Promise()
                self.call(closure, [Value(definition=promise)], {})
                return values.either(promise.values)
            returned = self.call(closure, members.given_to_callback(call, result), {}).result
            if call.method in ("then", "reduce"):
                return returned
            if call.method in ("map", "flatMap"):
                return values.sequence([returned])
        return result

    def call(self, closure: Closure, arguments: list[Value], keywords: dict[str, Value]) -> Outcome:
        function, given = closure.function, [*arguments, *keywords.values()]
        key = (self.changes, *keywords, *((v.texts, v.taints, v.name, v.definition) for v in given))
        if key in closure.outcomes:
            return closure.outcomes[key]
        limit = _MAX_CALLS * (4 if any(value.taints for value in given) else 1)
        spent = self._calls[function] >= limit
        if spent or function in self._stack or len(self._stack) >= _MAX_CALL_DEPTH:
            earlier = [outcome.result for outcome in closure.outcomes.values()][:1]
            return Outcome(values.derived(*earlier, *given).without(Source.CREDENTIAL), [])
        self._calls[function] += 1
        self._stack.append(function)
        closure.outcomes[key] = self._follow(closure, arguments, keywords)
        self._stack.pop()
        return closure.outcomes[key]

    def _follow(
        self, closure: Closure, arguments: list[Value], keywords: dict[str, Value]
    ) -> Outcome:
        scope = Scope(closure.scope.file, closure.scope)
        targets = self._bind_parameters(closure, arguments, keywords, scope)
        self._evaluate(closure.function.body, scope)
        result = values.either(scope.returns)
        if is_one_secret(closure.function.name):
            result = sources.one_entry(result)
        after = [
            scope.variables.get(target.name, given)
            if isinstance(target, tree.Name) and given.is_container
            else given
            for target, given in zip(targets, arguments, strict=False)
        ]
        return Outcome(result, after)

    def _bind_parameters(
        self, closure: Closure, arguments: list[Value], keywords: dict[str, Value], scope: Scope
    ) -> list[tree.Node]:
        parameters = list(closure.function.parameters)
        if closure.scope.is_class:
            first = parameters[0][0] if parameters else None
            is_python = isinstance(first, tree.Name) and first.name in ("self", "cls")
            instance = parameters.pop(0)[0] if is_python else tree.Name("this")
            self._bind(instance, Value(definition=closure.scope), scope)
        spare = dict(keywords)
        for index, (target, default) in enumerate(parameters):
            name = target.name if isinstance(target, tree.Name) else ""
            if index < len(arguments):
                value = arguments[index]
            elif name in spare or (spare and not name):
                value = spare.pop(name) if name else values.table(spare)
            else:
                value = values.unknown(f"{closure.function.name} {name}")
                value = values.either([self._evaluate(default, scope), value]) if default else value
            self._bind(target, value, scope)
        return [target for target, _ in parameters]
