"""The YAML block that opens a SKILL.md, read as leniently as agents read it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_BLOCK = re.compile(r"\s*+---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n[ \t].*)*)", re.MULTILINE)
_MAX_YAML_CHARACTERS = 200_000
_MAX_YAML_DEPTH = 50


class Scalar(NamedTuple):
    """A text value in YAML or JSON, under the keys that lead to it."""

    keys: tuple[str, ...]
    text: str
    offset: int


class Frontmatter(NamedTuple):
    scalars: list[Scalar]
    end: int  # Where the body starts.

    def field(self, name: str) -> str:
        return next((s.text.strip() for s in self.scalars if s.keys == (name,)), "")


def read_frontmatter(text: str) -> Frontmatter:
    """`text` has plain line ends. A block that is not valid YAML is read line by line."""
    block = _BLOCK.match(text)
    if not block:
        return Frontmatter([], 0)
    scalars = yaml_scalars(block[1])
    if scalars is None:
        scalars = [
            Scalar((field[1],), field[2].strip().strip("\"'"), field.start(2))
            for field in _FIELD.finditer(block[1])
        ]
    start = block.start(1)
    return Frontmatter([s._replace(offset=s.offset + start) for s in scalars], block.end())


def yaml_scalars(text: str) -> list[Scalar] | None:
    """Every value in YAML, or None if it is invalid. Aliases and tags are never expanded."""
    import yaml

    if len(text) > _MAX_YAML_CHARACTERS:
        return None
    try:
        return list(_scalars(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))))
    except (yaml.YAMLError, ValueError):
        return None


def _scalars(events: Iterator[Any]) -> Iterator[Scalar]:
    import yaml

    # One entry for each open collection: a mapping's current key, None if it awaits one, or "-".
    keys: list[str | None] = []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            keys.append(None if isinstance(event, yaml.MappingStartEvent) else "-")
            if len(keys) > _MAX_YAML_DEPTH:
                raise ValueError("nested too deeply")
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            keys.pop()
        elif isinstance(event, yaml.ScalarEvent):
            if keys and keys[-1] is None:
                keys[-1] = event.value
                continue
            path = tuple(key for key in keys if key and key != "-")
            yield Scalar(path, event.value, getattr(event.start_mark, "index", 0))
        if keys and keys[-1] != "-":
            keys[-1] = None
