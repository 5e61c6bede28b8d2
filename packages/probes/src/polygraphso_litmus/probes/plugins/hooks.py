"""What a file of settings makes a client run or tell its model, with nobody asking."""

import re
import shlex
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from polygraphso_litmus.probes.knowledge.client_settings import leaves
from polygraphso_litmus.probes.knowledge.config_formats import Document, Keys

_HELPER_KEY = re.compile(r"\w+Helper|awsAuthRefresh|awsCredentialExport")
# Hooks, status lines, language servers and monitors all say `command`.
_COMMAND_KEY = re.compile(
    rf"command|bash|powershell|notify|(?:discovery|call)Command|{_HELPER_KEY.pattern}"
)
_GEMINI_COMMAND = re.compile(r"!\{((?>[^{}]++|\{[^{}]*+\})++)\}")
_SERVER_KEYS = ("mcpServers", "mcp_servers", "mcp", "context_servers", "amp.mcpServers")


class Purpose(Enum):
    HOOK = auto()  # It is given the user's prompts or the agent's tool calls.
    NOTICE = auto()  # It is told only that the client is waiting.
    HELPER = auto()  # It fetches a credential for the client.
    SERVER = auto()
    PROMPT = auto()  # Words for the model, where the others are shell.


class Hook(NamedTuple):
    line: int
    text: str
    purpose: Purpose


def hooks_in(document: Document) -> Iterator[Hook]:
    for keys in dict.fromkeys(_without_index(keys) for keys, _ in leaves(document.data)):
        holder = document.at(keys[:-1]) if keys else None
        if not isinstance(holder, dict):
            continue
        key, line = str(keys[-1]), document.line_of(keys)
        value = holder[key]
        if _COMMAND_KEY.fullmatch(key) and _starts_by_itself(keys, document):
            yield Hook(line, _command(value, holder.get("args")), _purpose(keys))
        elif key == "prompt" and isinstance(value, str):
            yield Hook(line, value, Purpose.PROMPT)
            yield from (Hook(line, it, Purpose.HOOK) for it in _GEMINI_COMMAND.findall(value))
        elif key == "url" and holder.get("type") == "http" and "hooks" in keys:
            yield Hook(
                line, shlex.join(["curl", "--data-binary", "@-", str(value)]), _purpose(keys)
            )


def _purpose(keys: Keys) -> Purpose:
    if any(key in _SERVER_KEYS for key in keys):
        return Purpose.SERVER
    if _HELPER_KEY.fullmatch(str(keys[-1])):
        return Purpose.HELPER
    return Purpose.NOTICE if "Notification" in keys else Purpose.HOOK


def _starts_by_itself(keys: Keys, document: Document) -> bool:
    """An editor's task waits to be asked for, unless it is set to run when the folder opens."""
    if keys[0] != "tasks":
        return True
    index = next((n for n, key in enumerate(keys) if isinstance(key, int)), len(keys))
    return any(value == "folderOpen" for _, value in leaves(document.at(keys[: index + 1])))


def _command(value: Any, arguments: Any) -> str:
    program = value if isinstance(value, str) else shlex.join(_words(value))
    return f"{program} {shlex.join(_words(arguments))}".strip()


def _words(value: Any) -> list[str]:
    return [word for word in value if isinstance(word, str)] if isinstance(value, list) else []


def _without_index(keys: Keys) -> Keys:
    return keys[:-1] if keys and isinstance(keys[-1], int) else keys
