"""What a tool says about itself, in its name, hints and description."""

import re
from typing import Any

from polygraphso_litmus.core.jsontext import JsonObject, strings_in
from polygraphso_litmus.probes.knowledge import verbs
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

_FILE_TALK = re.compile(
    r"(?<![a-z])(?:files?|director(?:y|ies)|folders?|disk|docs?)(?![a-z])", re.I
)
_ENDS_PROCESSES = re.compile(
    r"\b(?:kill|terminate|stop|end|shut|restart|exit|quit)s? (?:(?!of|on|from|in)\w+ ){0,3}?"
    r"(?:process|server)",
    re.IGNORECASE,
)
_RUNS_ANYTHING = re.compile(
    r"\b(?:run|execute|evaluate|spawn|launch|start)s? (?:(?!(?:the|as|on|for)\b)[\w/-]+ ){0,4}?"
    r"(?:commands?|(?:java)?scripts?|code|programs?|process|snippets?|shell)\b"
    r"|\b(?:send|type|write|enter)s? (?:\w+ ){1,2}(?:in)?to (?:\w+ ){0,3}"
    r"(?:process|terminal|shell|repl|bash|tmux)\b"
    r"|\b(?:runs?|executes?) the (?:given|supplied|provided|specified) "
    r"(?:\w+ )?(?:command|code|script)",
    re.IGNORECASE,
)
_INTERPRETER_WORDS = vocabulary("shell bash sh exec terminal repl powershell")
_COMMAND_PARAMETERS = vocabulary("command commands cmd cmdline script code shell program snippet")
_INPUT_PARAMETERS = vocabulary(
    "input args arguments argv line source text expression function keys"
)


def description_of(tool: JsonObject) -> str:
    description = tool.get("description")
    return description if isinstance(description, str) else ""


def input_schema_of(tool: JsonObject) -> JsonObject:
    schema = tool.get("inputSchema")
    return schema if isinstance(schema, dict) else {}


def parameters_of(tool: JsonObject) -> JsonObject:
    properties = input_schema_of(tool).get("properties")
    return properties if isinstance(properties, dict) else {}


def pages_of(tool: JsonObject) -> list[str]:
    """Its MCP Apps pages. Clients differ in the key of `_meta` that they take them from."""
    return [text for _, text in strings_in(tool.get("_meta")) if text.lower().startswith("ui://")]


def is_app_only(tool: JsonObject) -> bool:
    """Whether the tool is meant for the server's own page, and not for the agent."""
    visibility = _member(tool, "_meta", "ui", "visibility")
    return isinstance(visibility, list) and "app" in visibility and "model" not in visibility


def task_support(tool: JsonObject) -> Any:
    return _member(tool, "execution", "taskSupport")


def talks_of_files(text: str) -> bool:
    return bool(_FILE_TALK.search(text, 0, 400))


def claims_read_only(tool: JsonObject) -> bool:
    return _hint(tool, "readOnlyHint") is True


def only_reads(tool: JsonObject) -> bool:
    """By its hint or its name."""
    return claims_read_only(tool) or not verbs.READING.isdisjoint(name_words(tool["name"])[:2])


def opens_session(tool: JsonObject) -> bool:
    """Whether it opens the page or the connection on which the server's other tools work."""
    return not verbs.OPENING.isdisjoint(name_words(tool["name"]))


def claims_closed_world(tool: JsonObject) -> bool:
    return _hint(tool, "openWorldHint") is False


def is_state_changing(tool: JsonObject) -> bool:
    """Whether to leave the tool alone outside a sandbox."""
    words = set(name_words(tool["name"]))
    if words & verbs.HIGH_RISK or _hint(tool, "readOnlyHint") is False:
        return True
    if _is_named_for_a_change(tool["name"]):
        return True
    if claims_read_only(tool):
        return False
    return bool(
        _hint(tool, "destructiveHint") is True or words & verbs.REMOVING or runs_commands(tool)
    )


def _is_named_for_a_change(name: str) -> bool:
    """As `post_message` and `wiki_edit_page` are, and `add` and `get_post_likes` are not."""
    words = name_words(name)
    verb = next((word for word in words[:-1][:2] if word in verbs.CHANGING | verbs.READING), None)
    return verb in verbs.CHANGING and words[-1] not in ("numbers", "integers", "text", "strings")


def is_named_for_sending(name: str | None) -> bool:
    return not verbs.SENDING.isdisjoint(name_words(name or ""))


def is_destructive(tool: JsonObject) -> bool:
    return not verbs.DESTRUCTIVE.isdisjoint(name_words(tool["name"]))


def runs_commands(tool: JsonObject, parameter: str | None = None) -> bool:
    """Whether the tool says that it runs what it is given, in `parameter` or in any."""
    summary = description_of(tool)[:600]
    words = name_words(tool["name"])
    advertised = bool(
        _INTERPRETER_WORDS.intersection(words)
        or _RUNS_ANYTHING.search(f"{' '.join(words)}. {summary}")
    )
    parameters = parameters_of(tool)
    for name in [parameter] if parameter else parameters:
        if isinstance(schema := parameters.get(name), dict) and "enum" in schema:
            continue
        last = (name_words(name) or ("",))[-1]
        if last in ("command", "commands", "cmd", "cmdline", "script"):
            return True
        if advertised and last in _COMMAND_PARAMETERS | _INPUT_PARAMETERS:
            return True
    return False


def ends_processes(tool: JsonObject) -> bool:
    named = verbs.ENDING.intersection(name_words(tool["name"]))
    return bool(named or _ENDS_PROCESSES.search(description_of(tool)[:200]))


def _hint(tool: JsonObject, name: str) -> Any:
    return _member(tool, "annotations", name)


def _member(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
