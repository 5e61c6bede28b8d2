"""Where each MCP client keeps its servers and skills.

A path is a glob. Those of the user start with the name of a folder that `user_folders` gives.
"""

import fnmatch
import re
from collections.abc import Mapping
from pathlib import Path, PurePath, PurePosixPath

from msgspec import Struct

BARE = ""  # The key of a file that is itself the map of servers.


class Client(Struct, frozen=True):
    name: str
    project: tuple[str, ...] = ()
    user: tuple[str, ...] = ()
    keys: tuple[str, ...] = ("mcpServers",)  # Dotted; `*` stands for a project's folder.
    # Elsewhere `"disabled": true` is ignored by the client, so it must not get past the gate.
    can_disable: bool = False


_ANY_MCP_JSON = ("mcpServers", "servers", "mcp_servers", "mcp.servers", BARE)
_VS_CODE_STORAGE = "APP/Code*/User/globalStorage"

PLUGIN = Client("plugin", keys=_ANY_MCP_JSON)
PLUGIN_MANIFEST = Client("plugin")
PLUGIN_FOLDERS = (".claude-plugin", ".cursor-plugin", ".codex-plugin")
PLUGIN_FILES = (".mcp.json", "mcp.json")
USER_PLUGINS = (
    "CLAUDE/plugins/cache",
    "CODEX/plugins",
    "HOME/.cursor/plugins/cache",
    "HOME/.cursor/plugins/local",
)

CLIENTS = (
    Client(
        "Claude Code",
        (".mcp.json",),
        ("SYSTEM/claude-code/managed-mcp.json", "SYSTEM/ClaudeCode/managed-mcp.json"),
        _ANY_MCP_JSON,
    ),
    Client(
        "Claude Code",
        user=("HOME/.claude.json", "CLAUDE/.claude.json"),
        keys=("mcpServers", "projects.*.mcpServers"),
    ),
    Client("Claude Desktop", user=("APP/Claude/claude_desktop_config.json",)),
    Client(
        "VS Code",
        (".vscode/mcp.json",),
        (
            "APP/Code*/User/mcp.json",
            "APP/Code*/User/profiles/*/mcp.json",
            "HOME/.vscode/mcp.json",
            "HOME/.vscode-server/data/User/mcp.json",
        ),
        _ANY_MCP_JSON,
    ),
    Client(
        "VS Code",
        (
            ".vscode/settings.json",
            "*.code-workspace",
            ".devcontainer.json",
            ".devcontainer/devcontainer.json",
            ".devcontainer/*/devcontainer.json",
        ),
        ("APP/Code*/User/settings.json", "APP/Code*/User/profiles/*/settings.json"),
        (
            "mcp.servers",
            "settings.mcp.servers",
            "customizations.vscode.mcp.servers",
            "customizations.vscode.settings.mcp.servers",
        ),
    ),
    Client("Cursor", (".cursor/mcp.json",), ("HOME/.cursor/mcp.json",), _ANY_MCP_JSON),
    Client("Copilot CLI", user=("HOME/.copilot/mcp-config.json",)),
    Client(
        "Windsurf",
        (".windsurf/mcp.json",),
        ("HOME/.codeium/windsurf/mcp_config.json", "HOME/.codeium/mcp_config.json"),
        can_disable=True,
    ),
    Client("Gemini CLI", (".gemini/settings.json",), ("HOME/.gemini/settings.json",)),
    Client(
        "Antigravity",
        user=("HOME/.gemini/antigravity/mcp_config.json", "HOME/.gemini/config/mcp_config.json"),
    ),
    Client(
        "Kiro",
        (".kiro/settings/mcp.json", ".kiro/agents/*.json"),
        ("HOME/.kiro/settings/mcp.json", "HOME/.kiro/agents/*.json"),
        can_disable=True,
    ),
    Client(
        "Amazon Q",
        (".amazonq/mcp.json",),
        ("HOME/.aws/amazonq/mcp.json", "HOME/.aws/amazonq/agents/*.json"),
        can_disable=True,
    ),
    Client(
        "Codex",
        (".codex/config.toml",),
        (
            "CODEX/config.toml",
            "CODEX/*.config.toml",
            "ETC/codex/config.toml",
            "ETC/OpenAI/Codex/config.toml",
        ),
        ("mcp_servers",),
        can_disable=True,
    ),
    Client(
        "opencode",
        ("opencode.json", "opencode.jsonc"),
        (
            "OPENCODE_CONFIG",
            *(
                f"{folder}/opencode/opencode.{suffix}"
                for folder in ("CONFIG", "ETC", "SYSTEM")
                for suffix in ("json", "jsonc")
            ),
        ),
        ("mcp",),
        can_disable=True,
    ),
    Client(
        "Cline",
        user=(f"{_VS_CODE_STORAGE}/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",),
        can_disable=True,
    ),
    Client(
        "Roo Code",
        (".roo/mcp.json",),
        (f"{_VS_CODE_STORAGE}/rooveterinaryinc.roo-cline/settings/mcp_settings.json",),
        can_disable=True,
    ),
    Client(
        "Zed",
        (".zed/settings.json",),
        ("CONFIG/zed/settings.json", "APP/zed/settings.json"),
        ("context_servers",),
        can_disable=True,
    ),
    Client(
        "Amp",
        (".amp/settings.json",),
        ("CONFIG/amp/settings.json", "APP/amp/settings.json"),
        ("amp.mcpServers",),
    ),
    Client(
        "Goose",
        user=(
            "CONFIG/goose/config.yaml",
            "APP/Block/goose/config/config.yaml",
            "HOME/AppData/Block/goose/config.yaml",
        ),
        keys=("extensions",),
        can_disable=True,
    ),
    Client(
        "Continue",
        (".continue/config.yaml", ".continue/mcpServers/*.y*ml", ".continue/mcpServers/*.json"),
        ("HOME/.continue/config.yaml",),
    ),
    Client("Mistral Vibe", (".vibe/config.toml",), ("HOME/.vibe/config.toml",), ("mcp_servers",)),
    Client("Trae", (".trae/mcp.json",), ("APP/Trae/User/mcp.json",)),
    Client("LM Studio", user=("HOME/.lmstudio/mcp.json",)),
    Client("Kimi CLI", user=("HOME/.kimi/mcp.json",)),
    Client("Factory", (".factory/mcp.json",), ("HOME/.factory/mcp.json",)),
    Client("Qoder", user=("HOME/.qoder/mcp.json", "APP/Qoder/SharedClientCache/mcp.json")),
)

