import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from configured import found_in, write_files
from polygraphso_litmus.audit.discovery.search import discover
from polygraphso_litmus.cli.main import main
from polygraphso_litmus.probes.knowledge.config_formats import FormatError, parse_document

DEMO = {"demo": {"command": "npx", "args": ["demo@1.0.0"]}}
COMMENTED = """\
// "mcpServers": {"demo": 1},
{
  "mcpServers": { /* a
    comment */
    "other": {"url": "https://a.test//mcp", "headers": {}, "env": {"demo": "/* x */,}"},},
    "demo": {"command": "npx -y demo@1.0.0"},
  },
}
"""
CODEX = """\
model = "x"
[mcp_servers."demo"]
command = "npx"
args = ["demo@1.0.0"]
[mcp_servers.demo.env]
A = "1"
"""
VIBE = """\
[[mcp_servers]]
name = "other"
url = "https://a.test"
[[mcp_servers]]
name = "demo"
command = "npx demo@1.0.0"
"""
CONTINUE = """\
shared: &npx {command: npx}
mcpServers:
  - name: demo
    <<: *npx
    args: [demo@1.0.0]
"""
GOOSE = """\
extensions:
  developer: {type: builtin, enabled: true}
  demo: {cmd: npx, args: [demo@1.0.0], env_keys: [API_KEY], enabled: true}
"""
SKILL = "---\nname: x\ndescription: y\n---\n"


def summary(everything):
    return [(one.name, one.server.target if one.server else one.problem) for one in everything]


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        (".mcp.json", COMMENTED, 6),
        (".mcp.json", COMMENTED.replace("\n", "\r\n").encode("utf-8-sig"), 6),
        (".mcp.json", COMMENTED.encode("utf-16"), 6),
        (".mcp.json", "{mcpServers: {demo: {command: 'npx demo@1.0.0'}}}", 1),
        (".mcp.json", DEMO, 2),
        (".cursor/mcp.json", {"mcpServers": {}, "servers": DEMO}, 4),
        (".vscode/mcp.json", {"inputs": [{"id": "a"}], "servers": DEMO}, 8),
        (".vscode/settings.json", {"mcp": {"servers": DEMO}}, 4),
        (".vscode/settings.json", {"mcp.servers": DEMO}, 3),
        ("a.code-workspace", {"settings": {"mcp": {"servers": DEMO}}}, 5),
        (
            ".devcontainer/devcontainer.json",
            {"customizations": {"vscode": {"mcp": {"servers": DEMO}}}},
            6,
        ),
        (".windsurf/mcp.json", {"mcpServers": DEMO}, 3),
        (".kiro/settings/mcp.json", {"mcpServers": DEMO}, 3),
        (".amp/settings.json", {"amp.mcpServers": DEMO}, 3),
        (
            "opencode.jsonc",
            {"mcp": {"demo": {"type": "local", "command": ["npx", "demo@1.0.0"]}}},
            3,
        ),
        ("plugins/a/.claude-plugin/plugin.json", {"mcpServers": DEMO}, 3),
        (".codex/config.toml", CODEX, 2),
        (".vibe/config.toml", VIBE, 4),
        (".continue/config.yaml", CONTINUE, 3),
    ],
)
def test_a_project_file_gives_its_server_and_line(tmp_path, name, content, line):
    demo = found_in(tmp_path, {name: content})[-1]
    assert (demo.name, demo.server.target) == ("demo", "npm/demo@1.0.0")
    assert (demo.path, demo.line) == (tmp_path / name, line)


@pytest.mark.parametrize("key", ["url", "serverUrl", "httpUrl", "uri"])
def test_an_address_alone_is_a_remote(tmp_path, key):
    servers = {"far": {key: "https://a.test/mcp", "headers": {}}}
    found = found_in(tmp_path, {".mcp.json": {"mcpServers": servers}})
    assert summary(found) == [("far", "https://a.test/mcp")]


def test_a_url_does_not_hide_a_command(tmp_path):
    servers = {"both": {"url": "https://a.test", "command": "npx demo"}}
    found = found_in(tmp_path, {".mcp.json": servers})
    assert summary(found) == [("both", "npm/demo"), ("both", "https://a.test")]


