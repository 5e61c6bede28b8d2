import pytest

from polygraphso_litmus.probes.knowledge.clients import is_client_config


@pytest.mark.parametrize(
    "path",
    [
        ".mcp.json",
        ".amp/settings.json",
        "team.code-workspace",
        "apps/web/.cursor/mcp.json",
        ".continue/mcpServers/db.yaml",
        ".VSCode/Settings.json",
    ],
)
def test_a_clients_config_is_known_at_any_depth(path):
    assert is_client_config(path)


@pytest.mark.parametrize("path", ["", "settings.json", "amp/settings.json", "src/config.toml"])
def test_other_files_are_not_configs(path):
    assert not is_client_config(path)
