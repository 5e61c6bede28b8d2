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
    keys: tuple[str, ...] = ("mcpServers",)  # Dotted. `*` is a project's folder, `#` a list's item.
    # The key and value that turn an entry off. Any other is ignored by the client, and so by us.
    off_switch: tuple[str, bool] | None = None
    url_key: str = "url"  # The one that wins where an entry has several addresses.


_DISABLED = ("disabled", True)
_NOT_ENABLED = ("enabled", False)
_ANY_MCP_JSON = ("mcpServers", "servers", "mcp_servers", "mcp.servers", BARE)
_IN_FRONTMATTER = ("mcpServers", "mcp_servers", "mcp-servers")
_DESKTOP_FOLDERS = ("APP/Claude", "LOCAL/Packages/Claude_*/LocalCache/Roaming/Claude")
_VS_CODE_STORAGE = "APP/Code*/User/globalStorage"

PLUGIN = Client("plugin", keys=_ANY_MCP_JSON)
PLUGIN_MANIFEST = Client("plugin", url_key="httpUrl")
PLUGIN_AGENT = Client("plugin", keys=_IN_FRONTMATTER)
MARKETPLACE = Client("plugin", keys=("plugins.#.mcpServers",))
PLUGIN_FOLDERS = (".claude-plugin", ".cursor-plugin", ".codex-plugin")
PLUGIN_MANIFESTS = (*(f"{name}/plugin.json" for name in PLUGIN_FOLDERS), "gemini-extension.json")
MARKETPLACE_FILES = tuple(f"{name}/marketplace.json" for name in PLUGIN_FOLDERS)
PLUGIN_FILES = (".mcp.json", "mcp.json")
# Where each client installs its plugins, and how many folders down one starts.
USER_PLUGINS = (
    ("Claude Code", "CLAUDE/plugins/cache", 3),
    ("Codex", "CODEX/plugins", 4),
    ("Cursor", "HOME/.cursor/plugins/cache", 3),
    ("Cursor", "HOME/.cursor/plugins/local", 1),
    ("Gemini CLI", "HOME/.gemini/extensions", 1),
)
DESKTOP_EXTENSIONS = tuple(f"{top}/Claude Extensions/*/manifest.json" for top in _DESKTOP_FOLDERS)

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
    Client("Claude Code", (".claude/agents/**/*.md",), ("CLAUDE/agents/**/*.md",), _IN_FRONTMATTER),
    Client(
        "Claude Desktop",
        user=tuple(f"{folder}/claude_desktop_config.json" for folder in _DESKTOP_FOLDERS),
    ),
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
    Client("Copilot CLI", (".github/mcp.json",), ("HOME/.copilot/mcp-config.json",), _ANY_MCP_JSON),
    Client(
        "Copilot CLI", (".github/agents/*.md",), ("HOME/.copilot/agents/*.md",), _IN_FRONTMATTER
    ),
    Client(
        "Devin",
        (".devin/config.json", ".devin/config.local.json", ".devin/mcp*.json"),
        ("CONFIG/devin/config.json", "CONFIG/devin/mcp*.json"),
    ),
    Client(
        "Windsurf",
        (".windsurf/mcp.json",),
        ("HOME/.codeium/windsurf/mcp_config.json", "HOME/.codeium/mcp_config.json"),
        url_key="serverUrl",
        off_switch=_DISABLED,
    ),
    Client(
        "Gemini CLI", (".gemini/settings.json",), ("HOME/.gemini/settings.json",), url_key="httpUrl"
    ),
    Client(
        "Gemini CLI",
        (".gemini/agents/*.md",),
        ("HOME/.gemini/agents/*.md",),
        _IN_FRONTMATTER,
        url_key="http_url",
    ),
    Client(
        "Antigravity",
        user=("HOME/.gemini/antigravity/mcp_config.json", "HOME/.gemini/config/mcp_config.json"),
    ),
    Client(
        "Kiro",
        (".kiro/settings/mcp.json", ".kiro/agents/*.json"),
        ("HOME/.kiro/settings/mcp.json", "HOME/.kiro/agents/*.json"),
        off_switch=_DISABLED,
    ),
    Client(
        "Amazon Q",
        (".amazonq/mcp.json",),
        ("HOME/.aws/amazonq/mcp.json", "HOME/.aws/amazonq/agents/*.json"),
        off_switch=_DISABLED,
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
        off_switch=_NOT_ENABLED,
    ),
    Client(
        "opencode",
        ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
        (
            "OPENCODE_CONFIG",
            *(
                f"{folder}/opencode/opencode.{suffix}"
                for folder in ("CONFIG", "ETC", "SYSTEM")
                for suffix in ("json", "jsonc")
            ),
        ),
        ("mcp",),
        off_switch=_NOT_ENABLED,
    ),
    Client(
        "Cline",
        user=(f"{_VS_CODE_STORAGE}/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",),
        off_switch=_DISABLED,
    ),
    Client(
        "Roo Code",
        (".roo/mcp.json",),
        (f"{_VS_CODE_STORAGE}/rooveterinaryinc.roo-cline/settings/mcp_settings.json",),
        off_switch=_DISABLED,
    ),
    Client(
        "Zed",
        (".zed/settings.json",),
        ("CONFIG/zed/settings.json", "APP/zed/settings.json"),
        ("context_servers",),
        off_switch=_NOT_ENABLED,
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
        off_switch=_NOT_ENABLED,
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
    *(
        pattern
        for client in CLIENTS
        for pattern in client.project
        if client.keys != _IN_FRONTMATTER
    ),
    *PLUGIN_FILES,
)
_FOLDER_OWNERS = {
    pattern.partition("/")[0]: client.name
    for client in CLIENTS
    for pattern in client.project
    if "/" in pattern
}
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


def client_by_folder(path: PurePath) -> str | None:
    """The client whose dot folder, such as `.cursor`, is the nearest to hold this path."""
    return next((_FOLDER_OWNERS[part] for part in path.parts[::-1] if part in _FOLDER_OWNERS), None)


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
        "LOCAL": folder("LOCALAPPDATA", home / "AppData/Local"),
        "SYSTEM": system,
        "ETC": etc,
        "CLAUDE": folder("CLAUDE_CONFIG_DIR", home / ".claude"),
        "CODEX": folder("CODEX_HOME", home / ".codex"),
        "OPENCODE_CONFIG": folder("OPENCODE_CONFIG", config / "opencode/opencode.json"),
    }
