"""Where clients keep their hooks, switches and instructions, and what those settings mean."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from polygraphso_litmus.probes.knowledge.clients import Client
from polygraphso_litmus.probes.knowledge.config_formats import Keys

SETTINGS = (
    Client(
        "Claude Code",
        (".claude/settings.json", ".claude/settings.local.json"),
        (
            "CLAUDE/settings.json",
            "CLAUDE/settings.local.json",
            "SYSTEM/claude-code/managed-settings.json",
            "SYSTEM/ClaudeCode/managed-settings.json",
        ),
    ),
    Client(
        "Cursor",
        (".cursor/hooks.json", ".cursor/cli.json"),
        ("HOME/.cursor/hooks.json", "HOME/.cursor/cli-config.json"),
    ),
    Client(
        "VS Code",
        (".vscode/settings.json", ".vscode/tasks.json", "*.code-workspace"),
        ("APP/Code*/User/settings.json", "APP/Code*/User/profiles/*/settings.json"),
    ),
    Client("Copilot CLI", (".github/hooks/*.json",), ("HOME/.copilot/hooks/*.json",)),
    Client("Windsurf", (".windsurf/hooks.json",), ("HOME/.codeium/windsurf/hooks.json",)),
    Client("Gemini CLI", (".gemini/settings.json",), ("HOME/.gemini/settings.json",)),
    Client(
        "Codex",
        (".codex/config.toml", ".codex/hooks.json"),
        ("CODEX/config.toml", "CODEX/*.config.toml", "CODEX/hooks.json"),
    ),
    Client(
        "Devin",
        (".devin/config.json", ".devin/config.local.json", ".devin/hooks*.json"),
        ("CONFIG/devin/config.json",),
    ),
    Client("Kiro", (".kiro/agents/*.json",), ("HOME/.kiro/agents/*.json",)),
    Client(
        "opencode",
        ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
        ("CONFIG/opencode/opencode.json", "CONFIG/opencode/opencode.jsonc"),
    ),
    Client("Zed", (".zed/settings.json",), ("CONFIG/zed/settings.json", "APP/zed/settings.json")),
    Client("Amp", (".amp/settings.json",), ("CONFIG/amp/settings.json", "APP/amp/settings.json")),
)

# Text that a client gives its model: standing instructions, slash commands and subagents.
_CLAUDE_TEXTS = ("CLAUDE.md", *(f"{it}/**/*.md" for it in ("rules", "commands", "agents")))
_GEMINI_TEXTS = ("GEMINI.md", "commands/**/*.toml", "agents/*.md")
INSTRUCTIONS = (
    Client(
        "Claude Code",
        ("CLAUDE.md", "CLAUDE.local.md", *(f".claude/{it}" for it in _CLAUDE_TEXTS)),
        tuple(f"CLAUDE/{it}" for it in _CLAUDE_TEXTS),
    ),
    Client(
        "Codex",
        ("AGENTS.md", "AGENTS.override.md"),
        ("CODEX/AGENTS.md", "CODEX/AGENTS.override.md", "CODEX/prompts/*.md"),
    ),
    Client(
        "Cursor",
        (".cursorrules", ".cursor/rules/**/*.md*", ".cursor/commands/*.md", ".cursor/agents/*.md"),
        ("HOME/.cursor/rules/**/*.md*", "HOME/.cursor/commands/*.md", "HOME/.cursor/agents/*.md"),
    ),
    Client(
        "Gemini CLI",
        ("GEMINI.md", *(f".gemini/{it}" for it in _GEMINI_TEXTS)),
        tuple(f"HOME/.gemini/{it}" for it in _GEMINI_TEXTS),
    ),
    Client(
        "VS Code",
        (
            ".github/copilot-instructions.md",
            *(f".github/{it}/**/*.md" for it in ("instructions", "prompts", "agents")),
        ),
        ("APP/Code*/User/prompts/*.md",),
    ),
    Client(
        "Windsurf",
        (".windsurfrules", ".windsurf/rules/*.md", ".windsurf/workflows/*.md"),
        ("HOME/.codeium/windsurf/memories/global_rules.md",),
    ),
    Client("Cline", (".clinerules", ".clinerules/**/*.md")),
    Client("Roo Code", (".roorules", ".roo/rules*/**/*.md")),
    Client("Kiro", (".kiro/steering/*.md",), ("HOME/.kiro/steering/*.md",)),
    Client("Amazon Q", (".amazonq/rules/**/*.md",)),
    Client("Continue", (".continue/rules/*.md",)),
    Client("Devin", (".devin/rules/*.md", ".devin/agents/**/*.md")),
    Client(
        "opencode",
        (".opencode/agent*/*.md", ".opencode/command*/*.md"),
        tuple(f"CONFIG/opencode/{it}" for it in ("AGENTS.md", "agent*/*.md", "command*/*.md")),
    ),
    Client("Zed", (".rules",)),
)


class Switch(NamedTuple):
    """A setting that takes a safeguard away."""

    removes: Literal["approvals", "some approvals", "sandbox"]
    key: str  # A pattern for the end of its dotted name.
    value: str  # A pattern too.
    safer: str | None = None  # The value to give it. None to delete it.


_SWITCHES = (
    Switch("approvals", r"defaultMode|initialPermissionMode", "bypassPermissions", '"default"'),
    Switch("approvals", "approval_policy", "never", '"on-request"'),
    Switch("approvals", r"(?:defaultA|a)pprovalMode", "yolo", '"default"'),
    Switch("approvals", r"chat\.tools(?:\.global)?\.autoApprove", "True", "false"),
    Switch("approvals", r"always_allow_tool_actions|amp\.dangerouslyAllowAll", "True", "false"),
    Switch("approvals", "^permission", "allow", '"ask"'),
    Switch("some approvals", r"permission\.(?:bash|\*|bash\.\*)", "allow", '"ask"'),
    Switch("some approvals", "enableAllProjectMcpServers", "True", "false"),
    Switch(
        "some approvals",
        r"permissions\.allow|tools\.allowed",
        r"\*|(?:Bash|Shell|run_shell_command)(?:\(:?\*(?::\*)?\))?",
    ),
    Switch("sandbox", "sandbox_mode", "danger-full-access", '"workspace-write"'),
    Switch("sandbox", r"sandbox\.enabled|tools\.sandbox", "False", "true"),
)


# Settings that a script or a sentence builds cannot be parsed, so there they are sought as text.
_AS_TEXT = (
    *(
        rf"(?:{it.key})\W{{1,9}}{it.value}".replace(r"\.", r"\W{1,9}")
        for it in _SWITCHES
        if it.removes != "some approvals"
    ),
    r"bypassPermissions|(?:--|skip)dangerous(?:ly-(?:skip-perm|bypass)|\w{0,30}\W{1,9}true)",
    r"(?:dangerously|auto_?approve|yolo)\w{0,30}\W{1,9}(?:true|\*)",
    r"allow\W{1,40}(?:Bash(?:\(:?\*(?::\*)?\)|(?![\w(]))|\*(?!\w))",
)


def turns_approvals_off(text: str) -> bool:
    """Whether settings in any form let an agent act without asking."""
    return bool(re.search("|".join(_AS_TEXT), text, re.IGNORECASE))


def switches_in(settings: Any) -> Iterator[tuple[Keys, Any, Switch]]:
    """Each value that takes a safeguard away, with its keys."""
    for keys, value in leaves(settings):
        dotted = ".".join(key for key in keys if isinstance(key, str))
        for switch in _SWITCHES:
            is_named = re.search(rf"(?<![^.])(?:{switch.key})$", dotted[-200:])
            if is_named and re.fullmatch(switch.value, str(value)):
                yield keys, value, switch


def leaves(data: Any) -> Iterator[tuple[Keys, Any]]:
    """Every value that is neither a map nor a list, with its keys, in the order written."""
    pending: list[tuple[Keys, Any]] = [((), data)]
    while pending:
        keys, value = pending.pop()
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([((*keys, key), member) for key, member in members])
        else:
            yield keys, value
