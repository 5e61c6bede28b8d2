"""From one entry of a config, in any client's spelling, to a server that holds no secret."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.command_line import CommandLine, split_words, unwrapped
from polygraphso_litmus.audit.discovery.found import ConfiguredServer, UnusableError
from polygraphso_litmus.audit.discovery.launchers import is_launcher, server_of
from polygraphso_litmus.audit.discovery.secrets import (
    has_secret_path,
    without_credentials,
)
from polygraphso_litmus.audit.discovery.values import Scope, Values, has_placeholder
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.probes.staging.fields import scalar

MAX_ENTRY_CHARS = 32_768

COMMAND_KEYS = ("command", "cmd")
ENV_KEYS = ("env", "environment", "envs")
URL_KEYS = ("url", "serverUrl", "httpUrl", "http_url", "uri")
# These only relay a remote server to a client that speaks stdio.
_BRIDGES = ("npm/mcp-remote", "pypi/mcp-proxy")

Entry = Mapping[str, Any]
Reading = Callable[[Entry, Scope], ConfiguredServer]


def readings(entry: Any) -> list[Reading]:
    """How a client may take an entry. One with both a command and a URL may be taken either way."""
    if not isinstance(entry, dict):
        return []
    ways = ((COMMAND_KEYS, _command_server), (URL_KEYS, _remote_server))
    return [reading for keys, reading in ways if _first(entry, keys)]


def configured_url(entry: Entry) -> Any:
    return _first(entry, URL_KEYS)


def _remote_server(entry: Entry, scope: Scope) -> ConfiguredServer:
    return _remote(_text(configured_url(entry), "URL"), scope)


def _remote(configured: str, scope: Scope) -> ConfiguredServer:
    try:
        url = without_credentials(scope.expand(configured.strip()))
        parts = urlsplit(url)
    except ValueError:
        raise UnusableError("Its URL is malformed.") from None
    if has_placeholder(url):
        raise UnusableError("Its URL depends on a variable. Name the server with --server.")
    if not is_remote(url) or not re.fullmatch(r"[\w.-]+(:\d+)?|\[[\w:.]+\](:\d+)?", parts.netloc):
        raise UnusableError("Its URL is not a well-formed http or https one.")
    if has_secret_path(url):
        raise UnusableError(
            f"The path of its URL on {parts.hostname} looks like a secret, which litmus does not "
            "send. Name the server with --server."
        )
    return ConfiguredServer(target=url)


def command_line_of(entry: Entry, scope: Scope) -> CommandLine:
    """As it is written, with its wrappers and secrets. Raises UnusableError."""
    command = _first(entry, COMMAND_KEYS)
    if isinstance(command, dict):  # Zed's older form.
        entry, command = command, command.get("path")
    cwd = scope.locate(_text(entry.get("cwd") or ".", "cwd"), scope.folder)
    words = [*_command_words(command, scope), *_words(entry.get("args"), "args")]
    variables = _variables(entry)
    if sum(len(text) + 1 for text in (*words, *variables, *variables.values())) > MAX_ENTRY_CHARS:
        raise UnusableError(f"Its command and variables are over {MAX_ENTRY_CHARS:,} characters.")
    return CommandLine(words, variables, cwd)


def bridged_url(server: ConfiguredServer) -> str | None:
    is_bridge = str(server.target).partition("@")[0] in _BRIDGES
    return next(filter(is_remote, server.server_args), None) if is_bridge else None


def _command_server(entry: Entry, scope: Scope) -> ConfiguredServer:
    line = unwrapped(command_line_of(entry, scope), scope)
    server = server_of(line, scope)
    if url := bridged_url(server):
        return _remote(url, scope)
    values = Values(scope)
    is_image = str(server.target).startswith("oci/")
    env = values.environment(server.server_env if is_image else line.env)
    args = values.arguments(server.server_args)
    written = values.written(server.server_args, args)
    return replace(
        server, server_args=args, written_args=written, server_env=env, canary_env=values.canaries
    )


def _command_words(command: Any, scope: Scope) -> list[str]:
    if isinstance(command, list):
        return _words(command, "command")
    text = _text(command, "command").strip()
    is_one_path = os.path.isfile(scope.folder / scope.expand(text)) or (
        text.startswith(("/", "~")) and is_launcher(text) and not is_launcher(text.split()[0])
    )
    return [text] if is_one_path else split_words(text)


def _variables(entry: Entry) -> dict[str, str]:
    configured = _first(entry, ENV_KEYS) or {}
    if not isinstance(configured, dict):
        raise UnusableError("Its env is not a map of names to values.")
    # Codex and Goose list the names of variables that come from elsewhere.
    passed_on = _first(entry, ("env_vars", "env_keys"))
    names = passed_on if isinstance(passed_on, list) else []
    inherited = {name: f"${{{name}}}" for name in names if isinstance(name, str)}
    return inherited | {
        name: _text(value, "env") for name, value in configured.items() if value is not None
    }


def _words(value: Any, what: str) -> list[str]:
    if isinstance(value, list):
        return [_text(word, what) for word in value]
    return [] if value is None else split_words(_text(value, what))


def _text(value: Any, what: str) -> str:
    if (text := scalar(value)) is None or re.search("[\0\ud800-\udfff]", text):
        raise UnusableError(f"Its {what} holds something other than text.")
    if len(text) > MAX_ENTRY_CHARS:
        raise UnusableError(f"Its {what} is over {MAX_ENTRY_CHARS:,} characters.")
    return text


def _first(entry: Entry, keys: tuple[str, ...]) -> Any:
    return next((entry[key] for key in keys if entry.get(key)), None)
