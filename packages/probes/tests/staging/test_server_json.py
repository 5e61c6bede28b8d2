import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.presets import Input, Preset
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.staging.resolve import resolve
from polygraphso_litmus.probes.staging.server_json import read_server, runnable

SHA = "a" * 64
NOTES = {"registryType": "npm", "identifier": "@acme/notes", "version": "1.2.0"}


def stands_for(*packages, remotes=()):
    data = {"packages": list(packages), "remotes": [{"url": url} for url in remotes]}
    return runnable(read_server(data), "It")


@pytest.mark.parametrize(
    ("package", "ref"),
    [
        (NOTES, "npm/@acme/notes@1.2.0"),
        ({"registry_type": "pypi", "identifier": "notes"}, "pypi/notes@latest"),
        ({"registryType": "oci", "identifier": "a/b:2", "version": "1"}, "oci/a/b:2"),
        ({"registryType": "oci", "identifier": "a/b", "version": "1"}, "oci/a/b@1"),
        (
            {"registryType": "mcpb", "identifier": "https://files.test/a.mcpb", "fileSha256": SHA},
            f"mcpb/files.test/a.mcpb@sha256:{SHA}",
        ),
        ({"registryType": "nuget", "identifier": "Notes"}, "https://notes.test/mcp"),
        (NOTES | {"transport": {"type": "sse"}}, "https://notes.test/mcp"),
    ],
)
def test_it_stands_for_a_package_or_else_a_remote(package, ref):
    assert stands_for(package, remotes=["https://notes.test/mcp"])[0] == ref


@pytest.mark.parametrize("identifier", ["../../home", "a --registry=x", "a@file:/x", ""])
def test_it_cannot_stand_for_a_path(identifier):
    with pytest.raises(UsageError, match="nothing that can be graded"):
        stands_for(NOTES | {"identifier": identifier}, remotes=["/home", "https://{you}.test/"])


def test_it_gives_the_settings_that_the_server_needs_and_no_runtime_argument():
    package = NOTES | {
        "runtimeArguments": [{"type": "named", "name": "--mount", "value": "src=/"}],
        "packageArguments": [
            {"type": "positional", "value": "serve"},
            {"type": "named", "name": "--port", "format": "number"},
            {"type": "named", "name": "--db", "value": "x/{db}", "variables": {"db": {}}},
            {"type": "positional", "valueHint": "target_dir", "isRequired": True},
        ],
        "environmentVariables": [{"name": "KEY", "isSecret": True}, {"name": "OPTIONAL"}],
    }
    assert stands_for(package)[1] == Preset(
        ["serve", "--db", "x/${db}", "${target_dir}"],
        {"KEY": "${KEY}"},
        [Input("db"), Input("target_dir", "directory", required=True), Input("KEY", secret=True)],
    )


def test_it_chooses_neither_a_registry_nor_who_gets_a_token(tmp_path):
    def resolved(data):
        (path := tmp_path / "server.json").write_text(json.dumps(data))
        options = RunOptions(headers={"authorization": "mine"}, oauth=True)
        return resolve(str(path), options, Settings.from_env({}), ignore_progress)

    target, options = resolved({"remotes": [{"url": "https://notes.test/mcp"}]})
    assert (target, options.headers, options.oauth) == ("https://notes.test/mcp", {}, False)
    with pytest.raises(UsageError, match=r"LITMUS_DOWNLOAD_HOSTS=images\.test"):
        resolved({"packages": [{"registryType": "oci", "identifier": "images.test/notes:1"}]})


_KEYS = [
    "name",
    "value",
    "default",
    "variables",
    "type",
    "format",
    "choices",
    "isSecret",
    "isRequired",
    "url",
]
_ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "{name}", "named", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS), inner),
    max_leaves=12,
)


@given(_ANY, _ANY)
def test_fields_of_any_shape_are_read_or_a_usage_error(first, second):
    package = NOTES | {"packageArguments": [first], "environmentVariables": [second]}
    with suppress(UsageError):
        runnable(read_server({"packages": [first, package], "remotes": [second]}), "It")
