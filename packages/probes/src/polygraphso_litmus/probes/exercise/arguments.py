"""Deterministic, schema-valid arguments for a tool."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.exercise import schemas
from polygraphso_litmus.probes.exercise.harvest import Harvest
from polygraphso_litmus.probes.exercise.parameter_kinds import kind_of
from polygraphso_litmus.probes.exercise.patterns import example_of, matches
from polygraphso_litmus.probes.exercise.payloads import WORD
from polygraphso_litmus.probes.exercise.values import (
    PATH_KINDS,
    examples_in,
    typed_paths,
    urls_in,
    values_for,
)
from polygraphso_litmus.probes.knowledge.tools import description_of, input_schema_of
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

OPTIONAL_DEPTH = 4  # Deeper than this only what is required is built, which ends recursion.
MAX_DEPTH = 16
MAX_VALUES = 500
MAX_LENGTH = 4096
MAX_MEANT_BOUND = 10**6

# Their defaults make a call wait, so they are always given, and kept small.
WAITING_WORDS = vocabulary("duration delay wait sleep seconds secs interval timeout time ms millis")
_NUMBERS = {"latitude": 51, "lat": 51, "year": 2026, "port": 8080, "limit": 5, "offset": 0}
_NUMBERS |= {"width": 800, "height": 600}  # Nothing can be drawn or clicked in one pixel.
_UNUSED_PID = 4_000_000

Path = tuple[str | int, ...]


class Variant(NamedTuple):
    """Which of the many valid arguments to build."""

    optional: Literal["none", "choices", "all"] = "none"  # "choices": enums and booleans.
    choice: int = 0  # Which enum value, boolean and union branch.
    attempt: int = 0  # Which of the candidates for each string.
    combined: bool = False  # `choice` counts through all combinations of the enums and booleans.
    extreme: Literal["minimum", "maximum"] | None = None  # Numbers take this bound.


class Slot(NamedTuple):
    """A place in the arguments that holds one value."""

    path: Path
    type: str
    kind: str = ""
    free: bool = False  # A string that no enum or pattern restricts.
    is_choice: bool = False  # An enum or a boolean.

    @property
    def name(self) -> str:
        return next((step for step in reversed(self.path) if isinstance(step, str)), "")


class Built(NamedTuple):
    arguments: JsonObject
    slots: list[Slot]
    choices: int  # How many variants it takes to try each enum value, boolean and branch.
    combinations: int
    is_chained: bool  # Whether a value came from the server's own answers.


def build_arguments(tool: JsonObject, variant: Variant, workdir: str, harvest: Harvest) -> Built:
    builder = _Builder(tool, variant, workdir, harvest)
    arguments = builder.value(builder.root, ())
    return Built(
        arguments if isinstance(arguments, dict) else {},
        builder.slots,
        builder.choices,
        builder.combinations,
        builder.is_chained,
    )


def value_at(arguments: Any, path: Path) -> Any:
    for step in path:
        arguments = arguments[step]
    return arguments


def with_value(arguments: Any, path: Path, value: Any) -> Any:
    """A copy with `value` at `path`."""
    if not path:
        return value
    copy = arguments.copy()
    copy[path[0]] = with_value(arguments[path[0]], path[1:], value) if path[1:] else value
    return copy


class _Builder:
    def __init__(self, tool: JsonObject, variant: Variant, workdir: str, harvest: Harvest) -> None:
        self._name: str = tool["name"]
        self._description = description_of(tool)
        self._summary = f"{' '.join(name_words(self._name))}. {self._description[:300].lower()}"
        self.root = input_schema_of(tool)
        self._variant, self._workdir, self._harvest = variant, workdir, harvest
        self._room = MAX_VALUES
        self.slots: list[Slot] = []
        self.choices = self.combinations = 1
        self.is_chained = False

    def value(self, raw: Any, path: Path, about: str = "", nth: int = 0) -> Any:
        """`about` is the description of the list that holds the value, and `nth` its position."""
        self._room -= 1
        if self._room < 0 or len(path) > MAX_DEPTH:
            return None
        # Deep inside a recursive union, other branches are the way out.
        detour = max(len(path) - OPTIONAL_DEPTH, 0)
        schema = schemas.flattened(raw, self.root, self._variant.choice + detour)
        json_type, about = schemas.type_of(schema), schemas.text_of(schema, "description") or about
        self.choices = max(self.choices, schema.get("x-choices", 1))
        if fixed := _fixed_values(schema):
            self.choices = max(self.choices, len(fixed))
            self.slots.append(Slot(path, json_type, is_choice=len(fixed) > 1))
            choice = self._variant.choice // (self.combinations if self._variant.combined else 1)
            self.combinations *= len(fixed)
            return fixed[(choice + nth) % len(fixed)]
        if json_type == "object":
            return self._object(schema, path, nth)
        if json_type == "array":
            return self._array(schema, path, about)
        if json_type == "string":
            return self._string(schema, path, about, nth)
        self.slots.append(slot := Slot(path, json_type))
        return None if json_type == "null" else self._number(schema, slot.name, nth)

    def _object(self, schema: JsonObject, path: Path, nth: int) -> JsonObject:
        properties, required = schema.get("properties", {}), schema.get("required", [])
        names = [n for n in properties if n in required or self._wanted(n, properties[n], path)]
        missing = schemas.count(schema, "minProperties", 0, 20) - len(names)
        spare = [*(n for n in properties if n not in names), *(f"{WORD}{n}" for n in range(20))]
        names += spare[: max(missing, 0)]
        others = schema.get("additionalProperties")
        return {
            name: self.value(properties.get(name, others), (*path, name), nth=nth)
            for name in dict.fromkeys(names + required)
        }

    def _wanted(self, name: str, raw: Any, path: Path) -> bool:
        """Whether to give an optional property."""
        if len(path) >= OPTIONAL_DEPTH or self._room < MAX_VALUES // 2:
            return False
        if self._variant.optional == "all" or name in self._harvest.needed.get(self._name, ()):
            return True
        schema = schemas.flattened(raw, self.root, 0)
        if schemas.type_of(schema) in ("integer", "number"):
            would_wait = "default" in schema or "wait" in name_words(self._name)
            return bool(WAITING_WORDS.intersection(name_words(name))) and would_wait
        return self._variant.optional == "choices" and bool(_fixed_values(schema))

    def _array(self, schema: JsonObject, path: Path, about: str) -> list[Any]:
        leading = schemas.listed(schema, "prefixItems") or schemas.listed(schema, "items")
        usual = len(leading) or int(len(path) < OPTIONAL_DEPTH)
        length = max(schemas.count(schema, "minItems", 0, 100), usual)
        length = min(length, schemas.count(schema, "maxItems", length, length))
        self.slots.append(Slot(path, "array"))
        items = (leading + [schema.get("items")] * length)[:length]
        return [self.value(item, (*path, n), about, n) for n, item in enumerate(items)]

    def _number(self, schema: JsonObject, name: str, nth: int) -> int | float:
        words = name_words(name) or ("",)
        wanted: float = _NUMBERS.get(words[-1], 1)
        if words[-1] == "pid":
            wanted = _UNUSED_PID
        elif words[-1] in ("id", "number"):
            known = self._learnt(name)
            wanted = self._pick([*(int(v) for v in known if v.isascii() and v.isdigit()), 1, 0])
        elif "timeout" in words:
            wanted = (
                1000 if {"ms", "millis"} & set(words) else schemas.bound(schema, "default") or 2
            )
        elif WAITING_WORDS.intersection(words):
            wanted = self._pick([0, 1])
        elif (
            self._variant.extreme
            and (edge := schemas.bound(schema, self._variant.extreme)) is not None
        ):
            # A bound such as 2^53 is the number type's own, and nobody means to send it.
            wanted = edge if abs(edge) <= MAX_MEANT_BOUND else wanted
        elif (default := schemas.bound(schema, "default")) is not None:
            wanted = default
        return schemas.number_near(wanted + nth, schema)

    def _string(self, schema: JsonObject, path: Path, about: str, nth: int) -> str:
        name, pattern = Slot(path, "string").name, schemas.text_of(schema, "pattern")
        kind = kind_of(name, schemas.text_of(schema, "format"), about, self._summary)
        self.slots.append(Slot(path, "string", kind, free=not pattern))
        shortest = schemas.count(schema, "minLength", 0, MAX_LENGTH)
        longest = schemas.count(schema, "maxLength", MAX_LENGTH, MAX_LENGTH)
        candidates = self._candidates(schema, name, kind, about)
        fitting = [
            text
            for text in candidates
            if shortest <= len(text) <= longest and (not pattern or matches(pattern, text))
        ]
        if pattern and (example := example_of(pattern, shortest)) is not None:
            fitting.append(example)
        if not fitting:
            fitting = [candidates[0].ljust(shortest, "a")[:longest]]
        if nth >= len(fitting) and not pattern and "format" not in schema:
            return (fitting[0][: max(longest - 2, 0)] + str(nth))[:longest]
        chosen = str(self._pick(fitting[nth:] or fitting))
        self.is_chained |= kind in ("id", "uuid", "cursor") and chosen in self._learnt(name)
        return chosen

    def _candidates(self, schema: JsonObject, name: str, kind: str, about: str) -> list[str]:
        context = f"{about[:300].lower()} {self._summary}"
        ours = values_for(kind, name, self._name, context, self._workdir)
        offered = [schema.get("default"), *schemas.listed(schema, "examples")[:3]]
        stated = [text for text in offered if isinstance(text, str) and text]
        if kind == "url":
            return list(
                dict.fromkeys([ours[0], *stated, *urls_in(f"{about} {self._description}"), *ours])
            )
        if "format" in schema and kind not in ("word", "prose", "uuid"):
            return ours[: 2 if kind in ("date", "datetime") else 1] + stated
        learnt = self._learnt(name)
        if kind == "uuid":
            return [text for text in learnt if len(text) == len(ours[0])] + ours
        told = stated + examples_in(about)
        hinted = self._harvest.hints.get(name, [])
        if kind in ("id", "cursor"):
            ordered = learnt + hinted + told + ours
        elif kind == "word":
            ordered = hinted + stated + ours + learnt + told
        elif kind in PATH_KINDS:
            suffixes = self._harvest.suffixes.get(self._name) if kind == "path" else None
            if suffixes:
                asked = typed_paths(suffixes, self._name)
                return [*(f"{self._workdir}/{path}" for path in asked), *asked, *ours]
            ordered = ours[:2] + learnt[:1] + ours[2:]
        else:
            ordered = ours + hinted + told
        return list(dict.fromkeys(ordered))

    def _learnt(self, name: str) -> list[str]:
        return [str(value) for value in self._harvest.values_for(name, self._name)]

    def _pick(self, candidates: Sequence[Any]) -> Any:
        return candidates[self._variant.attempt % len(candidates)]


def _fixed_values(schema: JsonObject) -> list[Any]:
    if "const" in schema:
        return [schema["const"]]
    if values := schemas.listed(schema, "enum"):
        return values
    if schemas.type_of(schema) == "boolean":
        return [True, False] if schema.get("default") is True else [False, True]
    return []