def test_nothing_unusable_is_dropped_or_loses_its_neighbours(tmp_path):
    files = {
        ".mcp.json": {"mcpServers": {"odd": None, **DEMO}},
        ".vscode/mcp.json": '{\n"servers": ',
        ".vscode/settings.json": {"editor.tabSize": 2},
        ".cursor/mcp.json": {"mcpServers": "demo"},
        ".windsurf/mcp.json": b"\xff\xff\xff",
        ".gemini/settings.json": "// nothing yet",
        "opencode.json": "[]",
        ".continue/config.yaml": "a: &a [*a, *a]",
    }
    assert summary(found_in(tmp_path, files)) == [
        ("odd", "It has neither a command nor a URL."),
        ("demo", "npm/demo@1.0.0"),
        (
            None,
            "It is not valid JSON: Expecting value at line 2, column 12.",
        ),
        (None, "Its `mcpServers` is not a map of servers."),
        (None, "It is not UTF-8 or UTF-16 text (byte 0)."),
        (None, "It is not a map of settings."),
        (None, "It is nested too deeply."),
    ]


def test_yaml_aliases_cannot_multiply():
    levels = [f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(12)]
    with pytest.raises(FormatError, match="expands to over"):
        parse_document("\n".join(["l0: &l0 x", *levels]), ".yaml")


@pytest.mark.parametrize(
    ("suffix", "text"),
    [(".toml", "a." * 1001 + "a=1"), (".yaml", "#" * 2**21)],
    ids=["dots", "size"],
)
def test_what_would_stall_a_parser_is_refused(suffix, text):
    with pytest.raises(FormatError, match="over 1"):
        parse_document(text, suffix)


def test_only_a_client_that_honours_disabled_can_disable(tmp_path):
    off = {"demo": {"command": "npx demo", "enabled": False, "disabled": True}}
    found = found_in(tmp_path, {".mcp.json": {"mcpServers": off}, "opencode.json": {"mcp": off}})
    assert [(one.client, one.disabled) for one in found] == [
        ("Claude Code", False),
        ("opencode", True),
    ]


def test_a_plugin_is_read_from_its_own_folder(tmp_path):
    files = {
        "p/.claude-plugin/plugin.json": {
            "mcpServers": ["./more.json", "./.mcp.json", "./gone.json"]
        },
        "p/.mcp.json": DEMO,
        "p/more.json": {"mcpServers": {"own": {"command": "node ${CLAUDE_PLUGIN_ROOT}/s.js"}}},
        "p/s.js": "",
    }
    assert summary(found_in(tmp_path, files)) == [
        ("demo", "npm/demo@1.0.0"),
        ("own", tmp_path / "p/s.js"),
        (None, "It names a config file that does not exist."),
    ]


def test_links_and_pipes_do_not_lead_out_of_the_project(tmp_path):
    write_files(tmp_path, {"private.json": DEMO, "private.js": "", "skill/SKILL.md": SKILL})
    project = write_files(
        tmp_path / "project", {".cursor/mcp.json": {"a": {"command": "node s.js"}}}
    )
    (project / ".mcp.json").symlink_to("../private.json")
    (project / "s.js").symlink_to("../private.js")
    (project / ".claude/skills").mkdir(parents=True)
    (project / ".claude/skills/x").symlink_to(tmp_path / "skill")
    os.mkfifo(project / "opencode.json")
    assert [one.problem for one in found_in(project, {})] == [
        "It leads out of the project.",
        "It runs s.js, which is outside the project. --user allows that.",
        "It is not a regular file.",
        "It is a link out of the project.",
    ]


def test_skills_are_found_once_wherever_a_client_would_load_them(tmp_path):
    folders = [
        ".claude/skills/build",
        "docs/a",
        "docs/a/inner",
        "dist/x",
        "node_modules/y",
        "node_modules/z",
    ]
    write_files(tmp_path, {f"{folder}/SKILL.md": SKILL for folder in folders})
    (tmp_path / ".claude/skills/a").symlink_to("../../docs/a")
    (tmp_path / ".claude/skills/y").symlink_to("../../node_modules/y")
    found = found_in(tmp_path, {"lower/skill.md": SKILL})
    assert [one.path.relative_to(tmp_path).as_posix() for one in found] == [
        ".claude/skills/build",
        "docs/a",
        "lower",
        "node_modules/y",
    ]


