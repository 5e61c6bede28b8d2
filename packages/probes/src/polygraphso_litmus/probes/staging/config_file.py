"""Reading litmus.toml. It may come from a stranger, so it names no other file and no variable."""

import os
import tomllib
from json import dumps
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.events import ReplyRule
from polygraphso_litmus.core.files import read_text
from polygraphso_litmus.core.fixtures import ExampleCall, Fixtures
from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.core.options import LaunchOptions
from polygraphso_litmus.core.presets import Input, Preset, placeholder
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.stored import require_known_version
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.staging.fields import scalar
from polygraphso_litmus.probes.staging.untrusted import inside

CONFIG_NAME = "litmus.toml"
CONFIG_VERSION = 1
MAX_CONFIG_CHARACTERS = 2**19
MAX_ENTRIES = 200

_ADVICE = "Fix it, or leave it out with --config /dev/null. docs/fixtures.md has the format."
_PROJECT_SIGNS = ("package.json", "pyproject.toml", "manifest.json", ".git")
_Name = Annotated[str, Meta(pattern=r"^[A-Za-z_][\w.-]*$")]
_Scalar = str | int | float | bool
_O = TypeVar("_O", bound=LaunchOptions)


class _Table(Struct, forbid_unknown_fields=True):
    """A misspelt key would otherwise do nothing, in silence."""


class _Launch(_Table):
    args: list[_Scalar] = []
    env: dict[_Name, _Scalar] = {}
    secrets: list[_Name] = []
    entry: str | None = None
    requirements: list[str] = field(default_factory=list, name="with")


class _Call(_Table):
    tool: str
    arguments: dict[str, Any] = {}


class _Reply(_Table):
    host: Annotated[str, Meta(pattern=r"^(?:\*|(?:\*\.)?[\w.-]+)$")]
    method: str | None = None
    path: Annotated[str, Meta(pattern="^(?:/|$)")] = ""
    status: Annotated[int, Meta(ge=200, le=599)] = 200
    body: str | dict[str, Any] | list[Any] | None = None
    content_type: Annotated[str, Meta(pattern=r"^[ -~]+\Z")] = "application/json"


class _Config(_Table):
    version: int = CONFIG_VERSION
    launch: _Launch = field(default_factory=_Launch)
    calls: Annotated[list[_Call], Meta(max_length=MAX_ENTRIES)] = []
    replies: Annotated[list[_Reply], Meta(max_length=MAX_ENTRIES)] = []
    seeds: dict[Literal["postgresql", "mysql", "redis", "mongodb"], str] = {}


def config_beside(target: Path) -> Path | None:
    """In the target's folder or, for an entry file such as dist/index.js, in its project's."""
    real = target.resolve()
    folders = [real] if real.is_dir() else list(real.parents[:3])
    roots = [it for it in folders if any(os.path.exists(it / sign) for sign in _PROJECT_SIGNS)]
    for folder in folders[: folders.index(roots[0]) + 1 if roots else 1]:
        if os.path.lexists(path := folder / CONFIG_NAME):
            if not (inside(folder, CONFIG_NAME) and path.is_file()):
                raise UsageError(f"{path} is not a file of that folder's own.", _ADVICE)
            return path
    return None


def with_config(options: _O, path: str | os.PathLike[str] | None) -> _O:
    """The options with the file's settings under them."""
    if path is None:
        return options
    config = _read(Path(path))
    from_file = LaunchOptions(
        entry=config.launch.entry,
        requirements=config.launch.requirements,
        fixtures=Fixtures(
            preset=_preset(config.launch),
            calls=[ExampleCall(call.tool, call.arguments) for call in config.calls],
            replies=[_rule(reply) for reply in config.replies],
            seeds={str(name): script for name, script in config.seeds.items()},
        ),
    )
    return options.over(from_file)


def _read(path: Path) -> _Config:
    text = read_text(path)
    if len(text) > MAX_CONFIG_CHARACTERS:
        raise UsageError(f"{path} is over {MAX_CONFIG_CHARACTERS >> 10} KiB.", _ADVICE)
    try:
        # Through JSON, which the bundle is: dates become text, and nan is refused.
        data = parse_json(dumps(msgspec.to_builtins(tomllib.loads(text))))
        require_known_version(data, "version", CONFIG_VERSION, path)
        config = msgspec.convert(data, _Config)
        if any("\0" in str(it) for it in (*config.launch.args, *config.launch.env.values())):
            raise ValueError("an argument or variable holds a NUL character")
        return config
    except (ValueError, RecursionError) as error:
        problem = visible(str(error), 300).replace("`$.", "`")
        raise UsageError(f"{path} cannot be used: {problem}.", _ADVICE) from None


def _preset(launch: _Launch) -> Preset:
    """A secret's value is dropped for a canary: it would hide leaks, and enter the bundle."""
    env = {name: scalar(value) or "" for name, value in launch.env.items()}
    named = [name for name, it in launch.env.items() if it and isinstance(it, str)]
    named = [name for name in named if is_secret_name(name) and "${" not in env[name]]
    secrets = list(dict.fromkeys([*launch.secrets, *named]))
    return Preset(
        args=[scalar(argument) or "" for argument in launch.args],
        env=env | {name: placeholder(name) for name in secrets},
        inputs=[Input(name, secret=True) for name in secrets],
    )


def _rule(reply: _Reply) -> ReplyRule:
    return ReplyRule(
        host=reply.host.lower(),
        method=reply.method and reply.method.upper(),
        path=reply.path,
        status=reply.status,
        body=reply.body if isinstance(reply.body, str | None) else dumps(reply.body),
        content_type=reply.content_type,
    )
