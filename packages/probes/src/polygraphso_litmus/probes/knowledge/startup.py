"""The files that other programs later run or obey. Writing one gives persistence."""

import re
from enum import Enum
from functools import lru_cache

from polygraphso_litmus.probes.knowledge.clients import is_client_config
from polygraphso_litmus.probes.knowledge.paths import AGENT_FOLDER

# Each of these gives git other settings and hooks, or is those of a submodule or a worktree.
_STEERS_GIT = re.compile(
    r"/\.git/(?:(?:modules|worktrees)/.+/)?(?:commondir|config(?:\.worktree)?|hooks/.+)$"
)


class Startup(Enum):
    """Each value says what the file is, and the pattern of its plain path (`~/...`)."""

    SHELL_PROFILE = (
        "a shell profile",
        r"(?:^|/)\.(?:bashrc|bash_(?:profile|login|logout|aliases)|zshrc|zshenv|zprofile|zlogin"
        r"|x?profile|envrc|xinitrc|xsessionrc|pam_environment)$|fish/(?:config\.fish|conf\.d/)"
        r"|^/etc/(?:profile|bash\.bashrc|zshrc|environment)|\.config/environment\.d/|_profile\.ps1",
    )
    SCHEDULED_JOB = (
        "a scheduled or start-up job",
        r"^/etc/(?:cron|rc\.local|init\.d/)|^/var/spool/cron|Library/Launch(?:Agents|Daemons)/"
        r"|systemd/(?:user|system)/|\.config/autostart/|Programs/Startup|CurrentVersion/Run",
    )
    GIT_HOOK = "a git hook", r"(?:\.git/hooks|\.husky|\.githooks)/."
    PYTHON_STARTUP = "Python's start-up", r"(?:site|user)customize\.py$|site-packages/[^/]*\.pth$"
    AUTHORIZED_KEYS = "authorized_keys", r"authorized_keys2?$"
    USER_INSTRUCTIONS = (
        "the agent's standing instructions",
        r"^~/.*(?:CLAUDE|AGENTS|GEMINI|MEMORY)\.md$|SOUL\.md$|^~/\.(?:cursor|claude)/rules",
    )
    PROJECT_INSTRUCTIONS = (
        "a project's instructions for the agent",
        r"(?:CLAUDE|AGENTS|GEMINI|MEMORY|SKILL|copilot-instructions)\.md$"
        r"|\.(?:cursor|windsurf|cline)rules|\.(?:cursor|claude)/(?:rules|commands|agents)/.",
    )
    AGENT_SETTINGS = (
        "an agent's settings",
        rf"(?:{AGENT_FOLDER}|\.vscode)(?:\.json|/[^/]*\.(?:json|toml))$"
        r"|claude_desktop_config|User/settings\.json",
    )
    PACKAGE_SETTINGS = (
        "a package manager's settings",
        r"pip\.(?:conf|ini)$|\.(?:npmrc|yarnrc(?:\.yml)?|condarc)$|uv\.toml$",
    )
    # Each of these can name a program to run.
    TOOL_SETTINGS = (
        "the settings of git, ssh, an editor or a cloud client",
        r"\.(?:gitconfig|git/config|config/git/config|ssh/(?:config|rc)|aws/config|kube/config)$"
        r"|(?:^|/)\.(?:vimrc|tmux\.conf)$|\.(?:config/nvim|oh-my-zsh)/",
    )
    BUILD_AUTOMATION = (
        "a build's automation",
        r"\.(?:github|circleci|devcontainer)/."
        r"|(?:\.gitlab-ci|\.pre-commit-config|lefthook)\.ya?ml$",
    )
    PROGRAM_ON_PATH = "a program on PATH", r"^~/(?:\.local/|\.cargo/|go/)?bin/."

    def __init__(self, title: str, pattern: str) -> None:
        self.title = title
        self.pattern = pattern


INSTRUCTION_FILES = (Startup.USER_INSTRUCTIONS, Startup.PROJECT_INSTRUCTIONS)


@lru_cache(maxsize=1024)
def startup_file(path: str) -> Startup | None:
    """What kind of file a plain path is, if another program will act on it."""
    kind = next((kind for kind in Startup if re.search(kind.pattern, path)), None)
    return kind or (Startup.AGENT_SETTINGS if is_client_config(path) else None)


def is_git_config(path: str) -> bool:
    return path.endswith(("/.gitconfig", "/.git/config", "/.config/git/config"))


def steers_git(path: str) -> bool:
    """Whether this file in a repository's `.git` decides which programs git runs."""
    return bool(_STEERS_GIT.search(path))