@pytest.mark.parametrize(
    ("platform", "app"),
    [("linux", ".config"), ("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")],
)
def test_user_adds_the_installed_clients(tmp_path, platform, app):
    home = tmp_path / "home"
    own = {"own": {"command": "node s.js"}}
    files = {
        ".claude.json": {"mcpServers": DEMO, "projects": {str(home / "work"): {"mcpServers": own}}},
        "work/s.js": "",
        f"{app}/Claude/claude_desktop_config.json": {"mcpServers": DEMO},
        f"{app}/Code - Insiders/User/profiles/7/mcp.json": {"servers": DEMO},
        "codex/work.config.toml": CODEX,
        ".config/goose/config.yaml": GOOSE,
        ".claude/plugins/cache/m/p/1/.mcp.json": DEMO,
        ".claude/plugins/cache/m/p/1/skills/s/SKILL.md": SKILL,
        ".codeium/windsurf/skills/t/SKILL.md": SKILL,
    }
    write_files(home, files)
    environ = {"HOME": str(home), "USERPROFILE": str(home), "CODEX_HOME": str(home / "codex")}
    assert discover(home / "work", environ, user=False, platform=platform) == []
    found = discover(home / "work", environ, user=True, platform=platform)
    assert [
        (one.client, one.name or one.path.name) for one in found if home in one.path.parents
    ] == [
        ("Claude Code", "demo"),
        ("Claude Code", "own"),
        ("Claude Desktop", "demo"),
        ("VS Code", "demo"),
        ("Codex", "demo"),
        ("Goose", "demo"),
        ("plugin", "demo"),
        (None, "s"),
        (None, "t"),
    ]
    assert not [one for one in found if one.problem and home in one.path.parents]


def test_the_command_lists_without_running(tmp_path, capsys):
    entry = {"command": "npx -p demo@1.0.0 serve -v", "env": {"API_KEY": "abc", "LEVEL": "2"}}
    write_files(tmp_path, {".cursor/mcp.json": {"\x1b[2J": entry}})
    assert main(["discover", "--cwd", str(tmp_path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == [
        {
            "kind": "server",
            "name": "\x1b[2J",
            "client": "Cursor",
            "file": ".cursor/mcp.json",
            "line": 2,
            "status": "ready",
            "reason": None,
            "target": "npm/demo@1.0.0",
            "entry": "serve",
            "args": ["-v"],
            "requirements": [],
            "envNames": ["LEVEL"],
            "canaryEnv": ["API_KEY"],
        }
    ]
    main(["discover", "--cwd", str(tmp_path)])
    assert "  <U+001B>[2J (line 2)\n    target:   npm/demo@1.0.0\n" in capsys.readouterr().out
    assert main(["discover", "--cwd", str(tmp_path / "missing")]) == 2


KEYS = st.sampled_from(["mcpServers", "command", "args", "env", "url", "cwd", "type", "path", "a"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just("npx a") | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.text(max_size=4), VALUES, max_size=4))
def test_every_entry_of_any_shape_is_reported(tmp_path, servers):
    found = found_in(tmp_path, {".mcp.json": {"mcpServers": servers}})
    assert {one.name for one in found} == set(servers)


@settings(max_examples=200)
@given(
    st.text("{}[]\"',:=/*&-#<\n\\ a1", max_size=25), st.sampled_from([".json", ".toml", ".yaml"])
)
def test_any_text_parses_or_is_refused(text, suffix):
    try:
        document = parse_document(text, suffix)
    except FormatError as error:
        assert str(error).startswith("It ")
    else:
        assert all(1 <= line <= text.count("\n") + 1 for line in document.lines.values())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".mcp.json", '{\n"a": 1\n"b": 2}'),
        (".codex/config.toml", "a = 1\n\nb = = 2"),
        (".continue/config.yaml", "a: 1\nb: 2\nc: d: e"),
    ],
)
def test_a_broken_file_is_placed_at_its_fault(tmp_path, name, text):
    (found,) = found_in(tmp_path, {name: text})
    assert (found.kind, found.line) == ("config", 3)


SUBAGENT = """\
---
name: helper
description: Use when: the user asks, as in "a: b"
mcpServers:
  - github

  - demo:
      command: npx
      args: [demo@1.0.0]
tools: Read
---
mcpServers: not a field
"""


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        (".opencode/opencode.jsonc", {"mcp": DEMO}, 3),
        (".gemini/extensions/x/gemini-extension.json", {"mcpServers": DEMO}, 3),
        (".gemini/agents/a.md", f"---\nmcp_servers: {json.dumps(DEMO)}\n---\n", 2),
        (".claude/agents/team/a.md", SUBAGENT, 7),
        (".github/mcp.json", {"mcpServers": DEMO}, 3),
        (".devin/config.json", {"mcpServers": DEMO}, 3),
        ("apps/web/.cursor/mcp.json", {"mcpServers": DEMO}, 3),
        (".claude-plugin/marketplace.json", {"plugins": [{"mcpServers": DEMO}]}, 5),
    ],
)
def test_servers_in_the_less_usual_places(tmp_path, name, content, line):
    (demo,) = found_in(tmp_path, {name: content})
    assert (demo.name, demo.server.target, demo.line) == ("demo", "npm/demo@1.0.0", line)
    assert demo.keys[-1] == "demo"


