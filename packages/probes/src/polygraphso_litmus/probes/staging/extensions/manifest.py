"""Reading an extension's manifest.json."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.jsontext import JsonObject, parse_json
from polygraphso_litmus.core.presets import Input, InputKind, Preset, placeholder
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.staging.fields import scalar, string_table, strings, table
from polygraphso_litmus.probes.staging.untrusted import text_inside

MANIFEST = "manifest.json"
DIRNAME = "${__dirname}"

SETTING = re.compile(r"\$\{user_config\.([^{}]{1,200})\}")
_CONSTANTS = {
    **dict.fromkeys(("${/}", "${pathSeparator}"), "/"),
    **{placeholder(it.upper()): f"${{HOME}}/{it}" for it in ("Desktop", "Documents", "Downloads")},
}
_DEFAULT_COMMANDS = {"node": "node", "python": "python3", "uv": "python3"}


class Manifest(Struct, frozen=True):
    name: str
    version: str | None
    entry: str  # Relative to the extension's folder.
    argv: list[str]  # With DIRNAME, and with the placeholders of `preset`.
    preset: Preset
    platforms: list[str]  # Empty for all.
    data: JsonObject


def is_manifest(data: Any) -> bool:
    """Browser extensions and web apps have a manifest.json too."""
    return bool({"entry_point", "mcp_config"} & table(data, "server").keys())


def read_manifest(root: Path, platform: str, what: str) -> Manifest:
    """How the extension starts on `platform`, which is named as in `sys.platform`."""
    text = text_inside(root, MANIFEST)
    if text is None:
        raise _unusable(what, f"has no {MANIFEST} at its top")
    try:
        data = table(parse_json(text))
    except ValueError as error:
        raise _unusable(what, f"has a {MANIFEST} that is not valid JSON: {error}") from None
    server = string_table(data, "server")
    common = table(data, "server", "mcp_config")
    override = table(common, "platform_overrides", platform)
    config, entry = common | override, server.get("entry_point", "")
    entry = entry.replace("\\", "/").removeprefix(f"{DIRNAME}/")
    if command := scalar(config.get("command")):
        args = config.get("args")
        words = map(scalar, args if isinstance(args, list) else [])
        argv = [command, *(word for word in words if word is not None)]
    elif entry:
        argv = [*filter(None, [_DEFAULT_COMMANDS.get(server.get("type", ""))]), entry]
    else:
        raise _unusable(what, f"names no command or entry_point in its {MANIFEST}")
    env = {name: scalar(it) for name, it in (table(common, "env") | table(override, "env")).items()}
    argv, preset = _with_inputs(argv, {k: v for k, v in env.items() if v is not None}, inputs(data))
    return Manifest(
        name=string_table(data).get("name", ""),
        version=(scalar(data.get("version")) or "")[:100] or None,
        entry=entry,
        argv=argv,
        preset=preset,
        platforms=strings(table(data, "compatibility").get("platforms")),
        data=data,
    )


def inputs(data: JsonObject) -> dict[str, Input]:
    """The entries of `user_config`, by key."""
    found = {}
    for key, fields in table(data, "user_config").items():
        kind, default = table(fields).get("type"), table(fields).get("default")
        kind = cast(InputKind, kind if kind in get_args(InputKind) else "string")
        value = scalar(default[0] if isinstance(default, list) and default else default)
        found[key] = Input(
            name=key,
            kind=kind,
            value=_constants_in(value) if value else None,
            required=table(fields).get("required") is True,
            secret=kind == "string"
            and (table(fields).get("sensitive") is True or (not value and is_secret_name(key))),
        )
    return found


def variables(data: JsonObject) -> list[Input]:
    """The inputs that fill a variable, each under that variable's name."""
    env = string_table(data, "server", "mcp_config", "env")
    return [one for one in _with_inputs([], env, inputs(data))[1].inputs if one.name in env]


def _with_inputs(
    argv: list[str], env: Mapping[str, str], declared: Mapping[str, Input]
) -> tuple[list[str], Preset]:
    """An input takes the name of the variable that it fills, which is how users know it."""
    variables = {match[1]: name for name, it in env.items() if (match := SETTING.fullmatch(it))}
    used: dict[str, Input] = {}

    def named(match: re.Match[str]) -> str:
        name = variables.get(match[1], match[1])
        used[name] = replace(declared.get(match[1], Input(name)), name=name)
        return placeholder(name)

    def is_set(key: str) -> bool:
        one = declared.get(key)
        return bool(one and (one.required or one.secret or one.value or one.kind == "directory"))

    argv = [SETTING.sub(named, _constants_in(word)) for word in argv]
    env = {
        name: SETTING.sub(named, _constants_in(value))
        for name, value in env.items()
        if all(map(is_set, SETTING.findall(value)))
    }
    return argv, Preset(env=env, inputs=list(used.values()))


def _constants_in(text: str) -> str:
    for name, value in _CONSTANTS.items():
        text = text.replace(name, value)
    return text


def _unusable(what: str, problem: str) -> StagingError:
    return StagingError(f"{what} {problem}.", "Check that it is an extension: `mcpb validate`.")
