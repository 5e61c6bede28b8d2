"""The small language that Python and JavaScript are both reduced to.

It keeps what moves data and drops the rest: a loop or a condition is only a block that may run.
"""

from collections.abc import Sequence

from msgspec import Struct


class Node(Struct, frozen=True, eq=False):
    pass


class Text(Node, frozen=True):
    text: str


class Name(Node, frozen=True):
    name: str


class Import(Node, frozen=True):
    module: str


class Member(Node, frozen=True):
    """An attribute or an index."""

    base: Node
    key: Node


class Call(Node, frozen=True):
    callee: Node
    arguments: Sequence[Node]
    keywords: dict[str, Node]
    line: int


class Concat(Node, frozen=True):
    parts: Sequence[Node]
    separator: str = ""


class Items(Node, frozen=True):
    items: Sequence[Node]


class Table(Node, frozen=True):
    """A mapping. An entry without a key is another mapping, spread into this one."""

    entries: Sequence[tuple[Node | None, Node]]


class Either(Node, frozen=True):
    options: Sequence[Node]


class Element(Node, frozen=True):
    """Any one member, as a loop sees it."""

    container: Node


class Assign(Node, frozen=True):
    target: Node  # A Name or a Member, or Items or a Table of targets.
    value: Node


class Block(Node, frozen=True):
    """Evaluated in order. Its value is that of `result`, or else unknown."""

    body: Sequence[Node]
    result: Node | None = None
    optional: bool = False
    hides_errors: bool = False


class Matched(Node, frozen=True):
    """A branch that is taken when a subject is among some names, as when files are picked."""

    tests: Sequence[tuple[Node, Node]]  # Each subject, with its names.
    body: Node


class Function(Node, frozen=True):
    parameters: Sequence[tuple[Node, Node | None]]  # Each target, with its default.
    body: Node
    name: str = ""
    is_property: bool = False


class Class(Node, frozen=True):
    body: Node
    bases: Sequence[Node] = ()


class Return(Node, frozen=True):
    value: Node


class Global(Node, frozen=True):
    """Later assignments to this name go to the scope that already has it."""

    name: str


NOTHING = Block(())


def method_call(receiver: Node, name: str, arguments: Sequence[Node], line: int) -> Call:
    return Call(Member(receiver, Text(name)), arguments, {}, line)