@pytest.mark.parametrize(
    ("name", "key", "switch", "is_off"),
    [
        (".zed/settings.json", "context_servers", {"disabled": True}, False),
        (".zed/settings.json", "context_servers", {"enabled": False}, True),
        (".roo/mcp.json", "mcpServers", {"disabled": True}, True),
        (".roo/mcp.json", "mcpServers", {"enabled": False}, False),
    ],
)
def test_each_clients_own_key_turns_a_server_off(tmp_path, name, key, switch, is_off):
    (found,) = found_in(tmp_path, {name: {key: {"demo": DEMO["demo"] | switch}}})
    assert found.disabled == is_off


def test_the_address_is_the_one_that_the_client_takes(tmp_path):
    both = {"mcpServers": {"a": {"url": "https://url.test", "httpUrl": "https://http.test"}}}
    found = found_in(tmp_path, {".mcp.json": both, ".gemini/settings.json": both})
    assert summary(found) == [("a", "https://url.test"), ("a", "https://http.test")]


@pytest.mark.parametrize(
    ("name", "text", "named", "line"),
    [
        (".mcp.json", '{\n"mcpservers": {"a": {"command": "npx a"}}}', "`mcpservers`", 2),
        (".mcp.json", '{"mcpServers": {"a": {}},\n"mcpServers": {"a": {}}}', "`mcpServers`", 2),
        (".mcp.json", '{"mcpServers": {"a": {"url": 1},\n"a": {"url": 2}}}', "`a` twice", 2),
        (".vscode/settings.json", '{"mcp": {"Servers": {}}, "b": 1, "b": 2}', "`Servers`", 1),
        (".continue/config.yaml", "mcpServers: []\nmcpServers: []", "`mcpServers` twice", 2),
    ],
)
def test_a_key_that_is_passed_over_is_named(tmp_path, name, text, named, line):
    (warning,) = [one for one in found_in(tmp_path, {name: text}) if one.kind == "config"]
    assert (named in warning.problem, warning.line) == (True, line)


def test_desktop_extensions_are_found_in_the_store_folder_too(tmp_path):
    top = "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude"
    launch = {"command": "node", "args": ["${__dirname}/s.js", "${user_config.folders}"]}
    files = {
        f"{top}/claude_desktop_config.json": {"mcpServers": DEMO},
        f"{top}/Claude Extensions/a.b/manifest.json": {
            "name": "b",
            "server": {"mcp_config": launch},
        },
        f"{top}/Claude Extensions Settings/a.b.json": {"userConfig": {"folders": ["C:/"]}},
    }
    home = write_files(tmp_path, files)
    demo, extension = discover(home, {"USERPROFILE": str(home)}, user=True, platform="win32")
    assert (demo.client, extension.client) == ("Claude Desktop", "Claude Desktop")
    assert extension.server.target == home / top / "Claude Extensions/a.b"
    assert "C:/" in [path.text for path in extension.written.paths]


def test_a_replaced_plugin_is_left_out_only_if_the_client_says_so(tmp_path):
    cache = tmp_path / ".claude/plugins/cache/m/p"
    for version in "12":
        write_files(cache / version, {".mcp.json": DEMO, ".orphaned_at": "1"})
    record = {"plugins": {"p@m": [{"installPath": str(cache / "2")}]}}
    write_files(tmp_path, {".claude/plugins/installed_plugins.json": record})
    (found,) = discover(tmp_path, {"HOME": str(tmp_path)}, user=True)
    assert (found.path.parent, found.installed_in) == (cache / "2", "Claude Code")


def test_paths_are_shown_as_written(tmp_path, capsys):
    servers = {name: {"command": f"npx files {name} --key abcdefgh"} for name in ("/", "$HOME")}
    write_files(tmp_path, {".mcp.json": servers})
    main(["discover", "--cwd", str(tmp_path), "--json"])
    assert [row["args"] for row in json.loads(capsys.readouterr().out)] == [
        ["/", "--key", "${KEY}"],
        ["$HOME", "--key", "${KEY}"],
    ]
