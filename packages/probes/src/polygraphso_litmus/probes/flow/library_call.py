"""A call to code outside the script, as the handlers of library functions see it."""

from collections.abc import Callable
from typing import NamedTuple

from polygraphso_litmus.probes.flow.tracer import Tracer
from polygraphso_litmus.probes.flow.values import UNKNOWN, Value

# The names of open things. The texts of such a value are its path or its address.
FILE = "<file>"
CONNECTION = "<connection>"
PROCESS = "<process>"
BUFFER = "<buffer>"


class LibraryCall(NamedTuple):
    tracer: Tracer
    name: str  # Dotted, with "()" for each call on the way: "requests.Session().post".
    receiver: Value
    arguments: list[Value]
    keywords: dict[str, Value]

    @property
    def method(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_function(self) -> bool:
        """Whether it belongs to a module, and not to an object that it works on."""
        if self.receiver is UNKNOWN:  # It was imported by its own name.
            return not self.name.startswith(".")
        return self.receiver.name[:1].isalpha() and not self.receiver.name.endswith(")")

    @property
    def first(self) -> Value:
        return self.argument(0)

    @property
    def options(self) -> dict[str, Value]:
        """Python's keywords, and the fields of a JavaScript options object."""
        last = next((a.fields for a in reversed(self.arguments) if a.fields is not None), {})
        return last | self.keywords

    def argument(self, index: int, *keywords: str) -> Value:
        if index < len(self.arguments):
            return self.arguments[index]
        return next((self.keywords[name] for name in keywords if name in self.keywords), UNKNOWN)


# Gives the call's result, or None if the call is not what its name suggested.
Handler = Callable[[LibraryCall], Value | None]
