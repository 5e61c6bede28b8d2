"""What a tool is made of. Its schemas come from the types that it takes and gives."""

import json
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple

import msgspec
from mcp import types
from msgspec import Meta, Struct

from polygraphso_litmus.agent.identity import MAX_REF_LENGTH
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.options import OnProgress
from polygraphso_litmus.core.quoting import visible_json
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.refs import REF_FORMS
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.advisories.types import Judge

ServerRef = Annotated[
    str,
    Meta(
        min_length=1,
        max_length=MAX_REF_LENGTH,
        description=f"{REF_FORMS}.",
        examples=["npm/@modelcontextprotocol/server-memory"],
    ),
]


class Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Result(Record, frozen=True, omit_defaults=False):
    pass


class Answer(NamedTuple):
    value: Record
    text: str | None = None  # Without it, the value as JSON.


class Unjudged(NamedTuple):
    """A finished grade. Its answer is written once the judge, if there is one, has been asked."""

    answer: Callable[[Judge | None], Awaitable[Answer]]


class Call(NamedTuple):
    settings: Settings
    allow_host_exec: bool
    progress: OnProgress


class Tool(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    description: str
    takes: type[Arguments]
    gives: type[Record]
    run: Callable[[Any, Call], Awaitable[Answer | Unjudged]]
    read_only: bool
    idempotent: bool
    runs_target: bool = False
    failure: str | None = None  # Opens the text of an error that is not the caller's fault.

    def definition(self, allow_host_exec: bool) -> types.Tool:
        return types.Tool(
            name=self.name,
            title=self.title,
            description=self.description,
            input_schema=_input_schema(self.takes),
            output_schema=_schema(self.gives),
            annotations=types.ToolAnnotations(
                title=self.title,
                read_only_hint=self.read_only,
                # Outside a sandbox, a target can do whatever the user can.
                destructive_hint=self.runs_target and allow_host_exec,
                idempotent_hint=self.idempotent,
                open_world_hint=True,
            ),
        )


def as_text(data: JsonObject) -> str:
    return visible_json(json.dumps(data, indent=2, ensure_ascii=False))


def _input_schema(kind: type) -> JsonObject:
    """An optional argument is shown as its plain type, which more clients read than a union."""
    schema = _schema(kind)
    for member in schema["properties"].values():
        if choices := member.pop("anyOf", None):
            del member["default"]
            member.update(next(choice for choice in choices if choice != {"type": "null"}))
    return schema


def _schema(kind: type) -> JsonObject:
    """A schema without `$ref`, which some clients do not follow, or the types' own docstrings."""
    (root,), named = msgspec.json.schema_components([kind], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(member) for member in node]
        if not isinstance(node, dict):
            return node
        members = dict(node)
        if target := named.get(members.pop("$ref", "")):
            members |= {k: v for k, v in target.items() if k not in ("title", "description")}
        return {key: inlined(member) for key, member in members.items()}

    schema: JsonObject = inlined(root)
    return schema
