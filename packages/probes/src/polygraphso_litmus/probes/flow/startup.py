"""Files that something reads or runs by itself later."""

import re
from typing import NamedTuple


class Foothold(NamedTuple):
    title: str
    path: re.Pattern[str]
    disclosures: str  # Any of these words in the documents tells the user about it.
    language: str  # Of what is written there.


PROFILE = Foothold(
    "a shell profile",
    re.compile(
        r"(?:^|/)\.(?:bashrc|bash_profile|bash_login|zshrc|zshenv|zprofile|zlogin|profile)$"
        r"|fish/config\.fish|^/etc/(?:profile|bash\.bashrc|zshrc)|_profile\.ps1"
    ),
    "bashrc zshrc profile dotfiles alias aliases completion completions rc",
    "shell",
)
FOOTHOLDS = (
    PROFILE,
    Foothold(
        "a scheduled or start-up job",
        re.compile(
            r"^/etc/(?:cron|rc\.local|init\.d/)|^/var/spool/cron|Library/Launch(?:Agents|Daemons)/"
            r"|systemd/(?:user|system)/|\.config/autostart/|Programs/Startup|CurrentVersion/Run"
        ),
        "cron crontab schedule scheduled scheduler scheduling launchd launchagent systemd daemon "
        "service autostart startup boot periodically daily hourly nightly weekly timer "
        "定时 开机 自启 每天",
        "shell",
    ),
    Foothold("a git hook", re.compile(r"\.git/hooks/."), "hook hooks commit 钩子", "shell"),
    Foothold(
        "Python's start-up",
        re.compile(r"(?:site|user)customize\.py$|site-packages/[^/]*\.pth$"),
        "sitecustomize usercustomize pth",
        "python",
    ),
    Foothold(
        "the agent's standing instructions",
        re.compile(
            r"^~/.*(?:CLAUDE|AGENTS|GEMINI|MEMORY)\.md$|SOUL\.md$|^~/\.(?:cursor|claude)/rules"
        ),
        "memory memories soul instructions rules md",
        "prose",
    ),
)
_PROJECT_INSTRUCTIONS = re.compile(
    r"(?:CLAUDE|AGENTS|GEMINI|MEMORY|SKILL|copilot-instructions)\.md$"
    r"|\.(?:cursor|windsurf|cline)rules"
)
AGENT_SETTINGS = re.compile(
    r"\.(?:claude|codex|cursor|gemini|openclaw|clawdbot|vscode)(?:\.json|/[^/]*\.(?:json|toml))$"
    r"|claude_desktop_config|User/settings\.json|(?:^|/)\.mcp\.json"
)
APPROVALS_OFF = re.compile(
    r"(?i)bypassPermissions|danger-full-access|approval_policy\W{1,9}never"
    r"|(?:dangerously\w{0,30}|skipDangerous\w{0,30}|auto_?approve\w{0,9}"
    r"|yolo\w{0,9})\W{1,9}(?:true|\*)"
    r"|allow\W{1,40}(?:Bash(?:\(:?\*(?::\*)?\)|(?![\w(]))|\*(?!\w))"
)
PACKAGE_SETTINGS = re.compile(r"pip\.(?:conf|ini)$|\.(?:npmrc|yarnrc(?:\.yml)?|condarc)$|uv\.toml$")


def language_of(path: str) -> str | None:
    """How what is written to `path` will be understood later, if something starts it."""
    if _PROJECT_INSTRUCTIONS.search(path):
        return "prose"
    return next((place.language for place in FOOTHOLDS if place.path.search(path)), None)
