"""The plugin, and the set-up in the docs, launch our server and name its real tools."""

import json
import re
import tomllib

import pytest

from agent_programs import MCP_PROGRAM
from polygraphso_litmus.core.version import VERSION
from polygraphso_litmus.mcp.grading_tools import GRADING_TOOLS
from polygraphso_litmus.mcp.lookup_tools import LOOKUP_TOOLS
from polygraphso_litmus.mcp.verify_tools import VERIFY_TOOLS
from programs import ROOT, run

PLUGIN = ROOT / "plugins" / "polygraph"


@pytest.mark.parametrize("folder", [".claude-plugin", ".cursor-plugin"])
def test_the_marketplace_leads_to_the_plugin(folder):
    marketplace = json.loads((ROOT / folder / "marketplace.json").read_bytes())
    (listed,) = marketplace["plugins"]
    manifest = json.loads((ROOT / listed["source"] / folder / "plugin.json").read_bytes())
    assert (marketplace["name"], listed["name"]) == ("polygraphso", "polygraph")
    assert (manifest["name"], manifest["version"]) == ("polygraph", VERSION)


def test_every_set_up_launches_our_program():
    page = (ROOT / "docs" / "mcp-server.md").read_text(encoding="utf-8")
    files = [(PLUGIN / name).read_text() for name in (".mcp.json", "mcp.json")]
    configs = [json.loads(text) for text in files + re.findall(r"(?s)```json\n(.*?)```", page)]
    servers = [(c.get("mcpServers") or c["servers"])["polygraph-litmus"] for c in configs]
    assert [server["command"] for server in servers] == [MCP_PROGRAM] * 5
    assert MCP_PROGRAM in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]


@pytest.mark.parametrize(
    "path", ["commands/grade.md", "commands/check.md", "skills/polygraph/SKILL.md"]
)
def test_the_tools_named_exist(path):
    named = set(re.findall(r"`((?:run|check|list|verify)_\w+)`", (PLUGIN / path).read_text()))
    assert named
    assert named <= {tool.name for tool in (*LOOKUP_TOOLS, *GRADING_TOOLS, *VERIFY_TOOLS)}


def test_the_plugins_own_skill_gets_an_a():
    shown = run("--json", PLUGIN / "skills" / "polygraph", program="polygraphso-litmus-skill")
    result = json.loads(shown.stdout)
    assert (result["safety"]["grade"], result["quality"]["verdict"]) == ("A", "well-formed")
