"""Parsing JSON with comments, TOML, YAML and frontmatter, keeping the line of each key.

A config may hold secrets, so an error names a line and never quotes it.
"""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    import yaml

_MAX_SLOW_CHARS = 2**20  # For TOML and YAML, whose parsers are written in Python.
_MAX_TOML_DOTS = 1000  # In a line: tomllib needs quadratic time for a dotted key.
_MAX_YAML_NODES = 100_000  # Aliases counted each time they are used.
_MAX_JSON5_CHARS = 50_000  # That parser needs about a second for this much.
_DEEPEST_ENTRY = 9

Keys = tuple[str | int, ...]

# An unclosed string or comment matches too, which keeps every scan linear.
_STRING = r'"(?>[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*+|/\*[\s\S]*?(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[}}\]])")
_JSON_TOKEN = re.compile(rf"({_STRING})(\s*+:)?|[{{}}\[\],]")
_FRONTMATTER = re.compile(r"\s*+---[ \t]*\n.*?^---", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^.++(?>\n(?!---)(?:[ \t#-].*+|$))*+", re.MULTILINE)
_SERVERS_FIELD = re.compile(r"""["']?mcp[_-]?servers["']?\s*:""", re.IGNORECASE)
_TOML_KEY = re.compile(r"""[\w-]++|"[^"\n]*+"|'[^'\n]*+'""")


class FormatError(Exception):
    """A text cannot be parsed. The sentence says why, and quotes none of it."""

    def __init__(self, why: str, line: int | None = None) -> None:
        super().__init__(why)
        self.line = line


class Document(Struct, frozen=True):
    data: Any
    lines: dict[Keys, int] = {}
    repeated: list[Keys] = []  # Keys given twice in one map. Only the last one counts.

    def line_of(self, keys: Keys) -> int:
        """The line of the value at `keys`, or else of the nearest thing that holds it."""
        holders = (keys[:length] for length in range(len(keys), 0, -1))
        return next(
            (self.lines[holder] for holder in holders if holder in self.lines),
            self.lines.get((), 1),
        )

    def at(self, keys: Keys) -> Any:
        """The value at `keys`, which must exist."""
        return reduce(getitem, keys, self.data)

    def part(self, keys: Keys) -> "Document":
        """That value, with the lines that it has here."""
        start = len(keys)
        lines = {inner[start:]: n for inner, n in self.lines.items() if inner[:start] == keys}
        return Document(self.at(keys), lines)


def parse_document(text: str, suffix: str) -> Document:
    parse = _PARSERS.get(suffix.lower(), _parse_jsonc)
    if parse is not _parse_jsonc and len(text) > _MAX_SLOW_CHARS:
        raise FormatError(f"It is over {_MAX_SLOW_CHARS >> 20} MiB.")
    try:
        return parse(re.sub(r"\r\n?", "\n", text))
    except RecursionError:
        raise FormatError("It is nested too deeply.") from None


def _parse_jsonc(text: str) -> Document:
    with suppress(json.JSONDecodeError):  # Most have no comments, and some are megabytes long.
        return _parse_json(text)
    plain = _TRAILING_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text))
    if not plain.strip():
        return Document({})
    try:
        return _parse_json(plain)
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        return _parse_json5(text, FormatError(f"It is not valid JSON: {fault}.", error.lineno))


def _parse_json(text: str) -> Document:
    # Numbers stay as they were typed: here they are only ever arguments and settings.
    return Document(json.loads(text, parse_int=str, parse_float=str), *_json_lines(text))


def _parse_json5(text: str, refusal: FormatError) -> Document:
    import json5

    if len(text) > _MAX_JSON5_CHARS:
        raise refusal
    try:
        return Document(json5.loads(text, allow_duplicate_keys=False))
    except ValueError:
        raise refusal from None


def _blanked(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0]


def _json_lines(text: str) -> tuple[dict[Keys, int], list[Keys]]:
    lines: dict[Keys, int] = {}
    repeated: list[Keys] = []
    keys: list[str | int] = []
    line, counted = 1, 0
    for token in _JSON_TOKEN.finditer(text):
        if token[2]:
            keys[-1] = json.loads(token[1])
        elif token[0] in ("}", "]"):
            keys.pop()
        elif token[0] == "," and isinstance(keys[-1], int):
            keys[-1] += 1
        opens_item = (token[1] or token[0] == "{") and keys and isinstance(keys[-1], int)
        if (token[2] or opens_item) and len(keys) <= _DEEPEST_ENTRY:
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            if tuple(keys) in lines and not _is_inside(tuple(keys), repeated):
                repeated.append(tuple(keys))
            lines[tuple(keys)] = line
        if token[0] in ("{", "["):
            keys.append("" if token[0] == "{" else 0)
    return lines, repeated


def _is_inside(keys: Keys, repeated: list[Keys]) -> bool:
    """Whether this is part of the value that was last given again."""
    return bool(repeated) and keys[: len(repeated[-1])] == repeated[-1]


def _parse_toml(text: str) -> Document:
    if any(line.count(".") > _MAX_TOML_DOTS for line in text.split("\n")):
        raise FormatError(f"It has a line with over {_MAX_TOML_DOTS:,} dots.")
    try:
        data = tomllib.loads(text)
    except ValueError as error:
        if where := re.search(r"line (\d+), column \d+", str(error)):
            raise FormatError(f"It is not valid TOML at {where[0]}.", int(where[1])) from None
        raise FormatError("It is not valid TOML at its end.") from None
    return Document(data, _toml_lines(text))


def _toml_lines(text: str) -> dict[Keys, int]:
    lines: dict[Keys, int] = {}
    items: dict[Keys, int] = {}
    table: Keys = ()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("["):
            keys = table = _toml_keys(line.partition("]")[0])
            if line.startswith("[["):
                items[table] = items.get(table, -1) + 1
                keys = table = (*table, items[table])
        elif "=" in line and not line.startswith("#"):
            keys = table + _toml_keys(line.partition("=")[0])
        else:
            continue
        for length in range(1, min(len(keys), _DEEPEST_ENTRY) + 1):
            lines.setdefault(keys[:length], number)
    return lines


def _toml_keys(text: str) -> Keys:
    return tuple(key.strip("\"'") for key in _TOML_KEY.findall(text)[:_DEEPEST_ENTRY])


def _parse_yaml(text: str) -> Document:
    import yaml

    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else None
        where = f" at line {line}, column {mark.column + 1}" if mark else ""
        raise FormatError(f"It is not valid YAML{where}.", line) from None
    reader = _YamlReader()
    return Document(reader.value(root, ()) if root else {}, reader.lines, reader.repeated)


def _parse_frontmatter(text: str) -> Document:
    """Only the fields that hold servers. Clients forgive broken YAML in the others."""
    block = _FRONTMATTER.match(text)
    kept = _FIELD.sub(_blanked_unless_servers, block[0] if block else "")
    return _parse_yaml(kept) if kept.strip() else Document({})


def _blanked_unless_servers(field: re.Match[str]) -> str:
    return field[0] if _SERVERS_FIELD.match(field[0]) else "\n" * field[0].count("\n")


class _YamlReader:
    """Builds plain data under a budget, so that aliases cannot multiply it."""

    def __init__(self) -> None:
        self.lines: dict[Keys, int] = {}
        self.repeated: list[Keys] = []
        self._budget = _MAX_YAML_NODES

    def value(self, node: "yaml.Node", keys: Keys) -> Any:
        self._budget -= 1
        if self._budget < 0:
            raise FormatError(f"It expands to over {_MAX_YAML_NODES:,} values.")
        self.lines.setdefault(keys, node.start_mark.line + 1)
        kind = node.tag.rpartition(":")[2]
        if isinstance(node.value, str):
            if kind == "bool" and node.value.lower() in ("true", "false"):
                return node.value.lower() == "true"
            return None if kind == "null" else node.value
        if node.id == "sequence":  # type: ignore[attr-defined]  # Only subclasses declare it.
            return [self.value(item, (*keys, index)) for index, item in enumerate(node.value)]
        return self._mapping(node, keys)

    def _mapping(self, node: "yaml.Node", keys: Keys) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, member in node.value:
            name = key.value if isinstance(key.value, str) else ""
            if name in members and name != "<<":
                self.repeated.append((*keys, name))
            self.lines[(*keys, name)] = key.start_mark.line + 1
            members[name] = self.value(member, (*keys, name))
        merged = members.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            members = defaults | members if isinstance(defaults, dict) else members
        return members


_PARSERS: dict[str, Callable[[str], Document]] = {
    ".toml": _parse_toml,
    ".yaml": _parse_yaml,
    ".yml": _parse_yaml,
    ".md": _parse_frontmatter,
}
