"""The extensions that Claude Desktop has installed, with the settings that the user gave them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.documents import read_document
from polygraphso_litmus.audit.discovery.found import ConfiguredServer, Found, UnusableError
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.audit.discovery.written import written_entry
from polygraphso_litmus.probes.staging.extensions.manifest import SETTING
from polygraphso_litmus.probes.staging.fields import string_table, strings, table

_LAUNCH = ("server", "mcp_config")


def read_extension(manifest: Path, scope: Scope) -> Found:
    folder = manifest.parent
    found = replace(scope.found("server", manifest, "Claude Desktop"), name=folder.name)
    try:
        document = read_document(manifest)
    except UnusableError as error:
        return replace(found, kind="config", problem=str(error), line=error.line)

    chosen: Any = {}
    with suppress(UnusableError):  # One that was never configured has no such file.
        settings = folder.parent.with_name("Claude Extensions Settings") / f"{folder.name}.json"
        chosen = read_document(settings).data
    launch = table(document.data, *_LAUNCH)
    given = [it for word in strings(launch.get("args")) for it in _filled(word, chosen)]
    return replace(
        found,
        name=string_table(document.data).get("name", folder.name),
        line=document.line_of(_LAUNCH),
        server=ConfiguredServer(target=folder),
        disabled=chosen.get("isEnabled") is False,
        written=written_entry(
            launch | {"args": given},
            replace(scope, folder=folder),
            lambda keys: document.line_of((*_LAUNCH, *keys)),
        ),
    )


def _filled(word: str, chosen: Any) -> list[str]:
    """An argument that stands for a list of folders gives one argument for each."""
    setting = SETTING.fullmatch(word)
    value = table(chosen, "userConfig").get(setting[1]) if setting else None
    return strings(value if isinstance(value, list) else [value]) or [word]
