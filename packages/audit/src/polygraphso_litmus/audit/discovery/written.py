"""What an entry says as it is written. The secrets are noted by name here, and go no further."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.agent.identity import unpinned
from polygraphso_litmus.audit.discovery import containers
from polygraphso_litmus.audit.discovery.command_line import CommandLine, program_name, unwrapped
from polygraphso_litmus.audit.discovery.entries import (
    COMMAND_KEYS,
    ENV_KEYS,
    URL_KEYS,
    Entry,
    bridged_url,
    command_line_of,
    configured_url,
)
from polygraphso_litmus.audit.discovery.found import (
    ConfiguredServer,
    Mention,
    UnusableError,
    WrittenEntry,
)
from polygraphso_litmus.audit.discovery.launchers import server_of
from polygraphso_litmus.audit.discovery.packages import npm_package, python_package
from polygraphso_litmus.audit.discovery.secrets import (
    STAND_IN,
    has_secret_path,
    named_values,
    without_credentials,
    without_secrets,
)
from polygraphso_litmus.audit.discovery.values import (
    Scope,
    changes_registry,
    is_written_secret,
    loads_code,
    shared_paths,
)
from polygraphso_litmus.core.refs import is_package
from polygraphso_litmus.probes.knowledge.client_settings import leaves
from polygraphso_litmus.probes.knowledge.config_formats import Keys
from polygraphso_litmus.probes.knowledge.credentials import embedded_secrets, is_secret
from polygraphso_litmus.probes.wire.credentials import public_url

_ONLY_TOOLS = ("includeTools", "enabled_tools")
_HIDDEN_TOOLS = ("excludeTools", "disabledTools", "disabled_tools")
# These hold prose or the names of variables, or are read as the command line or the URL.
_NOT_SETTINGS = ("env_http_headers", "description", "args", *COMMAND_KEYS, *ENV_KEYS, *URL_KEYS)


def written_entry(entry: Entry, scope: Scope, line_of: Callable[[Keys], int]) -> WrittenEntry:
    """`line_of` takes keys inside the entry. An entry that cannot be graded is still described."""
    return _Reader(entry, scope, line_of).read()


class _Reader:
    def __init__(self, entry: Entry, scope: Scope, line_of: Callable[[Keys], int]) -> None:
        self._entry = entry
        self._scope = scope
        self._line_of = line_of
        self._texts = [(keys, value) for keys, value in leaves(entry) if isinstance(value, str)]
        self._keys_of = {value: keys for keys, value in reversed(self._texts)}

    def read(self) -> WrittenEntry:
        line, server = CommandLine([], {}, Path()), None
        with suppress(UnusableError):  # Each step that works tells more.
            line = command_line_of(self._entry, self._scope)
            line = unwrapped(line, self._scope)
            server = server_of(line, self._scope)
        configured = configured_url(self._entry)
        urls = [configured] if isinstance(configured, str) else []
        bridged = bridged_url(server) if server else None
        return WrittenEntry(
            script=None if server else _script(line) or None,
            container_options=[
                self._mention(name, value or name, without_secrets(value))
                for name, value in containers.engine_options(line.words)
                if name in containers.ACCESS_OPTIONS
            ],
            code_variables=[
                self._variable(name)._replace(meaning=without_secrets(value))
                for name, value in line.env.items()
                if loads_code(name, value) or changes_registry(name)
            ],
            secrets=list(dict.fromkeys(self._secrets(line, urls))),
            paths=list(self._paths(line, server)),
            urls=[
                self._mention(public_url(without_credentials(self._scope.expand(url))), url)
                for url in [*urls, *filter(None, [bridged])]
            ],
            packages=list(self._packages(line, server)),
            trusted_by=self._trusted_by(),
            only_tools=self._tools(_ONLY_TOOLS),
            hidden_tools=self._tools(_HIDDEN_TOOLS) or (),
        )

    def _mention(self, shown: str, written: str, meaning: str = "") -> Mention:
        holding = (keys for keys, text in self._texts[:200] if written in text)
        keys = self._keys_of.get(written) or next(holding, ())
        return Mention(without_secrets(shown), self._line_of(keys), meaning)

    def _variable(self, name: str) -> Mention:
        keys = next((keys for keys, _ in self._texts[:200] if keys[-1] == name), ())
        return Mention(without_secrets(name), self._line_of(keys))

    def _secrets(self, line: CommandLine, urls: Sequence[str]) -> Iterator[Mention]:
        for name, value in line.env.items():
            if is_written_secret(name, value):
                yield self._variable(name)
        for name, value in named_values(line.words):
            if is_written_secret(name, value):
                inner = (it.name for it in embedded_secrets(value) if not is_secret(name, value))
                yield self._mention(next(filter(None, inner), name or "an argument"), value)
        for url in urls:
            if is_written_secret("", url) or has_secret_path(url):
                yield self._mention("its URL", url)
        for keys, value in self._texts:
            if keys[0] not in _NOT_SETTINGS and is_written_secret(str(keys[-1]), value):
                yield Mention(without_secrets(str(keys[-1])), self._line_of(keys))

    def _paths(self, line: CommandLine, server: ConfiguredServer | None) -> Iterator[Mention]:
        """A container has paths of its own, so only its mounts are this machine's."""
        if options := list(containers.engine_options(line.words)):
            given = [("", containers.mounted_source(*option) or "") for option in options]
        else:
            arguments = server.server_args if server else line.words[1:]
            given = [*named_values(arguments), *line.env.items()]
        for name, value in given:
            for written, path in shared_paths(name, value, self._scope.home):
                if not is_secret(name, value):
                    yield self._mention(written, value, without_secrets(path))

    def _packages(self, line: CommandLine, server: ConfiguredServer | None) -> Iterator[Mention]:
        if line.words and program_name(line.words[0]) in containers.ENGINES:
            with suppress(UnusableError):
                image = containers.run_options(line.words).rest[0]
                yield self._mention(image, image, f"oci/{without_secrets(image)}")
        elif server and isinstance(server.target, str) and is_package(server.target):
            parse = npm_package if server.target.startswith("npm/") else python_package
            for ref in dict.fromkeys([server.target, *_refs(server.requirements, parse)]):
                name = unpinned(ref).partition("/")[2]
                alone = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
                word = next(filter(alone.search, line.words), name)
                yield self._mention(word, word, ref)

    def _trusted_by(self) -> Mention | None:
        for key in ("trust", "alwaysAllow", "autoApprove"):
            value = self._entry.get(key)
            if value is True or (isinstance(value, list) and "*" in value):
                return Mention(key, self._line_of((key,)))
        return None

    def _tools(self, keys: Sequence[str]) -> list[str] | None:
        names = next((it for it in map(self._entry.get, keys) if isinstance(it, list)), None)
        return None if names is None else [name for name in names if isinstance(name, str)]


def _refs(specs: Sequence[str], parse: Callable[[str], ConfiguredServer]) -> Iterator[str]:
    """Of the packages installed beside the server, those at a version that could be looked up."""
    for spec in specs:
        with suppress(UnusableError):
            if (ref := str(parse(spec).target)) != unpinned(ref):
                yield ref


def _script(line: CommandLine) -> str:
    named = [*named_values(line.words), *line.env.items()]
    secrets = [
        value for name, value in named if is_written_secret(name, value) and " " not in value
    ]
    words = line.words
    for secret in secrets:
        words = [word.replace(secret, STAND_IN) for word in words]
    return shlex.join(map(without_secrets, words))
