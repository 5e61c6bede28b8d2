"""The variables of a script."""

from collections.abc import Iterator
from contextlib import contextmanager

from polygraphso_litmus.probes.flow.values import Value, either


class Scope:
    """A module, a call, or a class. All the instances of a class share its scope."""

    def __init__(self, file: str, parent: "Scope | None" = None, *, is_class: bool = False) -> None:
        self.file = file
        self.parent = parent
        self.is_class = is_class
        self.variables: dict[str, Value] = {}
        self.outer_names: set[str] = set()
        self.returns: list[Value] = []
        self._overwritten: list[dict[str, Value]] = []

    def owner(self, name: str) -> "Scope | None":
        """The nearest scope that has the name. A method does not see its class's."""
        if name in self.variables:
            return self
        scope = self.parent
        while scope and (scope.is_class or name not in scope.variables):
            scope = scope.parent
        return scope

    def set(self, name: str, value: Value) -> None:
        if self._overwritten and name in self.variables:
            self._overwritten[-1].setdefault(name, self.variables[name])
        self.variables[name] = value

    @contextmanager
    def branch(self) -> Iterator[None]:
        """What is assigned inside may or may not have replaced the earlier value."""
        self._overwritten.append({})
        yield
        for name, earlier in self._overwritten.pop().items():
            later, self.variables[name] = self.variables[name], earlier
            self.set(name, either([later, earlier]))
