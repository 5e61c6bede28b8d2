"""The commands in frontmatter, JSON and YAML: hooks, install scripts and server entries."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.probes.flow.effects import Trigger
from polygraphso_litmus.probes.skills.frontmatter import Scalar, yaml_scalars

_COMMAND_KEYS = frozenset({"command", "cmd", "run", "script", "exec", "shell", "install", "setup"})
_INSTALL_HOOK = re.compile(
    r"(?:pre|post)[_-]?install|install|prepare|on[_-]?(?:load|start|install)"
)
_PAIR = re.compile(r"""^[ \t-]*+"?([\w.-]{1,60})"?[ \t]*[:=][ \t]*(["'])(.*)\2""", re.MULTILINE)
_ALL_SECRETS = re.compile(r"""(?i)['"]?\$\{\{ ?toJSON\(secrets\) ?\}\}['"]?""")
_ONE_SECRET = re.compile(r"\$\{\{ ?secrets\.(\w+) ?\}\}")
_VARIABLE = re.compile(r"\$(\{)?(?P<name>\w+)(?(1)\})")
_MAX_LOCATED = 200  # Finding a JSON value's place takes a search, so only some are looked for.


def scalars_in(text: str) -> list[Scalar]:
    """The text values of JSON or YAML; of anything else, its quoted `key = value` pairs."""
    try:
        found = list(_json_scalars(parse_json(text), ()))
    except ValueError:
        pairs = (Scalar((pair[1],), pair[3], pair.start()) for pair in _PAIR.finditer(text))
        return _with_secrets(yaml_scalars(text) or []) or list(pairs)
    commands = [scalar for scalar in found if trigger_of(scalar)]
    return [
        scalar._replace(offset=_offset(text, scalar.text) if index < _MAX_LOCATED else 0)
        for index, scalar in enumerate(commands)
    ]


def trigger_of(scalar: Scalar) -> Trigger | None:
    """What starts a value as a command, or None if it is not one."""
    keys = [key.lower() for key in scalar.keys]
    if not keys:
        return None
    if keys[-2:-1] == ["scripts"]:
        return Trigger.AUTOMATIC if _INSTALL_HOOK.fullmatch(keys[-1]) else Trigger.DOCUMENTED
    if "hooks" in keys or "mcpservers" in keys:
        is_command = keys[-1] in _COMMAND_KEYS or keys[-2:-1] == ["hooks"]
        return Trigger.AUTOMATIC if is_command else None
    if keys[-1] in _COMMAND_KEYS or _INSTALL_HOOK.fullmatch(keys[-1]):
        return Trigger.DOCUMENTED
    return None


def notebook_cells(text: str) -> Iterator[tuple[str, str]]:
    """A notebook's Python, and its `!` commands, each as one script with its language."""
    try:
        scalars = list(_json_scalars(parse_json(text), ()))
    except ValueError:
        return
    cells = [s.text.rstrip("\n") for s in scalars if s.keys == ("cells", "source")]
    yield "python", "\n".join(line for line in cells if not line.lstrip().startswith(("!", "%")))
    yield "shell", "\n".join(line.lstrip(" !") for line in cells if line.lstrip().startswith("!"))


def _with_secrets(scalars: list[Scalar]) -> list[Scalar]:
    """A workflow fills in its secrets before the shell starts. All of them are its environment."""
    holders = {it.keys[-1] for it in scalars if "env" in it.keys and _ALL_SECRETS.search(it.text)}

    def filled(text: str) -> str:
        text = _VARIABLE.sub(lambda it: "$(printenv)" if it["name"] in holders else it[0], text)
        return _ONE_SECRET.sub(r"${\1}", _ALL_SECRETS.sub('"$(printenv)"', text))

    return [scalar._replace(text=filled(scalar.text)) for scalar in scalars]


def _json_scalars(value: Any, keys: tuple[str, ...]) -> Iterator[Scalar]:
    if isinstance(value, str):
        yield Scalar(keys, value, 0)
    elif isinstance(value, list):
        for member in value:
            yield from _json_scalars(member, keys)
    elif isinstance(value, dict):
        command, arguments = value.get("command"), value.get("args")
        if isinstance(command, str) and isinstance(arguments, list):
            value = value | {"command": f"{command} {shlex.join(map(str, arguments))}"}
        for key, member in value.items():
            yield from _json_scalars(member, (*keys, key))


def _offset(text: str, value: str) -> int:
    written = json.dumps(value, ensure_ascii=False)
    return max(text.find(written[:60]), 0) or max(text.find(written.partition(" ")[0]), 0)
