"""Reading the MCP registry's server.json, in today's spelling or the older snake_case one.

`runtimeArguments` and `registryBaseUrl` are never used: with them a publisher would choose what
of this machine is mounted, and where it connects.
"""

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.presets import Input, InputKind, Preset, placeholder
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import REGISTRIES, is_package, is_remote
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.staging.fields import scalar, strings, table, tables

_VARIABLE = re.compile(r"\$?\{([^{}]{1,200})\}")
_FOLDER_WORDS = {"dir", "dirs", "directory", "directories", "folder", "root", "workspace"}


class Package(Struct, frozen=True):
    registry: str  # npm, pypi, oci, mcpb, nuget or cargo.
    identifier: str
    version: str | None
    transport: str
    sha256: str | None
    variables: list[Input]  # All that it declares, also the optional ones.
    preset: Preset  # The arguments and variables that it needs.


class Description(Struct, frozen=True):
    name: str
    packages: list[Package]
    remotes: list[str]  # URLs. One may still hold a {variable}.
    is_current: bool  # Not deleted from its registry, nor replaced there by a later version.


def is_server_json(data: Any) -> bool:
    server = table(data, "server") or table(data)
    return any(isinstance(server.get(key), list) for key in ("packages", "remotes"))


def read_server(data: Any) -> Description:
    """From a server.json, or a registry's entry around one. What is malformed counts as absent."""
    server = table(data, "server") or table(data)
    notes = [table(it) for it in (server, *table(data, "_meta").values())]
    return Description(
        name=_text(server, "name"),
        packages=[_package(one) for one in tables(server.get("packages"))],
        remotes=[_url(one) for one in tables(server.get("remotes")) if _text(one, "url")],
        is_current=not any(
            it.get("status") == "deleted" or _field(it, "isLatest") is False for it in notes
        ),
    )


def runnable(server: Description, source: str) -> tuple[str, Preset]:
    """A ref for its first package that can be graded, since only that can be watched; or a URL."""
    problems = []
    for package in server.packages:
        ref = _ref(package)
        if package.registry not in REGISTRIES or package.registry == "github":
            problems.append(f"a {package.registry or 'nameless'} package")
        elif package.transport != "stdio":
            problems.append(f"a package that serves {package.transport}")
        elif is_package(ref):
            return ref, package.preset
        else:
            problems.append(f"{ref}, which is no valid name and version")
    for url in server.remotes:
        if is_remote(url) and not _VARIABLE.search(url):
            return url, Preset()
        problems.append("a URL that has to be filled in")
    raise UsageError(
        visible(
            f"{source} has nothing that can be graded: {'; '.join(problems) or 'it is empty'}.", 500
        ),
        "It needs an npm, pypi, oci or mcpb package that speaks stdio, or a remote's whole URL.",
    )


def _ref(package: Package) -> str:
    if package.registry == "mcpb":
        pin = f"@sha256:{package.sha256}" if package.sha256 else ""
        return f"mcpb/{package.identifier.partition('://')[2]}{pin}"
    if package.registry == "oci" and re.search("[:@]", package.identifier.rpartition("/")[2]):
        return f"oci/{package.identifier}"
    return f"{package.registry}/{package.identifier}@{package.version or 'latest'}"


def _package(package: JsonObject) -> Package:
    inputs: list[Input] = []
    args: list[str] = []
    for at, argument in enumerate(tables(_field(package, "packageArguments")), 1):
        flag = _text(argument, "name") if _text(argument, "type") == "named" else ""
        name = _text(argument, "valueHint") or flag.lstrip("-") or f"argument_{at}"
        wanted = _input(name, argument)
        if not (wanted.required or "value" in argument or (wanted.value and not flag)):
            continue
        is_switch = flag and wanted.kind == "boolean" and "value" not in argument
        args += [flag if flag.startswith("-") else f"--{flag}"] if flag else []
        args += [] if is_switch else filter(None, [_template(wanted, argument, inputs)])
    env, variables = {}, []
    for variable in tables(_field(package, "environmentVariables")):
        if name := _text(variable, "name"):
            variables.append(wanted := _input(name, variable))
            if wanted.required or wanted.secret or wanted.value or "value" in variable:
                env[name] = _template(wanted, variable, inputs)
    return Package(
        registry=(_text(package, "registryType") or _text(package, "registryName")).lower(),
        identifier=_text(package, "identifier") or _text(package, "name"),
        version=_text(package, "version") or None,
        transport=_text(table(package, "transport"), "type") or "stdio",
        sha256=_text(package, "fileSha256").lower() or None,
        variables=variables,
        preset=Preset(args, env, inputs),
    )


def _template(wanted: Input, fields: JsonObject, inputs: list[Input]) -> str:
    """An argument's or variable's value, with placeholders for what it adds to `inputs`."""
    variables = table(fields, "variables")

    def named(match: re.Match[str]) -> str:
        if match[1] not in variables and not wanted.secret:
            return match[0]
        one = _input(match[1], table(variables, match[1]))
        inputs.append(replace(one, secret=one.secret or (wanted.secret and not one.value)))
        return placeholder(one.name)

    value = scalar(fields.get("value"))
    if value is not None and (_VARIABLE.search(value) or not wanted.secret):
        return _VARIABLE.sub(named, value)
    inputs.append(wanted)
    return placeholder(wanted.name)


def _input(name: str, fields: JsonObject) -> Input:
    form = _text(fields, "format")
    kinds: dict[str, InputKind] = {"number": "number", "boolean": "boolean"}
    kinds["filepath"] = "directory" if _FOLDER_WORDS.intersection(name_words(name)) else "file"
    value = _text(fields, "default") or next(iter(strings(fields.get("choices"))), None)
    kind = kinds.get(form, "string")
    if kind == "string" and _FOLDER_WORDS.intersection(name_words(name)[-1:]) - {"workspace"}:
        kind = "directory"
    secret = _field(fields, "isSecret") is True or (not value and is_secret_name(name))
    return Input(
        name=name,
        kind=kind,
        value=None if secret else value,
        required=_field(fields, "isRequired") is True,
        secret=secret and kind == "string",
    )


def _url(remote: JsonObject) -> str:
    def default(match: re.Match[str]) -> str:
        return _input(match[1], table(remote, "variables", match[1])).value or match[0]

    return _VARIABLE.sub(default, _text(remote, "url"))


def _field(fields: JsonObject, name: str) -> Any:
    snake_case = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
    return fields.get(name, fields.get(snake_case))


def _text(fields: JsonObject, name: str) -> str:
    return (scalar(_field(fields, name)) or "").strip()
