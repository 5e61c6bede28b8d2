"""A string for a JSON Schema `pattern`. The pattern is the target's, so all work is bounded."""

import re
import warnings
from functools import lru_cache
from importlib import import_module
from typing import Any

MAX_PATTERN_LENGTH = 2000
MAX_EXAMPLE_LENGTH = 2000
_PREFERRED = "aA1bB2_-. zZ09/:@+é"
_CATEGORIES = {
    "CATEGORY_DIGIT": r"\d",
    "CATEGORY_NOT_DIGIT": r"\D",
    "CATEGORY_SPACE": r"\s",
    "CATEGORY_NOT_SPACE": r"\S",
    "CATEGORY_WORD": r"\w",
    "CATEGORY_NOT_WORD": r"\W",
}
_PROPERTIES = {"Lu": "A-Z", "N": "0-9", "Nd": "0-9"}


def matches(pattern: str, text: str) -> bool:
    """False also when re2, which cannot be made to backtrack, does not take the pattern."""
    compiled = _compiled(pattern)
    return bool(compiled and compiled.search(text.encode(errors="replace")))


@lru_cache(maxsize=1024)
def example_of(pattern: str, min_length: int = 0) -> str | None:
    """A short match, stretched to `min_length` if it can be. Lookarounds are skipped."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = import_module("re._parser").parse(_in_python_syntax(pattern))
        shortest = _Writer(0).write(tree)
        return _Writer(min_length - len(shortest)).write(tree)
    except (re.error, RecursionError, OverflowError, ValueError):
        return None


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern[:MAX_PATTERN_LENGTH].encode(errors="replace"), options)
    except re2.error:
        return None


def _in_python_syntax(pattern: str) -> str:
    def plain_class(found: re.Match[str]) -> str:
        letters = _PROPERTIES.get(found[1], "a-zA-Z")
        before = pattern[: found.start()]
        return letters if before.rfind("[") > before.rfind("]") else f"[{letters}]"

    named = re.sub(r"\\p\{(\w+)\}", plain_class, pattern)
    return re.sub(r"\(\?<(?=[A-Za-z_])", "(?P<", named)


class _Writer:
    def __init__(self, spare: int) -> None:
        self._spare = max(spare, 0)  # Characters still to be added by repeats that allow more.
        self._groups: dict[int, str] = {}

    def write(self, nodes: Any) -> str:
        text = ""
        for operation, argument in nodes:
            text += self._node(str(operation), argument)
            if len(text) > MAX_EXAMPLE_LENGTH:
                raise ValueError("the shortest match is too long")
        return text

    def _node(self, operation: str, argument: Any) -> str:
        match operation:
            case "LITERAL":
                return chr(argument)
            case "NOT_LITERAL" | "ANY":
                return "b" if argument == ord("a") else "a"
            case "IN":
                return _member_of(argument)
            case "BRANCH":
                return self.write(argument[1][0])
            case "SUBPATTERN":
                self._groups[argument[0]] = self.write(argument[3])
                return self._groups[argument[0]]
            case "GROUPREF":
                return self._groups.get(argument, "")
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                return self._repeat(*argument)
            case _:
                return ""

    def _repeat(self, least: int, most: int, nodes: Any) -> str:
        if least == 0 and self._spare == 0:
            return ""
        once = self.write(nodes)
        extra = min(most - least, -(-self._spare // max(len(once), 1)))
        self._spare = max(self._spare - extra * len(once), 0)
        return once * min(least + extra, MAX_EXAMPLE_LENGTH + 1)


def _member_of(items: Any) -> str:
    members = [(str(operation), argument) for operation, argument in items]
    negated = members[0][0] == "NEGATE"
    own = [
        chr(arg if op == "LITERAL" else arg[0]) for op, arg in members if op in ("LITERAL", "RANGE")
    ]
    for char in (*_PREFERRED, *own):
        if any(_holds(operation, argument, char) for operation, argument in members) != negated:
            return char
    raise ValueError("no character fits")


def _holds(operation: str, argument: Any, char: str) -> bool:
    if operation == "RANGE":
        return bool(argument[0] <= ord(char) <= argument[1])
    if operation == "CATEGORY":
        return bool(re.match(_CATEGORIES[str(argument)], char))
    return operation == "LITERAL" and argument == ord(char)
