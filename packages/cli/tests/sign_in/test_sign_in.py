import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraphso_litmus.audit.discovery.auth import discover_auth
from polygraphso_litmus.cli import consent, sign_in
from polygraphso_litmus.cli.sign_in import SignIn
from polygraphso_litmus.core.errors import SignInRequiredError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings

URL = "https://notes.test/mcp"
ENTRY = {"url": URL, "headers": {"Authorization": "Bearer ${env:NOTES_TOKEN}"}}
FOUND = {"Authorization": "Bearer s3cret"}


def save(path, document, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document), encoding=encoding)


def headers_in(folder, url=URL):
    found = discover_auth(url, folder / "project", folder, {"NOTES_TOKEN": "s3cret"}, print)
    return found and found.headers


def test_the_variable_yields_to_the_flag_and_the_flag_to_a_header():
    assert SignIn().headers("a") == {"authorization": "Bearer a"}
    assert SignIn("b").headers("a") == {"authorization": "Bearer b"}
    assert SignIn("b", ["Authorization: c"]).headers("a") == {"authorization": "c"}


@pytest.mark.parametrize(
    ("name", "document", "encoding"),
    [
        ("project/.mcp.json", {"mcpServers": {"odd": 7, "n": ENTRY}}, "utf-8-sig"),
        ("project/.vscode/mcp.json", {"servers": {"n": ENTRY}}, "utf-16"),
        (".claude.json", {"projects": {"/p": {"mcpServers": {"n": ENTRY}}}}, "utf-8"),
        (
            ".gemini/settings.json",
            {"mcpServers": {"n": {"httpUrl": URL, "headers": FOUND}}},
            "utf-8",
        ),
        (
            "project/opencode.json",
            {"mcp": {"n": {"url": URL, "headers": {"Authorization": "Bearer {env:NOTES_TOKEN}"}}}},
            "utf-8",
        ),
    ],
)
def test_headers_are_found_in_client_configs(tmp_path, name, document, encoding):
    save(tmp_path / name, document, encoding)
    assert headers_in(tmp_path) == FOUND


@pytest.mark.parametrize(
    ("url", "matches"),
    [
        ("https://NOTES.test:443/mcp/?team=a", True),
        ("http://notes.test/mcp", False),
        ("https://notes.test:8443/mcp", False),
        ("https://notes.test/mcp/other", False),
        ("https://notes.test.evil.invalid/mcp", False),
    ],
)
def test_only_the_same_endpoint_gets_them(tmp_path, url, matches):
    save(tmp_path / ".claude.json", {"mcpServers": {"n": ENTRY}})
    assert headers_in(tmp_path, url) == (FOUND if matches else None)


def test_a_broken_config_is_named_and_passed_over(tmp_path, capsys):
    save(tmp_path / ".cursor/mcp.json", {"mcpServers": {"n": ENTRY}})
    (tmp_path / ".claude.json").write_text('{"key": "s3cret')
    assert headers_in(tmp_path) == FOUND
    note = capsys.readouterr().out
    assert ".claude.json" in note
    assert "s3cret" not in note


@given(
    st.recursive(
        st.none() | st.text(max_size=9) | st.sampled_from([URL, "https://[", "https://a:b"]),
        lambda inner: (
            st.lists(inner)
            | st.dictionaries(st.sampled_from(["projects", "servers", "url", "headers"]), inner)
        ),
    )
)
def test_any_config_gives_headers_or_nothing(tmp_path_factory, document):
    folder = tmp_path_factory.mktemp("home")
    save(folder / ".claude.json", {"servers": {"n": document}, "projects": document})
    assert all(isinstance(value, str) for value in (headers_in(folder) or {}).values())


@pytest.mark.parametrize(
    ("configured", "typed", "flags", "expected"),
    [
        (True, None, {}, "refused"),
        (True, None, {"use_discovered": True}, FOUND),
        (True, None, {"use_discovered": True, "oauth": True}, FOUND),
        (False, None, {"use_discovered": True}, "refused"),
        (False, None, {"use_discovered": True, "oauth": True}, "oauth"),
        (False, None, {"oauth": True}, "oauth"),
        (True, "y\n", {}, FOUND),
        (True, "\n", {}, "oauth"),
        (True, "\n", {"oauth": False}, "refused"),
        (False, "", {}, "oauth"),
        (True, "y\n", {"headers": {"x-key": "wrong"}}, "refused"),
    ],
)
async def test_what_follows_a_401(
    tmp_path, monkeypatch, capsys, configured, typed, flags, expected
):
    """`typed` is what a person at the terminal answers; None means that there is no terminal."""
    if configured:
        save(tmp_path / ".mcp.json", {"mcpServers": {"n": ENTRY}})
    monkeypatch.chdir(tmp_path)
    for module in (sign_in, consent):
        monkeypatch.setattr(module, "is_interactive", lambda: typed is not None)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    environ = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "NOTES_TOKEN": "s3cret"}

    async def run(options):
        if not options.oauth and options.headers != FOUND:
            raise SignInRequiredError("It needs sign-in.")
        return "oauth" if options.oauth else options.headers

    given = SignIn(use_discovered=flags.get("use_discovered", False), oauth=flags.get("oauth"))
    options = RunOptions(headers=flags.get("headers", {}))
    try:
        outcome = await given.run(run, URL, options, Settings.from_env(environ))
    except SignInRequiredError:
        outcome = "refused"
    assert outcome == expected
    said = capsys.readouterr().err
    assert "s3cret" not in said
    assert outcome != FOUND or "$NOTES_TOKEN" in said