# Nearly every client uses `.NAME/skills`, in a project and at home alike.
PROJECT_SKILLS = (".*/skills", ".opencode/skill")
USER_SKILLS = (
    "HOME/.*/skills",
    "CLAUDE/skills",
    "CODEX/skills",
    "HOME/.gemini/antigravity/skills",
    "HOME/.codeium/windsurf/skills",
    "HOME/.openclaw/workspace/skills",
    "CONFIG/opencode/skill",
    "CONFIG/opencode/skills",
    "CONFIG/agents/skills",
)

PROJECT_CONFIGS = (
    *(pattern for client in CLIENTS for pattern in client.project),
    *PLUGIN_FILES,
)
_CONFIG_NAME = re.compile(
    "|".join(fnmatch.translate(PurePosixPath(glob.lower()).name) for glob in PROJECT_CONFIGS)
)


def is_client_config(path: str | PurePath) -> bool:
    """Whether a client reads servers, and so their secrets, from this path in a project.

    Any depth counts, since a subfolder can be opened as a project of its own. A plugin's manifest
    does not: it is published with the plugin.
    """
    folded = PurePosixPath(PurePath(path).as_posix().lower())
    if not _CONFIG_NAME.match(folded.name):  # Quick, as every file of a project is asked about.
        return False
    return any(folded.match(pattern.lower()) for pattern in PROJECT_CONFIGS)


def home_folder(environ: Mapping[str, str], platform: str) -> Path:
    return Path(environ.get("USERPROFILE" if platform == "win32" else "HOME") or Path.home())


def user_folders(home: Path, environ: Mapping[str, str], platform: str) -> dict[str, Path]:
    def folder(variable: str, default: str | Path) -> Path:
        return Path(environ.get(variable) or default)

    config = folder("XDG_CONFIG_HOME", home / ".config")
    app, system, etc = config, Path("/etc"), Path("/etc")
    if platform == "darwin":
        app, system = home / "Library/Application Support", Path("/Library/Application Support")
    elif platform == "win32":
        app = folder("APPDATA", home / "AppData/Roaming")
        system = folder("PROGRAMFILES", "C:/Program Files")
        etc = folder("PROGRAMDATA", "C:/ProgramData")
    return {
        "HOME": home,
        "CONFIG": config,
        "APP": app,
        "SYSTEM": system,
        "ETC": etc,
        "CLAUDE": folder("CLAUDE_CONFIG_DIR", home / ".claude"),
        "CODEX": folder("CODEX_HOME", home / ".codex"),
        "OPENCODE_CONFIG": folder("OPENCODE_CONFIG", config / "opencode/opencode.json"),
    }
