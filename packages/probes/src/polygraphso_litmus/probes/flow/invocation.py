"""A command with its arguments, as the handlers of programs see it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from polygraphso_litmus.probes.flow.tracer import Tracer
from polygraphso_litmus.probes.flow.values import Value


class Options(NamedTuple):
    values: list[tuple[str, Value]]
    operands: list[Value]

    def of(self, names: str) -> list[Value]:
        return [value for name, value in self.values if name in names.split()]


class Invocation(NamedTuple):
    tracer: Tracer
    program: str
    arguments: Sequence[Value]
    stdin: Value

    @property
    def line(self) -> str:
        return " ".join([self.program, *(argument.text[:300] for argument in self.arguments)])

    def has(self, letters: str, *long: str) -> bool:
        """Whether one of these switches is given, alone or in a cluster such as -rf."""
        for argument in self.arguments:
            text = argument.text
            if text in long or (
                text[:1] == "-" and text[1:].isalpha() and set(letters) & set(text)
            ):
                return True
        return False

    def options(self, valued: str = "") -> Options:
        """Sort the arguments. `valued` lists the options that take a value."""
        names = valued.split()
        options = Options([], [])
        waiting = ""
        for argument in self.arguments:
            text = argument.text
            if waiting:
                options.values.append((waiting, argument))
                waiting = ""
            elif text.startswith("--"):
                name, equals, _ = text.partition("=")
                if equals:
                    options.values.append((name, tail(argument, len(name) + 1)))
                elif name in names:
                    waiting = name
            elif text.startswith("-") and len(text) > 1:
                at = next((i for i, c in enumerate(text[:9]) if f"-{c}" in names), 0)
                if at == len(text) - 1:
                    waiting = f"-{text[at]}"
                elif at:
                    options.values.append((f"-{text[at]}", tail(argument, at + 1)))
            else:
                options.operands.append(argument)
        return options


Handler = Callable[[Invocation], Value]


def tail(value: Value, start: int) -> Value:
    return Value(tuple(text[start:] for text in value.texts), value.taints)


def by_name(handlers: dict[str, Handler]) -> dict[str, Handler]:
    return {name: handler for names, handler in handlers.items() for name in names.split()}
